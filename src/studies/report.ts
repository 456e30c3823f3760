/** The files that are made from `episodes.jsonl`, again at the end of each run. */
import { join } from 'node:path';
import { writeFileAtomic } from '../files/text-file.ts';
import { PHASES, ROLES } from '../protocols/spending.ts';
import { type Attempt, attemptSchema, latest } from './attempt.ts';
import { type Story, storyOf } from './episode-story.ts';
import { successPlot } from './plots.ts';
import { page } from './report-page.ts';
import type { ResultsFolder } from './results-folder.ts';
import { type Summary, summarise } from './summary.ts';

/** Episodes whose logs are read for the page. Those that did not succeed come first. */
const MAX_STORIES = 400;

export async function writeReports({ dir, study, attempts }: ResultsFolder): Promise<Summary> {
  const summary = summarise(study.suite, attempts, study.variants[0]!.setup.scorer);
  const ordered = attempts.toSorted((a, b) => a.episode - b.episode);
  const stories = new Map<Attempt, Story | undefined>();
  const rank = ({ outcome }: Attempt): number => Number(outcome === 'success');
  for (const attempt of [...latest(ordered).values()].sort((a, b) => rank(a) - rank(b)).slice(0, MAX_STORIES))
    stories.set(attempt, await storyOf(dir, attempt));
  const files = {
    'episodes.csv': csv(ordered),
    'summary.json': `${JSON.stringify(summary, null, 2)}\n`,
    'success.svg': successPlot(summary.overall),
    'report.html': page(study, summary, ordered, stories),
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
