import { Command } from 'commander';
import { ConfigError } from '../../protocols/errors.ts';
import { ATLAS, findAtlas } from '../../rulebook/atlas.ts';
import { filledIn } from '../../rulebook/gates.ts';
import { pathIn } from '../../rulebook/port.ts';

export function command(): Command {
  return new Command('gate')
    .description(`print the commands that prove a change to a file, by ${ATLAS}`)
    .argument('<file>', 'it need not exist yet')
    .option('--json', 'print one JSON object')
    .action(async (given: string, { json }: { json?: boolean }) => {
      const atlas = await findAtlas('.');
      const { path: file, isFolder } = pathIn(atlas, given);
      if (isFolder) throw new ConfigError(`${given} is a folder. Name a file.`);
      const names = atlas.gatesOf(file);
      const gates = (names ?? []).map((name) => ({ name, command: filledIn(atlas.gates.get(name)!, [file]) }));
      if (json) console.log(JSON.stringify({ file, routed: names !== undefined, gates }));
      else if (!names)
        console.error(
          `${JSON.stringify(file)} has no route. Add one to ${ATLAS}; [] declares that there is nothing to prove.`,
        );
      else
        console.log(
          gates.map(({ name, command: line }, index) => `${index + 1}. ${name}: ${line}`).join('\n') ||
            'Nothing to prove.',
        );
      process.exitCode = names ? 0 : 1;
    });
}
