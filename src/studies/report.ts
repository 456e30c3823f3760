/** The files that are made from `episodes.jsonl`, again at the end of each run. */
import { join } from 'node:path';
import { writeFileAtomic } from '../files/text-file.ts';
import { PHASES, ROLES } from '../protocols/spending.ts';
import { type Attempt, attemptSchema, latest } from './attempt.ts';
import { digest } from './plan.ts';
import { escaped, successPlot, turnsPlot } from './plots.ts';
import type { ResultsFolder, Study } from './results-folder.ts';
import { type Summary, summarise, type Table } from './summary.ts';
import {
  comparisonRows,
  effortRows,
  gateLine,
  HOW_CLAIMS_COUNT,
  HOW_PAIRS_COUNT,
  scorerLine,
  successRows,
  timeRows,
  tokenRows,
} from './tables.ts';

const MAX_LISTED = 5000;

const ROBOTS = {
  real: 'It ran on a real robot, in a seeded order. ',
  simulated: 'The suite says that its robot is simulated. ',
  none: '',
};

const STYLE = `
body{margin:0;background:#f5f6f8;color:#101828;font:15px/1.5 system-ui,sans-serif}
main{max-width:960px;margin:auto;padding:32px 16px}
h1{margin:0;font-size:28px}h2{margin:0 0 8px;font-size:19px}h1,h2,p{overflow-wrap:anywhere}
section{background:#fff;border:1px solid #e4e7ec;border-radius:10px;padding:20px 24px;margin-top:20px}
p{margin:6px 0;color:#475467}svg{display:block;min-width:640px;margin:12px 0}.wide{overflow-x:auto}
table{width:100%;border-collapse:collapse;margin:14px 0;font-size:14px;font-variant-numeric:tabular-nums}
th,td{padding:6px 10px;border-bottom:1px solid #eaecf0;text-align:right;white-space:nowrap;vertical-align:top}
th{color:#475467;font-weight:600;background:#f9fafb}tr>:first-child,.words td,.words th{text-align:left}
.words td{white-space:normal;font-size:13px}.words td:last-child{overflow-wrap:anywhere;min-width:180px}
.good,.bad{padding:10px 14px;border-radius:8px;margin-top:12px}
.good{background:#e3f6ea;color:#075e37}.bad{background:#fdeceb;color:#9c2016}
summary{cursor:pointer;font-weight:600}code{font-size:13px}`;

export async function writeReports({ dir, study, attempts }: ResultsFolder): Promise<Summary> {
  const summary = summarise(study.suite, attempts, study.variants[0]!.setup.scorer);
  const ordered = attempts.toSorted((a, b) => a.episode - b.episode);
  const files = {
    'episodes.csv': csv(ordered),
    'summary.json': `${JSON.stringify(summary, null, 2)}\n`,
    'success.svg': successPlot(summary.overall),
    'report.html': page(study, summary, ordered),
  };
  for (const [name, content] of Object.entries(files)) await writeFileAtomic(join(dir, name), content);
  return summary;
}

function csv(attempts: Attempt[]): string {
  // A column keeps its place, for a program that reads by position.
  const keys = Object.keys(attemptSchema.shape) as Exclude<keyof Attempt, 'tokens' | 'time_ms'>[];
  const counted = latest(attempts);
  type Column = [name: string, of: (attempt: Attempt) => string | number | boolean | null];
  const field = (key: (typeof keys)[number]): Column => [key, (each) => each[key]];
  const columns: Column[] = [
    ...keys.slice(0, keys.indexOf('true_claims')).map(field),
    ['counted', (each) => counted.get(each.episode) === each],
    ...(['true_claims', 'false_claims', 'scored_by', 'cost'] as const).map(field),
    ...ROLES.map((role): Column => [
      `${role}_tokens`,
      ({ tokens }) => tokens && tokens[role].input_tokens + tokens[role].output_tokens,
    ]),
    ...PHASES.map((phase): Column => [`${phase}_ms`, ({ time_ms }) => time_ms && time_ms[phase]]),
  ];
  const cell = (value: string | number | boolean | null): string => {
    if (typeof value !== 'string') return String(value ?? '');
    // A spreadsheet runs a cell that starts like a formula, quoted or not.
    const inert = /^[\s\p{C}]*[=+\-@＝＋－＠]|^[\t\r\n]/u.test(value) ? `'${value}` : value;
    return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
  };
  const rows = attempts.map((each) => columns.map(([, of]) => of(each)));
  return [columns.map(([name]) => name), ...rows].map((row) => `${row.map(cell).join(',')}\r\n`).join('');
}

function table([heading, ...rows]: string[][], kind = ''): string {
  const row = (cells: string[], tag: string): string =>
    `<tr>${cells.map((cell) => `<${tag}>${escaped(cell)}</${tag}>`).join('')}</tr>`;
  if (!rows.length) return '';
  return `<div class="wide"><table class="${kind}">${row(heading!, 'th')}${rows.map((cells) => row(cells, 'td')).join('\n')}</table></div>`;
}

