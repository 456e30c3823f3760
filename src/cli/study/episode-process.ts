/** The process in which episodes run, one at a time. It ends with its parent. */
import { ConfigError, messageOf } from '../../protocols/index.ts';
import type { Reply, Request } from '../../studies/process-pool.ts';
import { makePlan, runEpisode } from '../../studies/run-episode.ts';
import { Simulators } from '../../studies/simulators.ts';

const CLOSE_TIMEOUT_MS = 3000;
const simulators = new Simulators();

async function answer(request: Request): Promise<Reply> {
  try {
    if ('suite' in request) return { value: await makePlan(request.suite, simulators) };
    const { plan, episode, logDir, agent } = request;
    const seat = agent === undefined ? undefined : (await import('./agent.ts')).seatFor(agent, episode.episode);
    return { value: await runEpisode(plan, episode, { logDir, seat }, simulators) };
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
