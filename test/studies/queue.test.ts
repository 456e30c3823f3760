import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { imagesOf } from '../../src/store/run-log/folder.ts';
import { readRunLog } from '../../src/store/run-log/read.ts';
import { folder, ROOT } from '../cli/launch.ts';
import { loopbackOpenAI } from '../support/loopback-openai.ts';
import { EVAL, PATIENT, served, SLOW, study, WITH_KEY } from './study.ts';

async function startRedis() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  const flags = ['--bind', '127.0.0.1', '--port', String(port), '--save', '', '--requirepass', 'open-sesame'];
  const redis = spawn('redis-server', flags, { cwd: folder().dir });
  onTestFinished(() => void redis.kill('SIGKILL'));
  await once(redis, 'spawn');
  let said = '';
  redis.stdout.on('data', (chunk) => (said += chunk));
  await vi.waitFor(() => expect(said).toContain('Ready to accept connections'), PATIENT);
  return ['--queue', `redis://:open-sesame@127.0.0.1:${port}`];
}

function gate() {
  let open!: (reply: { text: string }) => void;
  const reply = new Promise<{ text: string }>((resolve) => (open = resolve));
  return { open, step: () => reply };
}

test('of two workers one is killed in mid-episode, and each episode is counted once', SLOW, async () => {
  const queue = await startRedis();
  const [doomedCall, otherCall] = [gate(), gate()];
  const server = await loopbackOpenAI([doomedCall.step, otherCall.step]);
  const { start, attempts, summary, dir } = study({ llm: served(server), seeds: { first: 1, count: 6 } });
  const elsewhere = folder();
  const worker = () => elsewhere.start(['worker', ...queue, '--lease-sec', '3'], WITH_KEY);

  const coordinator = start([...EVAL, ...queue], WITH_KEY);
  await coordinator.until('No worker yet');
  const doomed = worker();
  await vi.waitFor(() => expect(server.requests).toHaveLength(1), PATIENT);
  const survivor = worker();
  await vi.waitFor(() => expect(server.requests).toHaveLength(2), PATIENT);
  doomed.child.kill('SIGKILL');
  otherCall.open({ text: 'Done.' });

  const { code, stderr } = await coordinator.ended;
  expect([code, stderr]).toEqual([0, expect.not.stringContaining('open-sesame')]);
  expect((await doomed.ended).stderr).toMatch(/episode \d: started\n$/);
  expect(
    attempts()
      .map(({ episode }) => episode)
      .sort((a, b) => a - b),
  ).toEqual([1, 2, 3, 4, 5, 6]);
  expect(summary().overall.scores).toMatchObject([{ episodes: 6, errors: 0, retried: 0, input_tokens: 600 }]);
  for (const attempt of attempts()) {
    const log = join(dir, 'studies/suite', attempt.log!);
    expect(attempt.worker).toMatch(new RegExp(`:${survivor.child.pid}$`));
    expect((await readRunLog(log)).events.at(-1)?.type).toBe('done');
    expect(readdirSync(imagesOf(log))).not.toEqual([]);
  }
});

test(
  'a worker with another model takes no episode, and a result outlives the study that asked for it',
  SLOW,
  async () => {
    const queue = await startRedis();
    const call = gate();
    const server = await loopbackOpenAI([call.step]);
    const { start, run, attempts } = study({ llm: { ...served(server), model: undefined } });
    const env = { ...WITH_KEY, OPENAI_MODEL: 'planned' };
    const first = start([...EVAL, ...queue], env);

    const misfit = await run(['worker', ...queue], { env: { ...env, OPENAI_MODEL: 'other' } });
    expect([misfit.code, misfit.stderr]).toEqual([2, expect.stringContaining('model: openai/planned → openai/other')]);

    const worker = start(['worker', ...queue], env);
    await vi.waitFor(() => expect(server.requests).toHaveLength(1), PATIENT);
    first.child.kill('SIGKILL');
    await first.ended;
    call.open({ text: 'While nobody listened.' });
    await worker.until('episode 1: failure');
    expect((await run([...EVAL, ...queue], { env })).code).toBe(0);
    expect(attempts()).toMatchObject([{ attempt: 1, final_text: 'While nobody listened.' }]);
    expect(server.requests).toHaveLength(1);
  },
);

test('a run of errors pauses a queued study too', SLOW, async () => {
  const queue = await startRedis();
  const server = await loopbackOpenAI(() => ({ status: 401 }));
  const { start, run, summary } = study({ llm: served(server), seeds: { count: 30 }, max_errors_in_a_row: 1 });
  start(['worker', ...queue], WITH_KEY);
  const { code, stderr } = await run([...EVAL, ...queue], { env: WITH_KEY });
  expect([code, stderr]).toEqual([1, expect.stringContaining('Paused')]);
  expect(summary().finished).toBeLessThanOrEqual(2);
});

test('a wrong password is named, and not repeated', SLOW, async () => {
  const [flag, url] = await startRedis();
  const { code, stderr } = await folder().run(['worker', flag!, url!.replace('open-sesame', 'open-barley')]);
  expect([code, stderr]).toEqual([2, expect.stringContaining('WRONGPASS')]);
  expect(stderr).not.toContain('barley');
});

test('without BullMQ a study runs, and --queue says what to install', SLOW, async () => {
  const queue = await startRedis();
  const { dir } = study({ llm: { provider: 'mock' } });
  for (const name of ['dist', 'assets', 'python/thea_bridge', 'package.json'])
    cpSync(join(ROOT, name), join(dir, name), { recursive: true });
  mkdirSync(join(dir, 'node_modules'));
  for (const name of readdirSync(join(ROOT, 'node_modules')).filter((each) => !['bullmq', 'ioredis'].includes(each)))
    symlinkSync(join(ROOT, 'node_modules', name), join(dir, 'node_modules', name));
  const thea = (args: string[]) =>
    spawnSync(process.execPath, ['dist/cli/main.js', ...args], {
      cwd: dir,
      encoding: 'utf8',
      env: { PATH: process.env.PATH },
    });
  expect(thea(EVAL).status).toBe(0);
  expect(thea([...EVAL, ...queue])).toMatchObject({ status: 2, stderr: expect.stringContaining('npm install bullmq') });
});
