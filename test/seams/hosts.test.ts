import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build, preview } from 'vite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createActor, createMachine, sendTo, toPromise } from 'xstate';
import { createTask, sendToTask } from '../../src/embed.ts';
import { launchChromium } from '../support/chromium.ts';
import { longMotion, PICK, scripted } from '../support/rig.ts';

async function hostThatSends(actions) {
  const { tool, begun } = longMotion();
  const halt = vi.fn();
  const evidence = { capture: () => ({}) };
  const task = createTask({
    model: scripted(PICK),
    tools: [tool],
    driver: { halt },
    postExecutionObservationProvider: evidence,
  });
  onTestFinished(() => task.close());
  const invoke = { id: 'robot', src: task, input: { text: 'Go.' }, onDone: '.ended', onError: '.ended' };
  const ended = { type: 'final', output: ({ event }) => event.error ?? event.output };
  const states = { working: { on: { go: { actions } } }, ended };
  const host = createActor(
    createMachine({ invoke, initial: 'working', states, output: ({ event }) => event.output }),
  ).start();
  await begun;
  host.send({ type: 'go' });
  return { host, halt };
}

test("case D5: a misspelt command in a host's sendTo is an error, and the robot is halted", async () => {
  const { host, halt } = await hostThatSends(sendTo('robot', { type: 'cancle' }));
  expect((await toPromise(host)).message).toMatch(/no command "cancle". The nearest is "cancel"/);
  await vi.waitFor(() => expect(halt).toHaveBeenCalled());
});

test("a host's own events are ignored, and sendToTask cancels", async () => {
  const { host } = await hostThatSends([
    sendTo('robot', { type: 'customerArrived' }),
    sendToTask('robot', { type: 'cancel' }),
  ]);
  expect((await toPromise(host)).termination_reason).toBe('cancelled');
});

test('case D5: sendToTask and the leaves are typed', () => {
  const flags = ['--ignoreConfig', '--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  const { stdout, status } = spawnSync('npx', ['tsc', ...flags, 'test/seams/typed.ts'], { encoding: 'utf8' });
  expect([stdout, status]).toEqual(['', 0]);
});

test("case D7: under React's StrictMode a Task runs once, and an unmount in mid-motion halts", async () => {
  const outDir = mkdtempSync(join(tmpdir(), 'thea-react-'));
  onTestFinished(() => rmSync(outDir, { recursive: true }));
  const define = { 'process.env.NODE_ENV': '"development"' };
  const config = { root: 'test/seams/page', configFile: false, logLevel: 'silent', define, build: { outDir } };
  await build(config);
  const server = await preview({ ...config, preview: { host: '127.0.0.1', port: 0 } });
  onTestFinished(() => server.close());
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const record = async (query, last) => {
    await page.goto(server.resolvedUrls.local[0] + query);
    return page.locator('output', { hasText: last }).textContent();
  };
  expect(await record('', 'done')).toBe('effect effect user_message wave done:completed ');
  expect(await record('?unmount', 'done')).toMatch(/^effect effect user_message wave (halt )+done:aborted $/);
}, 180_000);
