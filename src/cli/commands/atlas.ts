import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { Argument, Command } from 'commander';
import { codeOf, ConfigError, messageOf } from '../../protocols/errors.ts';
import { ATLAS, findAtlas } from '../../rulebook/atlas.ts';
import { type Draft, draftAtlas } from '../../rulebook/draft.ts';
import { describeMissing, missingPrograms } from '../../rulebook/programs.ts';
import { counted, safeJson } from '../../text/plain-text.ts';

function line({ name, files, checks }: Draft['languages'][number]): string {
  const gated = checks.filter((answer) => 'gate' in answer).map(({ check }) => check);
  return `  ${name}, ${counted(files, 'file')}: ${gated.join(', ') || 'no gate'}`;
}

export function command(): Command {
  return new Command('atlas')
    .description(`\`atlas init\` writes an ${ATLAS} for the languages in this folder`)
    .addArgument(new Argument('<action>').choices(['init']))
    .option('--json', 'print one JSON object')
    .action(async (_: string, { json }: { json?: boolean }) => {
      const file = resolve(ATLAS);
      const { text, languages } = await draftAtlas(process.cwd());
      await writeFile(file, text, { flag: 'wx' }).catch((error: unknown) => {
        if (codeOf(error) !== 'EEXIST') throw new ConfigError(`${file} cannot be written (${messageOf(error)}).`);
        throw new ConfigError(`${file} already exists, and was left as it is. Edit it, or move it away first.`);
      });
      const missing = await missingPrograms(await findAtlas('.'));
      if (json) return console.log(safeJson({ file, languages, missing_programs: missing }));
      const wrote = languages.length
        ? `Wrote ${ATLAS}. Its comments say why a check has no gate. Read it, then run \`thea verify\`.`
        : `Wrote ${ATLAS}, with no gates: no file here is in a language that Thea knows. Add your own.`;
      console.log([wrote, ...languages.map(line), ...missing.map(describeMissing)].join('\n'));
    });
}
