/** Watches a robot that should be at rest: during a Task, and while it is held or latched. */
import type { Robot } from './robot.ts';

/** A Tool that is not marked as a motion is named as the likely cause for this long. */
const SUSPECT_MS = 15_000;

/** Calls `alarm` when the robot moves and no motion explains it. Returns the function that ends the watch. */
export function watchRest(robot: Robot, alarm: () => void): () => void {
  const { actor, store, hardware } = robot;
  let unwatch: (() => void) | undefined;
  let asking = false;
  let tip: Promise<string | undefined> | undefined;
  const watching = (): boolean => actor.getSnapshot().can({ type: 'unexplained' });

  /** Another process has the lease, or has had it since this one last knew where the robot was. */
  async function movedByOthers(): Promise<boolean> {
    if (actor.getSnapshot().context.holder) return false;
    if (await store.elsewhere?.().catch(() => undefined)) return true;
    return robot.status === 'free' && (await tip) !== (await store.tip?.());
  }

  async function look(): Promise<void> {
    const what = !asking && watching() && hardware.monitor.departure();
    if (!what) return;
    asking = true;
    const [explained, { motions }] = [movedByOthers(), robot];
    if (await explained) {
      hardware.monitor.forgetRestPositions();
      tip = store.tip?.();
    } else if (motions === robot.motions && watching()) {
      const { name, at = -Infinity } = robot.latestRead ?? {};
      const cause =
        performance.now() - at < SUSPECT_MS ? ` It followed a call of ${name}, which is not marked as a motion.` : '';
      robot.recorder.unexplained = `${what}, and no motion explains it.${cause}`;
      alarm();
    }
    asking = false;
  }

  let wasFree = false;
  const subscription = actor.subscribe({
    next(snapshot) {
      const busy = snapshot.context.tasks.length > 0;
      const wanted = busy || !(snapshot.matches('free') || snapshot.matches('starting'));
      if (wanted) unwatch ??= hardware.monitor.watch(() => void look());
      else {
        unwatch?.();
        unwatch = undefined;
      }
      const free = busy && snapshot.matches('free') && hardware.monitor.measures;
      if (free && !wasFree) tip = store.flush?.().then(() => store.tip?.());
      wasFree = free;
    },
    error: () => {},
  });
  return () => (subscription.unsubscribe(), unwatch?.());
}
