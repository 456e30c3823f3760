/** The words in which the home's Tools refuse and are judged. They name only refs that the call itself named. */
import { z } from 'zod';
import type { ToolResult, Verdict } from '../../protocols/index.ts';
import type { Point } from './layout.ts';
import { armOver } from './motion.ts';
import type { Knowledge } from './perception.ts';
import { ARM, type Joints } from './state.ts';

export const ref = (what: string): z.ZodString => z.string().max(200).describe(`The Scene Graph ref of ${what}.`);

export const refuse = (kind: string, reason: string): ToolResult => ({ success: false, kind, reason });

export const unknownRef = (name: string, { refs }: Knowledge): ToolResult =>
  refuse(
    'scene_graph_ref_not_found',
    `The Scene Graph has no ref "${name}". It has: ${refs.join(', ') || 'nothing yet'}.`,
  );

export const gripperFull = (): ToolResult =>
  refuse('gripper_full', 'The gripper already holds something. Place that first.');

export const outOfReach = (name: string, cause: string): ToolResult =>
  refuse('out_of_reach', `${name} is out of reach: ${cause}. navigate_to ${name} puts the robot in the right place.`);

export function whyUnreachable(robot: Joints, point: Point): string {
  const { swivel, reach } = armOver(robot, point, 0);
  if (reach > ARM.maxReach - 0.01) return `it is ${reach.toFixed(2)} m away, and the arm reaches 0.87 m`;
  return Math.abs(swivel) > ARM.maxSwivel ? 'the robot does not face it' : 'the robot stands too close to it';
}

export const underWay = (evidence: string): Verdict => ({ status: 'process', evidence: [evidence] });
export const achieved = (evidence: string): Verdict => ({ status: 'success', evidence: [evidence] });
export const missed = (failure_reason: string, evidence: string): Verdict => ({
  status: 'failure',
  evidence: [evidence],
  failure_reason,
});
