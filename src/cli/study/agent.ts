/** `thea eval --agent`: opens a door for one episode, and starts the agent or says where it may connect. */
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sleep } from '../../actors/timing.ts';
import { type OneTaskDoor, openOneTask } from '../../channels/openers.ts';
import { redactor } from '../../config/secrets.ts';
import { startGroup } from '../../files/process-group.ts';
import { messageOf } from '../../protocols/index.ts';
import { AGENT_LEAVES_MS, secretsOfCommand, WAIT } from '../../studies/agent-command.ts';
import type { Seat, SeatAgent } from '../../studies/episode-task.ts';
import { plain, plainLine } from '../../text/plain-text.ts';
import { singleQuoted } from '../../text/shell-word.ts';

const KEPT_CHARS = 2 ** 20;
const LAST_ANSWER_MS = 250;

export const seatFor =
  (command: string, episode: number): SeatAgent =>
  async (harness, instruction, logDir) => {
    const door = await openOneTask(harness, instruction);
    const variables = { THEA_URL: await door.listen(), THEA_TOKEN: door.token, THEA_INSTRUCTION: instruction };
    if (command !== WAIT) return started(command, variables, door, logDir);
    const lines = Object.entries(variables).map(([name, value]) => `${name}=${singleQuoted(plainLine(value, 10_000))}`);
    console.error(`\nEpisode ${episode} waits for an agent.\n${lines.join('\n')}`);
    const close = async (): Promise<undefined> => {
      await sleep(LAST_ANSWER_MS);
      door.close();
    };
    return { decider: door, close };
  };

function started(command: string, variables: Record<string, string>, door: OneTaskDoor, logDir: string): Seat {
  const group = startGroup('/bin/sh', ['-c', command], { env: { ...process.env, ...variables } });
  const { leader } = group;
  let [output, problem] = ['', undefined as string | undefined];
  // An agent that reads its input would wait for ever.
  leader.stdin.end();
  for (const stream of [leader.stdout, leader.stderr])
    stream.setEncoding('utf8').on('data', (piece: string) => (output = (output + piece).slice(-KEPT_CHARS)));
  const gone = new AbortController();
  void once(leader, 'exit')
    .then(([code, signal]) => (code === 0 ? undefined : (signal ?? `exit code ${code}`)), messageOf)
    .then((how: string | undefined) => {
      problem = how;
      door.abandon();
      gone.abort();
    });
  const keepOutput = (): string => {
    const said = plain(redactor(undefined, [door.token, ...secretsOfCommand(command)])(output));
    mkdirSync(logDir, { recursive: true });
    writeFileSync(join(logDir, 'agent.log'), said, { mode: 0o600 });
    return said;
  };
  // For a study that is stopped in mid-episode.
  process.once('exit', keepOutput);
  return {
    decider: door,
    async close() {
      const cutShort = problem;
      await sleep(AGENT_LEAVES_MS, gone.signal);
      door.close();
      await group.end();
      process.off('exit', keepOutput);
      const said = keepOutput();
      return cutShort && `The agent ended with ${cutShort}. ${said.trim().split('\n').at(-1)!.slice(0, 300)}`.trim();
    },
  };
}
