/** The words in which the home's Tools refuse and are judged. They name only refs that the call itself named. */
import { z } from 'zod';
import type { ToolResult, Verdict } from '../../protocols/index.ts';
import type { Knowledge } from './perception.ts';

export const ref = (what: string): z.ZodString => z.string().max(200).describe(`The Scene Graph ref of ${what}.`);

export const refuse = (kind: string, reason: string): ToolResult => ({ success: false, kind, reason });

export const unknownRef = (name: string, { refs }: Knowledge): ToolResult =>
  refuse(
    'scene_graph_ref_not_found',
    `The Scene Graph has no ref "${name}". It has: ${refs.join(', ') || 'nothing yet'}.`,
  );

export const outOfReach = (name: string): ToolResult =>
  refuse('out_of_reach', `${name} is out of reach from here. Use navigate_to first.`);

export const underWay = (evidence: string): Verdict => ({ status: 'process', evidence: [evidence] });
export const achieved = (evidence: string): Verdict => ({ status: 'success', evidence: [evidence] });
export const missed = (failure_reason: string, evidence: string): Verdict => ({
  status: 'failure',
  evidence: [evidence],
  failure_reason,
});
