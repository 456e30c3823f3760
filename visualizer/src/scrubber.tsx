import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Run } from './run/run.ts';
import { outcomeOf } from './run/outcome.ts';
import { amount, duration, wordsOf } from './run/words.ts';

interface Props {
  run: Run;
  moment: number;
  /** The page moves on with the run. */
  following: boolean;
  live: boolean;
  onMoment: (moment: number) => void;
  onLatest: () => void;
}

/** One band for each Turn, as one path for each outcome, so that thousands of Turns cost no more to draw than ten. */
function bandsOf(run: Run): Record<string, string> {
  const paths: Record<string, string> = { success: '', unconfirmed: '', report: '', open: '', failure: '' };
  const gap = run.turns.length < 100 ? run.moments.length / 600 : 0;
  run.turns.forEach((turn, index) => {
    const [from, to] = [turn.from, run.turns[index + 1]?.from ?? Infinity].map((at) => run.momentOf(at));
    paths[outcomeOf(turn)] += `M${from} 0H${to! - gap}V1H${from}z`;
  });
  return paths;
}

export function Scrubber({ run, moment, following, live, onMoment, onLatest }: Props): JSX.Element {
  const last = Math.max(0, run.moments.length - 1);
  const bands = useMemo(() => bandsOf(run), [run, last]);
  const line = run.lines[run.moments[moment] ?? -1];
  const words = line ? wordsOf(line, run).slice(0, 400) : '';
  const time = line && ('time' in line ? Date.parse(line.time) : 'at' in line ? line.at : undefined);
  const elapsed = time && run.header?.kind === 'task' && duration(Math.max(0, time - Date.parse(run.header.time)));
  return (
    <footer class="scrubber">
      <div class="group">
        <button aria-label="Previous moment" title="Previous moment (←)" onClick={() => onMoment(moment - 1)}>
          ‹
        </button>
        <button aria-label="Next moment" title="Next moment (→)" onClick={() => onMoment(moment + 1)}>
          ›
        </button>
      </div>
      <div class="track">
        <p>
          <span class="words">{words}</span>
          <span class="place">
            {elapsed && `${elapsed} · `}
            {amount(moment + 1)} of {amount(last + 1)}
          </span>
        </p>
        <svg viewBox={`0 0 ${last || 1} 1`} preserveAspectRatio="none" aria-hidden="true">
          {Object.entries(bands).map(([outcome, path]) => (
            <path key={outcome} class={outcome} d={path} />
          ))}
        </svg>
        <input
          type="range"
          aria-label="Moment"
          aria-valuetext={words}
          min={0}
          max={last}
          value={moment}
          onInput={(event) => onMoment(event.currentTarget.valueAsNumber)}
        />
      </div>
      <button
        class={`latest${live ? ' live' : ''}`}
        aria-pressed={following}
        title="Go to the end (End)"
        onClick={onLatest}
      >
        {live ? 'Live' : 'End'}
      </button>
    </footer>
  );
}
