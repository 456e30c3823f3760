import { isDeepStrictEqual } from 'node:util';
import type { StateValue } from 'xstate';
import { writeFileAtomic } from '../../files/text-file.ts';
import type { TheaEvent } from '../../protocols/index.ts';
import { RUN_LOG_VERSION } from '../../store/run-log/format.ts';
import { jsonLines } from '../../text/json.ts';
import { openingLines } from './trace.ts';

export interface CounterexampleStep {
  /** What happened, for a person. */
  words: string;
  /** Every live chart after the step, by actor name, such as `A.turn` or `driver`. `chart` is the machine's id. */
  states: Record<string, { chart: string; value: StateValue }>;
  events: TheaEvent[];
}

/** Writes a trace of the model checker as a run log, which `thea inspect` opens. */
export async function writeCounterexample(
  path: string,
  { title, steps }: { title: string; steps: readonly CounterexampleStep[] },
): Promise<void> {
  const time = new Date().toISOString();
  const lines = openingLines({ type: 'run_log', version: RUN_LOG_VERSION, kind: 'counterexample', title, time });
  let before: CounterexampleStep['states'] = {};
  for (const { words, states, events } of steps) {
    for (const [actor, { chart, value }] of Object.entries(states))
      if (!isDeepStrictEqual(value, before[actor]?.value))
        lines.push({ type: 'chart_state', actor, chart, value, ...(!before[actor] && { fresh: true }) });
    lines.push(...events, { type: 'check_step', words, actors: Object.keys(states) });
    before = states;
  }
  await writeFileAtomic(path, jsonLines(lines), { mode: 0o600 });
}
