/** What a person can tell the harness itself. None of it reaches the model. */
import { PROOFS } from '../../actors/driver/notices.ts';
import type { Harness } from '../../harness.ts';
import { nearest } from '../../protocols/parse-config.ts';
import { counted, oneLine } from './plain-text.ts';
import type { Screen } from './screen.ts';

export interface Desk {
  harness: Harness;
  screen: Screen;
  /** The Turn of the running Task. */
  turn: number;
  quit: () => void;
}

const COMMANDS: Record<string, { does: string; run: (desk: Desk) => unknown }> = {
  '/help': { does: 'show this list', run: help },
  '/status': { does: 'show the Task, the robot, the model and the Tools', run: status },
  '/cancel': {
    does: 'halt the robot and end the Task (also Ctrl-C)',
    run: ({ harness, screen }) =>
      harness.busy ? harness.send({ type: 'cancel' }) : screen.line('No Task is running.'),
  },
  '/stop': {
    does: 'halt the robot, cancel every Task on it, and hold it',
    run: stop,
  },
  '/resume': { does: 'let a held robot move again', run: resume },
  '/reset': {
    does: 'end the Task and forget the conversation',
    run: async ({ harness, screen }) => {
      await harness.reset();
      screen.line('The conversation is forgotten.');
    },
  },
  '/quit': { does: 'halt the robot and leave (also /exit, Ctrl-D)', run: ({ quit }) => quit() },
};

/** The command that a line starts with. A path such as `/tmp/map.png` is not one. */
export function commandOf(line: string): string | undefined {
  const word = /^\/[a-z?]*(?=$|[\s.!,])/i.exec(line.slice(0, 100).normalize('NFKC'))?.[0].toLowerCase();
  return word === '/exit' ? '/quit' : word === '/?' || word === '/' ? '/help' : word;
}

export async function runCommand(name: string, desk: Desk): Promise<void> {
  const command = COMMANDS[name];
  if (command) await command.run(desk);
  else desk.screen.line(`There is no ${name}. Did you mean ${nearest(name, Object.keys(COMMANDS))}? /help lists them.`);
}

function help({ screen }: Desk): void {
  screen.line('Type an instruction. What you type during a Task joins it, and the model decides again.');
  for (const [name, { does }] of Object.entries(COMMANDS))
    screen.line(does, { lead: `  ${name.padEnd(9)}`, style: 'bold' });
}

function status({ harness, screen, turn }: Desk): void {
  const { robot, model, tools, history, busy } = harness;
  const rows = {
    Task: busy ? `running, Turn ${turn}` : 'none',
    Robot: robot.warning ?? `${robot.status}${robot.hasDriver ? '' : ', with no driver to halt it'}`,
    Model: oneLine(model.name ?? 'given by the factory'),
    Tools: oneLine(tools.map(({ name }) => name).join(', '), 2000),
    History: counted(history.messages.length, 'message'),
  };
  for (const [name, value] of Object.entries(rows)) screen.line(value, { lead: `  ${name.padEnd(9)}` });
}

/** A Task shows its own halt, and the robot announces a latch. */
async function stop({ harness: { robot }, screen }: Desk): Promise<void> {
  const shown = robot.status === 'moving';
  if ((await robot.stop('someone typed /stop in the terminal')) !== 'held' || shown) return;
  const { proof = 'none' } = robot;
  screen.line(PROOFS[proof].replace('The robot stands', 'It stands'), {
    lead: 'Robot: ',
    style: proof === 'none' ? 'yellow' : 'green',
  });
}

/** The robot announces the end of a hold itself. */
function resume({ harness: { robot }, screen }: Desk): void {
  if (robot.status === 'held') robot.resume();
  else if (robot.status === 'halting') screen.line('The robot is still being halted. Send /resume once that is over.');
  else screen.line(robot.warning ?? 'The robot is not held.');
}
