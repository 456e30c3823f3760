import { Command } from 'commander';
import { ATLAS, findAtlas } from '../../rulebook/atlas.ts';
import { type GateResult, verify } from '../../rulebook/verify.ts';
import { plainLine } from '../../text/plain-text.ts';

const LABELS = { passed: 'PASS', failed: 'FAIL', skipped: 'skip' };

function line({ name, status, files, reason }: GateResult): string {
  return `${LABELS[status]}  ${name}: ${reason ?? `${files.length} ${files.length === 1 ? 'file' : 'files'}`}`;
}

export function command(): Command {
  return new Command('verify')
    .description(
      `run the gates of ${ATLAS}; exit 0 only if all pass, every file has a route, and every lesson its guard`,
    )
    .option('--changed', 'only for files whose content changed since they last passed')
    .option('--json', "print one JSON object; the gates' own output goes to stderr")
    .action(async ({ changed = false, json }: { changed?: boolean; json?: boolean }) => {
      const onStart = (name: string, text: string): void => console.error(`> ${name}: ${text}`);
      const result = await verify(await findAtlas('.'), { changed, output: json ? 2 : 1, onStart });
      const unrouted = result.unrouted.map((file) => `FAIL  ${JSON.stringify(file)} has no route in ${ATLAS}`);
      const unguarded = result.unguarded
        .map(({ lesson, reason }) => plainLine(`lesson ${lesson}: ${reason}`))
        .map((text) => `FAIL  ${text}`);
      const verdict = result.ok ? 'Verified.' : 'Not verified.';
      console.log(
        json ? JSON.stringify(result) : ['', ...result.gates.map(line), ...unrouted, ...unguarded, verdict].join('\n'),
      );
      process.exitCode = result.ok ? 0 : 1;
    });
}
