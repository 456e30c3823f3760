/** Runs `thea` with pipes that pass for a terminal, types the keys, and leaves once a Task has completed. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';

const AS_TERMINAL = 'data:text/javascript,process.stdin.isTTY=process.stdout.isTTY=true';

export async function typeInto(args, { cwd, env }, keys) {
  // Detached, since Thea leaves the keyboard alone in a background job.
  const options = { cwd, env, detached: true, timeout: 50_000, stdio: ['pipe', 'pipe', 'inherit'] };
  const child = spawn(process.execPath, ['--import', AS_TERMINAL, ...args], options);
  let screen = '';
  child.stdin.on('error', () => {}).write(keys);
  child.stdout.on('data', (chunk) => (screen += chunk).includes('Completed') && child.stdin.end());
  await once(child, 'close');
  return screen;
}
