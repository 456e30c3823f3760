import { readdirSync, readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { type Command, CommanderError } from 'commander';
import { redactor } from '../config/secrets.ts';
import { codeOf, ConfigError, messageOf } from '../protocols/errors.ts';
import { plain } from '../text/plain-text.ts';

/** Each file in `commands/` is one command. `run` is the one that needs no name. */
const NAMES = readdirSync(new URL('commands/', import.meta.url))
  .filter((file) => file.endsWith('.js'))
  .map((file) => file.slice(0, -'.js'.length));

async function load(name: string): Promise<Command> {
  const module = (await import(`./commands/${name}.js`)) as { command: () => Command };
  return module.command().exitOverride();
}

/** People also put the flags first: `thea --config arm.yaml stop`. */
async function commandFirst(argv: string[]): Promise<string[]> {
  if (!argv[0]?.startsWith('-')) return argv;
  const [name] = (await load('run')).parseOptions(argv).operands;
  return name ? [name, ...argv.toSpliced(argv.lastIndexOf(name), 1)] : argv;
}

async function main(argv: string[]): Promise<void> {
  const [first = ''] = argv;
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')) as {
    version: string;
  };
  const program = (await load('run')).name('thea').version(version).enablePositionalOptions();
  if (/^[^-]/.test(first) && first !== 'help' && !NAMES.includes(first)) {
    const { nearest } = await import('../text/nearest.ts');
    const hint = first.includes(' ') ? 'Give a Task with --instruction.' : `Did you mean "${nearest(first, NAMES)}"?`;
    throw new ConfigError(`There is no command "${first}". ${hint}`);
  }
  // Only help needs every command loaded.
  const listsAll = argv.includes('--help') || argv.includes('-h') || first === 'help';
  const wanted = NAMES.includes(first) ? [first] : listsAll ? NAMES : [];
  for (const name of wanted) if (name !== 'run') program.addCommand(await load(name));
  await program.helpCommand(listsAll).parseAsync(first === 'run' ? argv.slice(1) : argv, { from: 'user' });
}

export async function runProgram(argv: string[]): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on('error', (error) => codeOf(error) === 'EPIPE' || console.error(`thea: ${messageOf(error)}`));
  try {
    await main(await commandFirst(argv));
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
    } else {
      const misconfigured = error instanceof Error && error.name === 'ConfigError';
      console.error(
        process.env.THEA_DEBUG
          ? redactor()(inspect(error))
          : `thea: ${plain(redactor()(messageOf(error))).replaceAll('\n', '\n      ')}`,
      );
      process.exitCode = misconfigured ? 2 : 1;
    }
  }
}
