/** The process in which episodes run, one at a time. It ends with its parent. */
import { ConfigError, messageOf } from '../protocols/index.ts';
import type { Result } from './attempt.ts';
import type { Plan } from './plan.ts';
import { makePlan, runEpisode } from './run-episode.ts';
import { Simulators } from './simulators.ts';
import type { Episode, Suite } from './suite-schema.ts';

export type Request = { suite: Suite } | { plan: Plan; episode: Episode; logDir: string };
export type Reply = { value: Plan | Result } | { problems: ConfigError['problems'] } | { error: string };

const CLOSE_TIMEOUT_MS = 3000;
const simulators = new Simulators();

async function answer(request: Request): Promise<Reply> {
  try {
    if ('suite' in request) return { value: await makePlan(request.suite, simulators) };
    return { value: await runEpisode(request.plan, request.episode, request.logDir, simulators) };
  } catch (error) {
    return error instanceof ConfigError ? { problems: error.problems } : { error: messageOf(error) };
  }
}

process.on('message', (request: Request) => void answer(request).then((reply) => process.send?.(reply, () => {})));
// These reach the whole process group. The parent decides, so that an episode which is cut short is no error.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
process.on('disconnect', () => {
  setTimeout(() => process.exit(), CLOSE_TIMEOUT_MS);
  void simulators.close().then(() => process.exit());
});
