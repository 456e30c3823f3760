import { messageOf, type ToolResult, type Visual } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { readVisuals } from '../observation-poller/visuals.ts';

/** Checks what a Tool returned, and takes its pictures out. A bad envelope is a failure that keeps its `run_id`. */
export function readEnvelope(raw: unknown): { result: ToolResult; visuals: Visual[] } {
  const id = isMapping(raw) ? raw.run_id : undefined;
  const named = (typeof id === 'string' && id.trim()) || typeof id === 'number' ? { run_id: String(id) } : {};
  try {
    if (!isMapping(raw) || typeof raw.success !== 'boolean') throw new TypeError('`success` must be true or false');
    const { visual_outputs, run_id: _, ...values } = raw;
    const visuals = readVisuals(visual_outputs);
    const result: ToolResult = Object.assign(JSON.parse(JSON.stringify(values)) as ToolResult, named);
    // These two are the harness's word. A Tool must not be able to pass itself.
    delete result.evaluator_verdict;
    delete result.executed_arguments;
    if (visuals.length) result.pictures = visuals.map(({ name }) => name);
    if (!result.success && (typeof result.reason !== 'string' || !result.reason.trim()))
      throw new TypeError('a failure needs a `reason`');
    return { result, visuals };
  } catch (error) {
    const reason = `The Tool ran, but its result is not a valid envelope: ${messageOf(error)}.`;
    return { result: { success: false, kind: 'tool_protocol_violation', reason, ...named }, visuals: [] };
  }
}
