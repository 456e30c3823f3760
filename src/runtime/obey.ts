/** Carries out a person's command. A channel only translates: its input to a command, and the reply to its own words. */
import { proofInWords, unwrittenMessage } from '../actors/hardware-driver/notices.ts';
import { type Command, messageOf, parseCommand, type Reply, SAID_STOP, saysStop } from '../protocols/index.ts';
import type { Harness, RobotControl } from './harness.ts';

/** A harness, or as much of one as takes commands. */
export interface Commanded extends Pick<Harness, 'busy' | 'send'>, Partial<Pick<Harness, 'reset'>> {
  robot: Pick<RobotControl, 'status' | 'proof' | 'stop' | 'resume'> &
    Partial<Pick<RobotControl, 'warning' | 'unproven' | 'unwritten' | 'haltIfFree'>>;
}

const NEEDS_TASK = ['replan', 'answer', 'approval'];
/** The whole reply to a cancel that found no Task, and halted nothing. */
export const NO_TASK = 'No Task is running.';

/** The half of a cancel that needs no Task: it halts the robot, unless a Task has it. */
export const haltIdle = ({ robot }: Pick<Commanded, 'robot'>): Promise<Reply> =>
  obey({ robot, busy: false, send: () => {} }, { type: 'cancel' });

/** The command takes effect before this returns. It never rejects: a command that is not valid is `refused`. */
export async function obey(target: Commanded, given: Command): Promise<Reply> {
  const { robot } = target;
  const reply = (outcome: Reply['outcome'], message = ''): Reply => {
    return { outcome, message, robot: robot.status, proof: robot.proof ?? 'none' };
  };
  const proof = (): string => proofInWords(robot.proof ?? 'none', robot.unproven);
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
        const halting = robot.status === 'free' && robot.haltIfFree?.('a person cancelled');
        if (busy) return reply('done');
        if (!(await halting)) return reply('no_task', NO_TASK);
        return robot.status === 'faulted' ? reply('latched', robot.warning) : reply('no_task', `${NO_TASK} ${proof()}`);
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
