import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { expect, it, onTestFinished, vi } from 'vitest';
import { WebSocket } from 'ws';
import { createActor, toPromise } from 'xstate';
import { startInspector } from '../../src/channels/inspector/index.ts';
import { createTask } from '../../src/embed.ts';
import { deferred, PICK, pickTool, PIXEL, rig, runTask, scripted } from '../support/rig.ts';

const PATIENT = { timeout: 30_000 };
const unjudged = (options = {}) => pickTool({ postCondition: undefined, ...options });

async function inspecting(target: any, options?: any) {
  const inspector = await startInspector();
  onTestFinished(() => inspector.close());
  inspector.attach(target, options);
  const url = new URL(inspector.url);
  const connect = (search = url.search, origin: string | null = url.origin) =>
    new WebSocket(`ws://${url.host}/${search}`, { origin: origin ?? undefined });
  const watch = async () => {
    const socket = connect();
    const messages: any[] = [];
    socket.on('message', (data: Buffer) => messages.push(JSON.parse(data.toString())));
    await once(socket, 'open');
    const send = (message: object) => socket.send(JSON.stringify({ session: 1, ...message }));
    send({ type: 'watch' });
    const lines = () => messages.flatMap((message) => message.lines ?? []);
    const until = (line: object) =>
      vi.waitFor(() => expect(lines()).toContainEqual(expect.objectContaining(line)), PATIENT);
    await until({ type: 'run_log' });
    return { socket, messages, send, lines, until };
  };
  return { inspector, url, connect, watch };
}

it('listens on loopback, with a token of its own', async () => {
  const harness = await rig({ model: scripted() });
  const [first, second] = [await inspecting(harness), await inspecting(harness)];
  expect(first.url.href).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[0-9a-f]{32}$/);
  expect(second.url.search).not.toBe(first.url.search);
});

it('gives its socket only to the right token and the right Origin', async () => {
  const { url, connect } = await inspecting(await rig({ model: scripted() }));
  const refused = [
    connect(''),
    connect(`?token=${'0'.repeat(32)}`),
    connect(url.search, 'http://example.com'),
    connect(url.search, null),
  ];
  for (const [error] of await Promise.all(refused.map((socket) => once(socket, 'error'))))
    expect(error.message).toContain('403');
  await once(connect(), 'open');
});

it('gives pictures only to the right token and the right Origin', async () => {
  const harness = await rig({ model: scripted(), observationProvider: { observe: () => ({ visuals: [PIXEL] }) } });
  const { url, watch } = await inspecting(harness, { liveView: () => PIXEL });
  await runTask(harness);
  const page = await watch();
  const { file } = page.lines().find(({ type }) => type === 'sensed').observation.visuals[0];
  for (const name of [file, 'view']) {
    const address = `${url.origin}/sessions/1/${name}`;
    expect(Buffer.from(await (await fetch(address + url.search)).arrayBuffer()).toString('base64')).toBe(PIXEL.data);
    expect((await fetch(address)).status).toBe(403);
    expect((await fetch(address + url.search, { headers: { origin: 'http://example.com' } })).status).toBe(403);
  }
});

it('takes no instruction, and clears no latch', async () => {
  const model = scripted();
  const { watch } = await inspecting(await rig({ model }));
  const { send, messages } = await watch();
  send({ type: 'command', id: 1, command: { type: 'instruction', text: 'Move' } });
  await vi.waitFor(() => expect(messages.at(-1)).toMatchObject({ type: 'ack', outcome: 'refused' }), PATIENT);
  for (const command of ['instruction', 'recover']) {
    const page = await watch();
    page.send({ type: 'command', command, text: 'Move' });
    expect((await once(page.socket, 'close'))[0]).toBe(1008);
  }
  expect(model.requests).toEqual([]);
});

it('runs a Task to its end while a page reads nothing, and that page then catches up', async () => {
  const observationProvider = { observe: () => ({ summary: randomBytes(150_000).toString('hex') }) };
  const harness = await rig({ model: scripted(...Array(30).fill(PICK)), tools: [pickTool()], observationProvider });
  const { watch } = await inspecting(harness);
  const [slow, closed] = [await watch(), await watch()];
  slow.socket.pause();
  const { events } = await runTask(harness, { on: ({ turn }: any) => turn === 5 && closed.socket.terminate() });
  expect(events.at(-1).task_status).toBe('completed');
  expect(slow.lines().filter(({ seq }) => seq)).toEqual([]);
  slow.socket.resume();
  await slow.until({ type: 'done' });
  expect(slow.lines().filter(({ seq }) => seq)).toEqual(events);
});

it('polls the cameras in mid-motion only while a page watches', async () => {
  let looks = 0;
  let duringMotion = async () => {};
  const run = () => duringMotion().then(() => ({ success: true, moved: true }));
  const observe = () => ({ summary: `look ${++looks}`, visuals: [PIXEL] });
  const harness = await rig(
    { model: scripted(PICK, { text: 'One.' }, PICK), tools: [unjudged({ run })], observationProvider: { observe } },
    { safety: { poll_hz: 200 } },
  );
  const { watch } = await inspecting(harness);
  duringMotion = () => new Promise((resolve) => setTimeout(resolve, 50));
  await runTask(harness);
  expect(looks).toBe(2);
  const page = await watch();
  duringMotion = () => vi.waitFor(() => expect(page.messages.map(({ type }) => type)).toContain('frame'), PATIENT);
  expect((await runTask(harness)).results).toMatchObject([{ success: true }]);
});

it('shows and steers an embedded Task', async () => {
  const tool = unjudged();
  const { promise: decision, resolve: decide } = deferred<object>();
  const task = createTask({ model: scripted(() => decision), tools: [tool] });
  onTestFinished(() => task.close());
  const page = await (await inspecting(task)).watch();
  const actor = createActor(task, { input: { text: 'Tidy up' } }).start();
  page.send({ type: 'command', command: { type: 'pause' } });
  await page.until({ type: 'pause', status: 'requested' });
  decide(PICK);
  await page.until({ actor: 'toolExecution', value: 'paused' });
  expect(tool.runs).toEqual([]);
  page.send({ type: 'command', command: { type: 'continue' } });
  expect(await toPromise(actor)).toMatchObject({ task_status: 'completed' });
  await page.until({ actor: 'task', value: 'completed' });
  expect(tool.runs).toHaveLength(1);
});

it('keeps a closed session as a recording', async () => {
  const harness = await rig({ model: scripted() });
  const page = await (await inspecting(harness, { label: 'Bench' })).watch();
  await runTask(harness);
  await harness.close();
  const sessions = () => page.messages.findLast(({ type }) => type === 'sessions').sessions;
  await vi.waitFor(
    () =>
      expect(sessions()).toEqual([
        { id: 1, label: 'Bench', runs: [expect.objectContaining({ title: 'Bring me the cup' })] },
      ]),
    PATIENT,
  );
});
