import { appendFileSync, cpSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { defineTool } from '../../src/index.ts';
import { keepHistory } from '../../src/store/saved-session.ts';
import { call, rig, runTask, scripted } from '../support/rig.ts';
import { scratch } from './state-folder.ts';

const fileIn = (dir: string) => join(dir, 'sessions', 'ann.jsonl');
const drive = (run: () => void) =>
  defineTool({
    name: 'drive',
    description: 'Drive.',
    input: z.object({ m: z.number() }),
    run: () => (run(), { success: true, m: 2 }),
  });

async function session(dir: string, resume: boolean, parts: any = {}, options = {}) {
  const model = parts.model ?? scripted();
  const harness = await rig({ ...parts, model });
  const kept = keepHistory(harness, { dir, key: 'ann', resume, ...options });
  onTestFinished(() => kept.close());
  return { harness, model, kept, say: (text: string) => runTask(harness, { text }) };
}

it('answers a call that a crash left with no result, and does not run it again', async () => {
  const [dir, atCrash] = [scratch(), scratch()];
  const response = { ...call('drive', { m: 2 }), provider_state: { reasoning: 'Check the table first.' } };
  const before = await session(dir, false, {
    model: scripted(response),
    tools: [drive(() => cpSync(dir, atCrash, { recursive: true }))],
  });
  await before.say('go');

  let runs = 0;
  const { kept, harness, model, say } = await session(atCrash, true, { tools: [drive(() => runs++)] });
  expect(kept).toMatchObject({ restored: 2, interrupted: true });
  expect(harness.busy).toBe(false);
  await say('where are you?');
  expect(model.requests[0].messages.slice(1, 5)).toMatchObject([
    { role: 'assistant', tool_calls: [{ name: 'drive', input: { m: 2 } }], provider_state: response.provider_state },
    { role: 'tool', content: expect.stringContaining('interrupted and may have partly happened') },
    { role: 'user', content: expect.stringContaining('ended there, unfinished') },
    { role: 'user', content: expect.stringContaining('where are you?') },
  ]);
  expect(runs).toBe(0);
  expect((await session(atCrash, true)).kept).toMatchObject({ restored: 5, interrupted: false });
});

it('does not call a Task interrupted that ended without a report', async () => {
  const dir = scratch();
  const { done } = await (await session(dir, false, { model: scripted(new Error('no key')) })).say('go');
  expect(done.task_status).toBe('aborted');
  expect((await session(dir, true)).kept).toMatchObject({ restored: 1, interrupted: false });
});

it('keeps the last session until something is said, and forgets it on a reset', async () => {
  const dir = scratch();
  await (await session(dir, false)).say('first');
  expect(statSync(fileIn(dir)).mode & 0o777).toBe(0o600);
  const fresh = await session(dir, false);
  expect((await session(dir, true)).kept.restored).toBe(2);
  await fresh.say('second');
  expect(readFileSync(fileIn(dir), 'utf8')).not.toContain('first');
  await fresh.harness.reset();
  expect((await session(dir, true)).kept.restored).toBe(0);
});

it('never mixes two live sessions of one key', async () => {
  const dir = scratch();
  const [a, b] = [await session(dir, false), await session(dir, false)];
  await a.say('a1');
  await b.say('b1');
  await a.say('a2');
  expect((await session(dir, true)).harness.history.messages).toEqual(a.harness.history.messages);
});

it('loses only a torn last line, and refuses other damage and newer versions', async () => {
  const dir = scratch();
  await (await session(dir, false)).say('first');
  appendFileSync(fileIn(dir), '{"type":"message","mess');
  expect((await session(dir, true)).kept.restored).toBe(2);
  appendFileSync(fileIn(dir), '\n{"type":"done"}\n');
  await expect(session(dir, true)).rejects.toThrow(/ann\.jsonl is damaged at line 5.*without --resume/);
  writeFileSync(fileIn(dir), '{"type":"session","version":2,"key":"ann"}\n');
  await expect(session(dir, true)).rejects.toThrow('has version 2');
});

it('says once that it cannot save, and lets the Task go on', async () => {
  const dir = scratch();
  writeFileSync(join(dir, 'sessions'), '');
  const errors: string[] = [];
  const { done } = await (await session(dir, false, {}, { onError: (text: string) => errors.push(text) })).say('go');
  expect(done.task_status).toBe('completed');
  expect(errors).toEqual([expect.stringContaining('cannot be saved')]);
});

const saidIn = async (dir: string) =>
  (await session(dir, true)).harness.history.messages
    .filter(({ role }) => role === 'user')
    .map(({ content }) => content);

it('case K2: a one-off starts afresh, and is resumed after the conversation, in place of the one-off before it', async () => {
  const dir = scratch();
  await (await session(dir, false)).say('talk');
  for (const text of ['once', 'twice']) {
    const { say, model } = await session(dir, false, {}, { oneOff: true });
    await say(text);
    expect(JSON.stringify(model.requests[0].messages)).not.toContain('talk');
    expect(await saidIn(dir)).toEqual(['talk', text]);
  }
  await (await session(dir, true, {}, { oneOff: true })).say('resumed');
  await (await session(dir, false, {}, { oneOff: true })).say('last');
  expect(await saidIn(dir)).toEqual(['talk', 'twice', 'resumed', 'last']);
  expect(readdirSync(join(dir, 'sessions'))).toEqual(['ann.jsonl']);
});

it('case K2: a new conversation keeps the 20 before it, and a one-off keeps a damaged one', async () => {
  const dir = scratch();
  const earlier = join(dir, 'sessions', 'earlier', 'ann');
  for (let n = 1; n <= 22; n++) await (await session(dir, false)).say(`talk ${n}`);
  expect(readdirSync(earlier)).toHaveLength(20);
  cpSync(join(earlier, '21.jsonl'), fileIn(dir));
  expect(await saidIn(dir)).toEqual(['talk 21']);
  writeFileSync(fileIn(dir), 'damaged\nwords\n');
  await (await session(dir, false, {}, { oneOff: true })).say('once');
  expect(readFileSync(join(earlier, '22.jsonl'), 'utf8')).toBe('damaged\nwords\n');
});
