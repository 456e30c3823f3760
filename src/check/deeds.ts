import type { Told } from './cast.ts';

/** What a chart said or did, under the name of the input that alone gives it the right, if there is one. */
export type Deed = keyof typeof UNWARRANTED | 'hold' | 'halt' | 'abort' | 'join' | 'send_back';

export const UNWARRANTED = {
  admit: ['admitted_segments', 'a segment was admitted, though the hooks had not admitted it'],
  approve: ['approval_before_run', 'a call was taken as approved, though nobody had approved that call'],
  success: ['verdicts_are_obeyed', 'the verdict was `success`, though the evaluator had not said so'],
  process: ['verdicts_are_obeyed', 'the verdict was `process`, though the evaluator had not said so'],
  achieve: ['goal_is_judged', 'the goal was taken to hold, though the evaluator had not said so'],
  resume: ['one_owner', 'a hold ended, though nobody had resumed the robot'],
  recover: ['one_owner', 'a latch or a hold was cleared, though no operator had recovered the robot'],
} as const;

export function deedOf(about: Told | { started: string }): Deed | undefined {
  if ('started' in about) return ({ hardware: 'halt', firstHalt: 'halt', abort: 'abort' } as const)[about.started];
  const { fact } = about;
  if (fact.type === 'replan_requested' || (fact.type === 'pause' && fact.status === 'ended')) return 'join';
  if (fact.type === 'safety_check') return fact.success ? 'admit' : undefined;
  if (fact.type === 'approval_resolved') return fact.status === 'approved' ? 'approve' : undefined;
  if (fact.type === 'verdict') return fact.status === 'failure' ? undefined : fact.status;
  if (fact.type === 'goal_verdict')
    return fact.status === 'success' ? 'achieve' : fact.goesOn ? 'send_back' : undefined;
  const robot: Record<string, Deed> = { held: 'hold', resumed: 'resume', recovered: 'recover', halt_again: 'halt' };
  return robot[fact.type];
}
