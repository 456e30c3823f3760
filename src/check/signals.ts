/** What the monitor hears. */
import type { EventBody } from '../protocols/index.ts';

/** An event, with at least the fields that the properties read. */
export type Signal = EventBody extends infer E
  ? E extends EventBody
    ? Partial<E> & { type: E['type']; task_id: string; turn?: number }
    : never
  : never;

/** What really happened at the robot. Events are the harness's own word; a test or the model can add these. */
export type Probe =
  | { type: 'tool_entered' | 'tool_settled' | 'process_died' | 'orphan_found' | 'operator_recovered' }
  /** `halt_answered` and then `seen_still` are `halt_resolved` for a robot with positions. */
  | { type: 'halt_called' | 'halt_resolved' | 'halt_answered'; id: string }
  | { type: 'seen_still' };
