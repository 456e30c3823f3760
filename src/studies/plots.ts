/** Pictures as SVG text, with no script and nothing to fetch. */
import { plainLine, plain } from '../text/plain-text.ts';
import type { Attempt } from './attempt.ts';
import type { Table } from './summary.ts';
import { percent } from './tables.ts';

const COLOURS = ['#667085', '#1f5fbf', '#d96b1f', '#12876f', '#8a4fbf', '#b5366c'];
const [WIDTH, LEFT, SPAN, ROW] = [860, 210, 470, 32];

export const escaped = (text: string): string =>
  plain(text).replaceAll(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

interface Row {
  label: string;
  note: string;
  draw: (x: (value: number) => number, y: number) => string;
}

function plot(title: string, rows: Row[], ticks: [value: number, label: string][]): string {
  const x = (value: number): number => Math.round((LEFT + (SPAN * value) / ticks.at(-1)![0]) * 10) / 10;
  const bottom = 40 + rows.length * ROW;
  const grid = ticks.map(
    ([value, label]) =>
      `<path d="M${x(value)} 36V${bottom}" stroke="#e4e7ec"/><text x="${x(value)}" y="${bottom + 18}" text-anchor="middle">${label}</text>`,
  );
  const marks = rows.map(({ label, note, draw }, at) => {
    const y = 54 + at * ROW;
    return `<text x="${LEFT - 16}" y="${y + 4}" text-anchor="end" fill="#101828">${escaped(plainLine(label, 26))}</text>
<g color="${COLOURS[at % COLOURS.length]}" fill="currentColor">${draw(x, y)}</g><text x="${LEFT + SPAN + 20}" y="${y + 4}">${note}</text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 30}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="#475467">
<title>${escaped(title)}</title><rect width="100%" height="100%" fill="#fff"/>
<text x="${LEFT}" y="22" font-weight="600" fill="#101828">${escaped(title)}</text>
${[...grid, ...marks].join('\n')}
</svg>
`;
}

export function successPlot({ scores }: Table): string {
  const rows = scores.map(({ variant, rate, interval: [low, high], successes, episodes }): Row => ({
    label: variant,
    note: `${percent(rate)} (${successes} of ${episodes})`,
    draw: (x, y) =>
      `<path d="M${x(low)} ${y}H${x(high)}" stroke="currentColor" stroke-width="8" stroke-linecap="round" opacity=".3"/><circle cx="${x(rate)}" cy="${y}" r="6"/>`,
  }));
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share): [number, string] => [share, `${share * 100}%`]);
  return plot('Success rate, with its 95% Wilson interval', rows, ticks);
}

/** A histogram for each variant. Empty if no model took a Turn. */
export function turnsPlot({ scores }: Table, counted: Attempt[]): string {
  const most = counted.reduce((longest, { turns }) => Math.max(longest, turns), 0);
  if (!most) return '';
  const step = Math.ceil(most / 5);
  const width = Math.max(1, Math.min(14, SPAN / (5 * step) - 1));
  const rows = scores.map(({ variant, mean_turns }): Row => {
    const counts = new Map<number, number>();
    for (const { turns, outcome } of counted.filter((each) => each.variant === variant))
      if (turns && outcome !== 'error') counts.set(turns, (counts.get(turns) ?? 0) + 1);
    const bar = (turns: number, left: number, y: number): string => {
      const height = Math.max(2, Math.round((24 * counts.get(turns)!) / Math.max(...counts.values())));
      return `<rect x="${left - width / 2}" y="${y + 12 - height}" width="${width}" height="${height}" rx="1"/>`;
    };
    return {
      label: variant,
      note: mean_turns ? `mean ${mean_turns.toFixed(1)}` : '–',
      draw: (x, y) => [...counts.keys()].map((turns) => bar(turns, x(turns), y)).join(''),
    };
  });
  const ticks = [0, 1, 2, 3, 4, 5].map((at): [number, string] => [at * step, String(at * step)]);
  return plot('Turns in an episode', rows, ticks);
}
