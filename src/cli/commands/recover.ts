import { createInterface } from 'node:readline';
import { Command } from 'commander';
import { loadSettings, type SettingsOptions } from '../../runtime/settings.ts';
import { type FileStore, fileStore, type Survey } from '../../store/journal/file-store.ts';
import { plainLine, plain, showArguments } from '../../text/plain-text.ts';
import { withSettingsOptions } from '../launch-options.ts';

export function command(): Command {
  return withSettingsOptions(new Command('recover'))
    .description('show what was in flight and, on your word, close it and clear the latch and the hold')
    .option('-y, --yes', 'do not ask: the robot stands still and nobody is reaching in')
    .action(async (options: SettingsOptions & { yes?: boolean }) => {
      const { journal, robotId } = await loadSettings({ ...options, recovering: true });
      const store = fileStore(journal);
      await recover(store, `Robot "${plainLine(robotId)}"`, options.yes === true).finally(() => store.close());
    });
}

async function recover(store: FileStore, robot: string, yes: boolean): Promise<void> {
  const found = await store.survey();
  const { condition, owner, open_intents = [] } = found;
  if (condition === 'clear' && (owner !== undefined || !open_intents.length))
    return console.log(`${robot} is neither latched nor held. There is nothing to recover.`);
  console.log(plain(describe(robot, found)));
  if (owner !== undefined)
    throw new Error(`Process ${owner} still has the robot. Let it finish its halt, or end it, and then try again.`);
  if (!yes) {
    if (!process.stdin.isTTY)
      throw new Error('Nothing was changed. Look at the robot, then run this in a terminal or with --yes.');
    if (!(await confirm('Does the robot stand still, with nobody reaching in? [y/N] ')))
      throw new Error('Nothing was changed.');
    if ((await store.survey()).entries !== found.entries)
      throw new Error('The journal has grown since it was shown, so nothing was changed. Run this again.');
  }
  await store.append({ type: 'recovered' });
  const { condition: now, reason } = await store.survey();
  if (now !== 'clear') throw new Error(plain(`${robot} is ${now} again: ${reason}.`));
  console.log(`${robot} is recovered and may move again. Nothing that was in flight will be run again.`);
}

function describe(robot: string, { condition, reason, held, open_intents = [] }: Survey): string {
  const lines = [
    condition === 'clear' ? `${robot} was moving when Thea died.` : `${robot} is ${condition}: ${reason}.`,
  ];
  if (condition === 'latched' && held !== undefined) lines.push(`It is also held: ${held}.`);
  if (open_intents.length) lines.push('In flight, with an unknown outcome:');
  for (const { name, arguments: input, segment, task_id, user_id } of open_intents)
    lines.push(
      `  ${name} ${showArguments(input)} (segment ${segment}, Task ${task_id}${user_id ? `, user ${user_id}` : ''})`,
    );
  return lines.join('\n');
}

function confirm(question: string): Promise<boolean> {
  const reader = createInterface({ input: process.stdin, output: process.stdout });
  return new Promise((resolve) => {
    reader.on('close', () => resolve(false));
    reader.question(question, (answer) => {
      resolve(/^y(es)?$/i.test(answer.trim()));
      reader.close();
    });
  });
}
