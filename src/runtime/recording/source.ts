import type { AnyActorRef } from 'xstate';
import type { Robot } from '../../actors/hardware-driver/robot.ts';
import type { Config } from '../../protocols/index.ts';
import { type Harness, sessionOf } from '../harness.ts';
import type { Outbox } from '../outbox.ts';

/** What a recorder or the inspector needs of whatever runs Tasks. */
export interface Watched {
  config: Config;
  outbox: Pick<Outbox, 'seq' | 'onEvent' | 'onDetail'>;
  robot: Robot;
  /** Calls back with each topmost actor of Thea's: a session at once, an embedded Task as it starts. */
  onRoot: (listener: (root: AnyActorRef) => void) => () => void;
}

export function sourceOf(harness: Harness): Watched {
  const onRoot: Watched['onRoot'] = (listener) => {
    listener(harness.actor);
    return () => {};
  };
  const { config, outbox, robot } = sessionOf(harness);
  return { config, outbox, robot, onRoot };
}
