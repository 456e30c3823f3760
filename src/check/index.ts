/** `thea-harness/check`: the properties that the charts are checked against, for a run of your own. */
import type { TheaEvent } from '../protocols/index.ts';
import { initialMonitor, observe } from './monitor.ts';
import type { Violation } from './properties.ts';

export { PROPERTIES, type PropertyName, type Violation } from './properties.ts';

export type RunViolation = Violation & { task_id: string; seq: number };

export interface Monitor {
  /** Takes the next event, of any Task, and returns what it violates. */
  observe(event: TheaEvent): RunViolation[];
  /** Says that the record is over, and returns a violation for each Task that has had no `done`. */
  end(): RunViolation[];
}

export function createMonitor(): Monitor {
  const state = initialMonitor();
  const unfinished = new Map<string, number>();
  return {
    observe(event) {
      const { task_id, seq } = event;
      if (event.type === 'done') unfinished.delete(task_id);
      else if (state.tasks[task_id] !== 'done') unfinished.set(task_id, seq);
      return observe(state, event).map((violation) => ({ ...violation, task_id, seq }));
    },
    end: () =>
      [...unfinished].map(([task_id, seq]) => ({
        property: 'every_task_ends',
        message: 'the record ends before done',
        task_id,
        seq,
      })),
  };
}

/** Every violation in a whole recorded run. */
export function checkRun(events: Iterable<TheaEvent>): RunViolation[] {
  const monitor = createMonitor();
  return [...[...events].flatMap((event) => monitor.observe(event)), ...monitor.end()];
}
