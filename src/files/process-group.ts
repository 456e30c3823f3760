import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';

/**
 * Waits for the end of its input, which comes when Thea says so and also when Thea is killed. The server's own input
 * has then ended too: its group gets two seconds to leave, SIGTERM, two more seconds, and SIGKILL.
 */
const REAPER = `
trap '' HUP INT TERM
read -r _
for signal in TERM KILL 0; do
  for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do
    kill -s 0 -- "-$1" || exit 0
    sleep 0.1
  done
  kill -s "$signal" -- "-$1"
done`;

export interface ProcessGroup {
  leader: ChildProcessWithoutNullStreams;
  /** Resolves when the server and its children are gone. */
  end(): Promise<void>;
}

/** Starts a server in a session of its own, out of reach of the terminal's Ctrl-C, so that it can still be halted. */
export function startGroup(
  command: string,
  args: string[],
  options: { cwd?: string; env: NodeJS.ProcessEnv },
): ProcessGroup {
  const leader = spawn(command, args, { ...options, detached: true });
  if (leader.pid === undefined) return { leader, end: async () => {} };
  // The reaper holds the server's output open. Else, once Thea is dead, a line of log would kill it in mid-stop.
  const reaper = spawn('/bin/sh', ['-c', REAPER, 'thea-reaper', String(leader.pid)], {
    detached: true,
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    stdio: ['pipe', 'ignore', 'ignore', leader.stdout, leader.stderr],
  });
  // Node pauses a stream that it hands to a child.
  leader.stdout.resume();
  leader.stderr.resume();
  const reaped = new Promise((resolve) => reaper.on('exit', resolve).on('error', resolve));
  for (const input of [leader.stdin, reaper.stdin]) input?.on('error', () => {});
  const end = async (): Promise<void> => {
    leader.stdin.destroy();
    reaper.stdin?.destroy();
    await reaped;
    leader.kill('SIGKILL');
    leader.stdout.destroy();
    leader.stderr.destroy();
  };
  return { leader, end };
}
