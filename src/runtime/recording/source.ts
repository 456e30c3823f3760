import type { AnyActorRef } from 'xstate';
import type { Robot } from '../../actors/hardware-driver/robot.ts';
import type { Outbox } from '../outbox.ts';
import { type Harness, sessionOf } from '../harness.ts';
import type { Config } from '../../protocols/index.ts';

/** What a recorder or the inspector needs of whatever runs Tasks. */
export interface Watched {
  config?: Config;
  outbox: Pick<Outbox, 'seq' | 'onEvent' | 'onDetail'>;
  robot: Pick<Harness['robot'], 'actor' | 'status' | 'proof' | 'stop' | 'resume'> &
    Partial<Pick<Robot, 'warning' | 'rules' | 'shown' | 'lookAround'>>;
  /** Calls back with each topmost actor of Thea's: a session at once, an embedded Task as it starts. */
  onRoot: (listener: (root: AnyActorRef) => void) => () => void;
}

export function sourceOf(harness: Harness): Watched {
  const onRoot: Watched['onRoot'] = (listener) => {
    listener(harness.actor);
    return () => {};
  };
  return { config: harness.config, outbox: sessionOf(harness).outbox, robot: harness.robot, onRoot };
}
