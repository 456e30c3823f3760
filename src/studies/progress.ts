/** What a study shows in the terminal. */
import { plainLine } from '../text/plain-text.ts';
import { type Attempt, latest } from './attempt.ts';
import type { Summary } from './summary.ts';
import {
  comparisonRows,
  effortRows,
  gateLine,
  HOW_CLAIMS_COUNT,
  HOW_PAIRS_COUNT,
  scorerLine,
  successRows,
  taskRows,
  timeRows,
  tokenRows,
} from './tables.ts';

const BAR_CHARS = 20;
const CLEAR_LINE = '\r\u001b[2K';

/** One line that is redrawn. In a pipe or a file, a line for each episode. */
export class Progress {
  readonly #out: NodeJS.WriteStream;
  readonly #planned: number;
  readonly #counted: Map<number, Attempt>;
  readonly #startedAt = performance.now();
  #ran = 0;
  #bar = '';

  constructor(out: NodeJS.WriteStream, planned: number, attempts: readonly Attempt[]) {
    this.#out = out;
    this.#planned = planned;
    this.#counted = latest(attempts);
  }

  update(left: number, attempt?: Attempt): void {
    const done = this.#planned - left;
    if (attempt) {
      this.#ran++;
      this.#counted.set(attempt.episode, attempt);
      const { episode, task, variant, outcome, error } = attempt;
      const line = `[${done}/${this.#planned}] episode ${episode}, ${task}, ${variant}: ${outcome}`;
      if (error || !this.#out.isTTY) this.say(error ? `${line}. ${error}` : line);
    }
    if (!this.#out.isTTY) return;
    const tally = { success: 0, failure: 0, error: 0 };
    for (const { outcome } of this.#counted.values()) tally[outcome]++;
    const filled = '█'.repeat(Math.floor((BAR_CHARS * done) / this.#planned)).padEnd(BAR_CHARS, '░');
    const leftSec = Math.ceil(((performance.now() - this.#startedAt) / this.#ran / 1000) * left);
    const wait =
      this.#ran && left ? `  ${leftSec < 120 ? `${leftSec} s` : `${Math.round(leftSec / 60)} min`} left` : '';
    const bar = `${filled} ${done}/${this.#planned}  success ${tally.success}, failure ${tally.failure}, error ${tally.error}${wait}`;
    this.#bar = bar.slice(0, (this.#out.columns || 80) - 1);
    this.#out.write(CLEAR_LINE + this.#bar);
  }

  say(message: string): void {
    this.#out.write(`${this.#out.isTTY ? CLEAR_LINE : ''}${plainLine(message)}\n${this.#bar}`);
  }

  close(): void {
    if (this.#bar) this.#out.write(CLEAR_LINE);
    this.#bar = '';
  }
}

function aligned(table: string[][]): string {
  const rows = table.map((row) => row.map((cell) => plainLine(cell)));
  const widths = rows[0]!.map((_, column) => Math.max(...rows.map((row) => row[column]!.length)));
  const pad = (cell: string, column: number): string => cell[column ? 'padStart' : 'padEnd'](widths[column]!);
  return rows.length > 1 ? rows.map((row) => row.map(pad).join('  ')).join('\n') : '';
}

export function summaryText(summary: Summary): string {
  const { name, finished, planned, overall, tasks, gates, scored_by } = summary;
  return [
    `${plainLine(name)}: ${finished} of ${planned} episodes`,
    ...[successRows(overall), comparisonRows(overall), effortRows(summary), tokenRows(overall), timeRows(overall)].map(
      aligned,
    ),
    finished && tasks.length > 1 && aligned(taskRows(summary)),
    scorerLine(scored_by),
    overall.comparisons.length > 0 && HOW_PAIRS_COUNT,
    overall.scores.some(({ false_claims }) => false_claims) && HOW_CLAIMS_COUNT,
    gates.map((gate) => plainLine(gateLine(gate))).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
