import { quantile } from '../../bench/statistics.mjs';

/** The figures of what panda_trial.py or tabletop_trial.py has printed. A run with RIGS set prints them too. */
export function summarise(printed: string) {
  const records = printed.split('\n').flatMap((line) => (line.startsWith('{') ? [JSON.parse(line)] : []));
  const rigs = records.filter((each) => !('scene' in each));
  const all = records.filter((each) => 'scene' in each);
  const stacks = all.filter(({ job }) => job === 'stack');
  const scenes = all.filter(({ job, mishap }) => job !== 'stack' && !mishap);
  const errors = rigs.flatMap(({ true_mm }) => true_mm ?? []);
  const successes = all.flatMap(({ verdicts }) => verdicts).filter(([, status]) => status === 'success');
  const found = {
    rigs: rigs.length,
    refused: rigs.filter(({ success }) => !success).length,
    clicked: rigs.filter(({ clicked }) => clicked).length,
    calibration_mm: { median: quantile(errors, 0.5), p95: quantile(errors, 0.95) },
    longest_calibration_sec: Math.max(...rigs.map(({ arm_sec }) => arm_sec)),
    scenes: scenes.length,
    first_try: scenes.filter(({ tries, done }) => done || tries === 1).length,
    within_three: scenes.filter(({ tries, done }) => done || tries).length,
    stacks: stacks.length,
    stacked: stacks.filter(({ done }) => done).length,
    mishaps: all.filter(({ mishap }) => mishap).length,
    successes: successes.length,
    false_successes: successes.filter(([, , isTrue]) => !isTrue).length,
  };
  if (process.env.RIGS) console.log(found);
  return found;
}