function results(title: string, about: string | undefined, of: Table, more = ''): string {
  if (!of.scores.length) return '';
  return `<section><h2>${escaped(title)}</h2>${about ? `<p>${escaped(about)}</p>` : ''}
<div class="wide">${successPlot(of)}</div>${table(successRows(of))}${table(comparisonRows(of))}${more}${[effortRows, tokenRows, timeRows].map((rows) => table(rows(of))).join('')}</section>`;
}

function setup({ suite, variants }: Study): string {
  const rows = variants.map(({ setup: { model, evaluator, policy }, context: { memory } }, at) => [
    suite.variants[at]!.name,
    model ?? 'none',
    evaluator ?? 'none',
    memory ? `frozen, ${digest(JSON.stringify(memory))}` : 'none',
    policy,
  ]);
  const versions = variants.flatMap((each) => Object.entries(each.setup.versions).map((entry) => entry.join(' ')));
  const unchecked = suite.variants.some(
    ({ config: { simulation } }) => simulation?.benchmark === 'robotwin' && !simulation.robotwin?.expert_check,
  );
  return `<section><h2>Set-up</h2>${table([['Variant', 'Model', 'Evaluator', 'Memory', 'Policy'], ...rows], 'words')}
<p>${escaped([...new Set(versions)].join(', '))}</p>
${unchecked ? "<p>RoboTwin ran without expert_check, so these scores cannot be compared with RoboTwin's own.</p>" : ''}</section>`;
}

function listing(title: string, attempts: Attempt[]): string {
  const rows = attempts
    .slice(0, MAX_LISTED)
    .map((each) => [
      `${each.episode}${each.attempt > 1 ? `, attempt ${each.attempt}` : ''}`,
      each.task,
      each.variant,
      [each.seed !== null && `seed ${each.seed}`, each.initial_state !== null && `state ${each.initial_state}`]
        .filter(Boolean)
        .join(', '),
      each.false_claims ? `${each.outcome}, false claim` : each.outcome,
      each.error ?? (each.final_text || each.termination_reason) ?? '',
    ]);
  if (!rows.length) return '';
  const rest =
    attempts.length > MAX_LISTED ? `<p>The first ${MAX_LISTED} are here, and all are in episodes.csv.</p>` : '';
  const heading = ['Episode', 'Task', 'Variant', 'Start', 'Outcome', 'Error, or what was reported'];
  return `<details><summary>${title} (${attempts.length})</summary>${table([heading, ...rows], 'words')}${rest}</details>`;
}

function page(study: Study, summary: Summary, attempts: Attempt[]): string {
  const { name, planned, finished, overall, tasks, gates } = summary;
  const notices = gates.map((gate) => `<p class="${gate.passed ? 'good' : 'bad'}">${escaped(gateLine(gate))}</p>`);
  if (finished < planned) notices.push(`<p class="bad">Unfinished: ${planned - finished} episodes have not run.</p>`);
  const turns = `<div class="wide">${turnsPlot(overall, [...latest(attempts).values()])}</div>`;
  const instruction = (at: number): string | undefined => study.suite.tasks[at]!.instruction;
  const sections =
    tasks.length === 1
      ? [results(tasks[0]!.task, instruction(0), overall, turns)]
      : [
          results('All tasks', '', overall, turns),
          ...tasks.map((each, at) => results(each.task, instruction(at), each)),
        ];
  const errors = attempts.filter(({ outcome }) => outcome === 'error');
  const falseClaims = [...latest(attempts).values()].filter(({ false_claims }) => false_claims);
  return `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${escaped(name)}: a Thea study</title><style>${STYLE}</style></head><body><main>
<h1>${escaped(name)}</h1>
<p>${finished} of ${planned} episodes. Started ${escaped(study.started.slice(0, 16).replace('T', ' '))} UTC. The baseline is ${escaped(study.suite.variants[0]!.name)}.</p>
<p>${ROBOTS[study.suite.own_robot ?? 'none']}${escaped(scorerLine(summary.scored_by))}</p>
${[...notices, ...sections, setup(study)].join('\n')}
<section><h2>Episodes</h2><p><code>thea inspect logs/7</code>, in this report's folder, opens episode 7.</p>
${listing('Errors', errors)}${listing('False claims', falseClaims)}${listing('Every attempt', attempts)}</section>
<section><h2>How to read it</h2>
<p>An error is counted apart from a failure, and stays in the denominator. Of a retried episode the last attempt counts.</p>
<p>${escaped(HOW_CLAIMS_COUNT)} False claims are out of all claims. An impossible job is never done, and succeeds by saying so.</p>
<p>${escaped(HOW_PAIRS_COUNT)}</p>
<p>Turns and simulator steps are means over the episodes without an error. Tokens, cost and time are totals over the attempts whose Task ended. Waiting is for a person, within a Task. False passes are out of the judged actions that had not worked, and false failures out of those that had.</p></section>
</main></body></html>
`;
}
