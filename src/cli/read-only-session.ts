/** A deployment's Tools and rules, from a session that has no journal, keeper or heartbeat, and runs no Task. */
import { sessionOf } from '../runtime/harness.ts';
import { openRobot } from '../runtime/open-robot.ts';
import type { Session } from '../runtime/session.ts';
import type { Settings } from '../runtime/settings.ts';
import { setUp } from './by-hand/set-up.ts';
import type { LaunchFlags } from './launch-options.ts';

export async function withReadOnlySession<T>(
  flags: LaunchFlags,
  work: (session: Session, settings: Settings, simulated: boolean) => Promise<T>,
): Promise<T> {
  const { settings, options, locate } = await setUp(flags, { moves: false });
  const simulated = options.mode === 'simulation';
  const connection = await openRobot(options.config, {
    ...options,
    access: 'read',
    simulator: simulated ? 'built-in' : undefined,
  }).catch(locate);
  try {
    const harness = await connection.build({ user_id: 'check', chat_id: 'check', transport: 'check' }).catch(locate);
    return await work(sessionOf(harness), settings, simulated).finally(() => harness.close());
  } finally {
    await connection.close();
  }
}
