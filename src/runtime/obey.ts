/** Carries out a person's command. A channel only translates: its input to a command, and the reply to its own words. */
import { proofInWords, unwrittenMessage } from '../actors/hardware-driver/notices.ts';
import { type Command, messageOf, parseCommand, type Reply, SAID_STOP, saysStop } from '../protocols/index.ts';
import type { Harness, RobotControl } from './harness.ts';

/** A harness, or as much of one as takes commands. */
export interface Commanded extends Pick<Harness, 'busy' | 'send'>, Partial<Pick<Harness, 'reset'>> {
  robot: RobotControl;
}

const NEEDS_TASK = ['replan', 'answer', 'approval'];
const NO_TASK = 'No Task is running.';

/** The half of a cancel that needs no Task: it halts the robot, unless a Task has it. `halt` says how that went. */
export async function haltIdle({ robot }: Pick<Commanded, 'robot'>): Promise<{ reply: Reply; halt?: string }> {
  const halted = robot.status === 'free' && (await robot.haltIfFree('a person cancelled'));
  const { status, proof } = robot;
  if (status === 'faulted' && halted)
    return { reply: { outcome: 'latched', message: robot.warning!, robot: status, proof }, halt: robot.warning };
  const halt = halted ? proofInWords(proof, robot.unproven) : undefined;
  return { reply: { outcome: 'no_task', message: halt ? `${NO_TASK} ${halt}` : NO_TASK, robot: status, proof }, halt };
}

/** The command takes effect before this returns. It never rejects: a command that is not valid is `refused`. */
export async function obey(target: Commanded, given: Command): Promise<Reply> {
  const { robot } = target;
  const reply = (outcome: Reply['outcome'], message = ''): Reply => {
    return { outcome, message, robot: robot.status, proof: robot.proof };
  };
  const proof = (): string => proofInWords(robot.proof, robot.unproven);
  try {
    const command = parseCommand(saysStop(given) ? { type: 'stop', reason: SAID_STOP } : given);
    switch (command.type) {
      case 'stop':
        if ((await robot.stop(command.reason)) === 'faulted') return reply('latched', robot.warning);
        return reply('done', [proof(), robot.unwritten && unwrittenMessage(robot.unwritten)].filter(Boolean).join(' '));
      case 'cancel': {
        const { busy } = target;
        if (busy) target.send(command);
        // A Task halts only a robot that it has moved itself.
        const halting = haltIdle(target);
        return busy ? reply('done') : (await halting).reply;
      }
      case 'resume':
        if (robot.status === 'held')
          return robot.resume() === 'held' ? reply('refused', 'This harness is closed.') : reply('done');
        if (robot.status === 'faulted') return reply('latched', robot.warning);
        if (robot.status !== 'halting') return reply('not_held', 'The robot is not held.');
        return reply('halting', 'The robot is still being halted. Send /resume once that is over.');
      case 'reset':
        await target.reset!();
        return reply('done', 'The conversation is forgotten.');
      default:
        if (!target.busy && NEEDS_TASK.includes(command.type)) return reply('no_task', NO_TASK);
        target.send(command);
        return reply('done');
    }
  } catch (error) {
    return reply('refused', messageOf(error));
  }
}
