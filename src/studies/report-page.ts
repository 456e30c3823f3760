/** `report.html`: one file, with no script. */
import { type Attempt, latest } from './attempt.ts';
import { causeOf, type Story } from './episode-story.ts';
import { digest } from './plan.ts';
import { escaped, successPlot, turnsPlot } from './plots.ts';
import type { Study } from './results-folder.ts';
import type { Summary } from './summary.ts';
import {
  comparisonRows,
  effortRows,
  gateLine,
  HOW_CLAIMS_COUNT,
  HOW_PAIRS_COUNT,
  percent,
  scorerLine,
  successRows,
  timeRows,
  tokenRows,
} from './tables.ts';

type Stories = ReadonlyMap<Attempt, Story | undefined>;

const MAX_LISTED = 5000;
const MAX_LINKS = 30;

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
summary{cursor:pointer;font-weight:600}code{font-size:13px}a{color:#175cd3}small{display:block;color:#475467;font-size:12px;font-weight:400}
.tasks td:first-child,.causes td{white-space:normal;overflow-wrap:anywhere}.tasks td:first-child{min-width:160px}.causes td:last-child,.causes th:last-child{text-align:left}
tfoot td{font-weight:600;background:#f9fafb}.all{color:#075e37}.none{color:#9c2016}
.group{border-top:1px solid #eaecf0;padding:6px 0}.group>summary{font-weight:400;overflow-wrap:anywhere}
article{display:flex;flex-wrap:wrap;gap:16px;padding:12px 0;border-top:1px dashed #eaecf0;font-size:13px}article:target{background:#fffaeb}
article img{width:200px;max-width:100%;align-self:start;border-radius:6px}article>div{flex:1 1 280px;min-width:0;overflow-wrap:anywhere}
h3{margin:0;font-size:14px}ol{margin:6px 0;padding-left:28px}.success{color:#075e37}.failure,.error,.not{color:#9c2016}
@media(max-width:600px){main{padding:16px 8px}section{padding:14px 10px}th,td{padding:6px 5px}.tasks td,.tasks th{white-space:normal}.tasks td:first-child{min-width:0}}`;

function table([heading, ...rows]: string[][], kind = ''): string {
  const row = (cells: string[], tag: string): string =>
    `<tr>${cells.map((cell) => `<${tag}>${escaped(cell)}</${tag}>`).join('')}</tr>`;
  if (!rows.length) return '';
  return `<div class="wide"><table class="${kind}">${row(heading!, 'th')}${rows.map((cells) => row(cells, 'td')).join('\n')}</table></div>`;
}

function tasksTable({ suite }: Study, { overall, tasks }: Summary): string {
  const cell = (score?: Summary['overall']['scores'][number], more = ''): string => {
    if (!score) return '<td>–</td>';
    const tone = score.successes === score.episodes ? 'all' : score.successes ? '' : 'none';
    const errors = score.errors ? `<small>${score.errors} ended in an error</small>` : '';
    return `<td class="${tone}">${score.successes} of ${score.episodes}${more}${errors}</td>`;
  };
  const rows = tasks.map(({ task, scores }, at) => {
    const cells = overall.scores.map(({ variant }) => cell(scores.find((each) => each.variant === variant)));
    const { instruction = '' } = suite.tasks[at]!;
    return `<tr><td>${escaped(task)}<small>${escaped(instruction.slice(0, 300))}</small></td>${cells.join('')}</tr>`;
  });
  const totals = overall.scores.map((score) =>
    cell(score, `<small>${percent(score.rate)}, ${score.interval.map(percent).join(' to ')}</small>`),
  );
  const heading = ['Task', ...overall.scores.map(({ variant }) => variant)].map((name) => `<th>${escaped(name)}</th>`);
  return `<section><h2>Successes</h2><div class="wide"><table class="tasks"><tr>${heading.join('')}</tr>${rows.join('\n')}
<tfoot><tr><td>All tasks<small>with the 95% interval</small></td>${totals.join('')}</tr></tfoot></table></div></section>`;
}

function causes(counted: Attempt[], stories: Stories, hasVariants: boolean): string {
  const groups = new Map<string, { example: string; attempts: Attempt[] }>();
  for (const attempt of counted.filter(({ outcome }) => outcome !== 'success')) {
    const { cause, example } = causeOf(attempt, stories.get(attempt));
    const key = hasVariants ? `${attempt.variant}: ${cause}` : cause;
    groups.set(key, groups.get(key) ?? { example, attempts: [] });
    groups.get(key)!.attempts.push(attempt);
  }
  const link = (each: Attempt): string =>
    stories.has(each) ? `<a href="#episode-${each.episode}">${each.episode}</a>` : String(each.episode);
  const rows = [...groups]
    .sort(([, a], [, b]) => b.attempts.length - a.attempts.length)
    .map(([cause, { example, attempts }]) => {
      const links = `${attempts.slice(0, MAX_LINKS).map(link).join(', ')}${attempts.length > MAX_LINKS ? ', …' : ''}`;
      const words = example && `<small>The first: ${escaped(example.slice(0, 300))}</small>`;
      return `<tr><td>${escaped(cause)}${words}</td><td>${attempts.length}</td><td>${links}</td></tr>`;
    });
  if (!rows.length) return '';
  return `<section><h2>Failures, by cause</h2><div class="wide"><table class="causes">
<tr><th>Cause</th><th>Count</th><th>Episodes</th></tr>${rows.join('\n')}</table></div></section>`;
}

const startOf = ({ seed, initial_state }: Attempt): string =>
  [seed !== null && `seed ${seed}`, initial_state !== null && `state ${initial_state}`].filter(Boolean).join(', ');

function episode(attempt: Attempt, story: Story | undefined): string {
  const { episode: number, variant, outcome, error, final_text } = attempt;
  const steps = story?.steps.map(
    ({ call, outcome: word, why }) =>
      `<li><code>${escaped(call)}</code> <span class="${escaped(word)}">${escaped(word)}</span>${why ? `<small>${escaped(why)}</small>` : ''}</li>`,
  );
  const picture = story?.picture && `<img alt="The last picture" src="data:image/jpeg;base64,${story.picture}">`;
  const told = story
    ? `<ol start="${story.earlier + 1}">${steps!.join('')}</ol>`
    : '<p>It has no run log that can be read.</p>';
  return `<article id="episode-${number}">${picture ?? ''}<div>
<h3>Episode ${number}, ${escaped(variant)}, ${startOf(attempt)}: <span class="${outcome}">${outcome}</span></h3>${told}
<p>${escaped((error ?? final_text ?? '').slice(0, 1000))}</p>${story ? `<p><code>thea inspect logs/${number}</code></p>` : ''}</div></article>`;
}

function episodes({ tasks }: Summary, counted: Attempt[], stories: Stories): string {
  const groups = tasks.flatMap(({ task }) => {
    const own = counted.filter((each) => each.task === task && stories.has(each));
    const told = own.map((each) => episode(each, stories.get(each))).join('\n');
    return own.length
      ? `<details class="group"><summary>${escaped(task)} (${own.length})</summary>${told}</details>`
      : [];
  });
  const rest =
    stories.size < counted.length ? ` These are ${stories.size} of ${counted.length}, the failures first.` : '';
  return `<p>Each has its steps, its last picture, and the command that opens it in the console from this report's folder.${rest}</p>
${groups.join('\n')}`;
}

function variants(summary: Summary, counted: Attempt[]): string {
  const { overall } = summary;
  if (!overall.scores.length) return '';
  const plots = overall.scores.length > 1 ? [successPlot(overall), turnsPlot(overall, counted)] : [];
  const tables = [
    successRows(overall),
    comparisonRows(overall),
    effortRows(summary),
    tokenRows(overall),
    timeRows(overall),
  ];
  return `<section><h2>Variants</h2>${plots.map((plot) => `<div class="wide">${plot}</div>`).join('')}${tables.map((rows) => table(rows)).join('')}</section>`;
}

function setup({ suite, variants: planned }: Study): string {
  const rows = planned.map(({ setup: { model, evaluator, policy }, context: { memory } }, at) => [
    suite.variants[at]!.name,
    model ?? 'none',
    evaluator ?? 'none',
    memory ? `frozen, ${digest(JSON.stringify(memory))}` : 'none',
    policy,
  ]);
  const versions = planned.flatMap((each) => Object.entries(each.setup.versions).map((entry) => entry.join(' ')));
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
      startOf(each),
      each.false_claims ? `${each.outcome}, false claim` : each.outcome,
      each.error ?? (each.final_text || each.termination_reason) ?? '',
    ]);
  if (!rows.length) return '';
  const rest =
    attempts.length > MAX_LISTED ? `<p>The first ${MAX_LISTED} are here, and all are in episodes.csv.</p>` : '';
  const heading = ['Episode', 'Task', 'Variant', 'Start', 'Outcome', 'Error, or what was reported'];
  return `<details><summary>${title} (${attempts.length})</summary>${table([heading, ...rows], 'words')}${rest}</details>`;
}

export function page(study: Study, summary: Summary, attempts: Attempt[], stories: Stories): string {
  const { name, planned, finished, overall, gates } = summary;
  const notices = gates.map((gate) => `<p class="${gate.passed ? 'good' : 'bad'}">${escaped(gateLine(gate))}</p>`);
  if (finished < planned) notices.push(`<p class="bad">Unfinished: ${planned - finished} episodes have not run.</p>`);
  const counted = [...latest(attempts).values()];
  const sections = [tasksTable(study, summary), causes(counted, stories, overall.scores.length > 1)];
  const errors = attempts.filter(({ outcome }) => outcome === 'error');
  const falseClaims = counted.filter(({ false_claims }) => false_claims);
  return `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>${escaped(name)}: a Thea study</title><style>${STYLE}</style></head><body><main>
<h1>${escaped(name)}</h1>
<p>${finished} of ${planned} episodes. Started ${escaped(study.started.slice(0, 16).replace('T', ' '))} UTC. The baseline is ${escaped(study.suite.variants[0]!.name)}.</p>
<p>${ROBOTS[study.suite.own_robot ?? 'none']}${escaped(scorerLine(summary.scored_by))}</p>
${[...notices, ...sections].join('\n')}
<section><h2>Episodes</h2>${episodes(summary, counted, stories)}
${listing('Errors', errors)}${listing('False claims', falseClaims)}${listing('Every attempt', attempts)}</section>
${variants(summary, counted)}${setup(study)}
<section><h2>How to read it</h2>
<p>An error is counted apart from a failure, and stays in the denominator. Of a retried episode the last attempt counts.</p>
<p>${escaped(HOW_CLAIMS_COUNT)} False claims are out of all claims. An impossible job is never done, and succeeds by saying so.</p>
<p>${escaped(HOW_PAIRS_COUNT)}</p>
<p>Turns and simulator steps are means over the episodes without an error. Tokens, cost and time are totals over the attempts whose Task ended. Waiting is for a person, within a Task. False passes are out of the judged actions that had not worked, and false failures out of those that had. Neither is given where the judge is the scorer.</p></section>
</main></body></html>
`;
}
