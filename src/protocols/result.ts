import type { Visual } from './observation.ts';

export type Arguments = Record<string, unknown>;
/** The envelope of every result. `visual_outputs` reach the model for one decision and are never stored. */
export type ToolResult = ({ success: true } | { success: false; reason: string; kind?: string }) & {
  run_id?: string;
  visual_outputs?: Visual[];
  [value: string]: unknown;
};
