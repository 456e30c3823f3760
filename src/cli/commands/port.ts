import { Command } from 'commander';
import { findAtlas } from '../../rulebook/atlas.ts';
import { gateInWords } from '../../rulebook/findings.ts';
import { type Port, portOf } from '../../rulebook/port.ts';
import { counted, plainLine, safeJson } from '../../text/plain-text.ts';

/** With these, it fits one screen. */
const MOST = { gates: 12, lessons: 6 };
const WIDTH = 118;

function linesOf({ path, files, languages, routes, unrouted, gates, lessons }: Port): string[] {
  const section = (title: string, lines: string[], most: number): string[] => [
    `${title}${lines.length ? '' : ' none'}`,
    ...lines.slice(0, most).map((line) => `  ${plainLine(line, WIDTH)}`),
    ...(lines.length > most ? [`  and ${lines.length - most} more, which --json lists`] : []),
  ];
  return [
    plainLine(`${path}: ${[counted(files, 'file'), ...languages].join(', ')}`, WIDTH),
    plainLine(`Routes: ${routes.join('  ') || 'none'}`, WIDTH),
    ...(unrouted.length
      ? [plainLine(`No route for ${counted(unrouted.length, 'file')}: ${unrouted.slice(0, 20).join(', ')}`, WIDTH)]
      : []),
    ...section(
      'Gates:',
      gates.map((gate) => `${gate.name} (${gateInWords(gate)}): ${gate.command}`),
      MOST.gates,
    ),
    ...section(
      'Lessons:',
      lessons.map(({ name, says, lapse }) => `${name}: ${lapse ? `NOT ENFORCED, ${lapse}` : says}`),
      MOST.lessons,
    ),
  ];
}

export function command(): Command {
  return new Command('port')
    .description('show the routes, gates and lessons of a file or a folder; exit 1 if a file has no route')
    .argument('<path>', 'a file need not exist yet')
    .option('--json', 'print one JSON object')
    .action(async (given: string, { json }: { json?: boolean }) => {
      const port = await portOf(await findAtlas('.'), given);
      console.log(json ? safeJson(port) : linesOf(port).join('\n'));
      process.exitCode = port.unrouted.length ? 1 : 0;
    });
}
