/** Inputs that have broken other harnesses. */
import { randomBytes } from 'node:crypto';
import sharp from 'sharp';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { defineTool } from '../../src/index.ts';
import { call, PIXEL, rig, runTask } from '../support/rig.ts';
import { APIS, changingCamera, LOWER, lowerTool, messagesOf, picturesOf, standIn } from './services.ts';

const THOUGHT = { reasoning: ['Check the ', 'table first.'], ...LOWER };

/** A Task that has reported is sent without its calls, so this one is cut short before that. */
async function resume(from: any, llm: object, parts = {}) {
  const harness = await rig({ tools: [lowerTool()], ...parts }, { llm });
  harness.history.replace(JSON.parse(JSON.stringify(from.history.messages.slice(0, -1))));
  return runTask(harness, { text: 'Where are you?' });
}

describe('reasoning state', () => {
  it.each(['deepseek', 'mimo', 'qwen'])('goes back to %s whole, also after a resume', async (provider) => {
    const server = await standIn(provider, [THOUGHT]);
    const harness = await rig({ tools: [lowerTool()] }, { llm: server.llm });
    await runTask(harness);
    const { done } = await resume(harness, server.llm);

    expect(done.task_status).toBe('completed');
    const carried = server.requests.slice(1).map(({ messages }) => messages.find((each: any) => each.tool_calls));
    expect(carried.map((message) => message.reasoning_content)).toEqual(Array(2).fill('Check the table first.'));
  });

  it('goes back to Responses encrypted, also after a resume, and never to another model', async () => {
    const server = await standIn('responses', [{ text: 'Lowering.', ...THOUGHT }]);
    const harness = await rig({ tools: [lowerTool()] }, { llm: server.llm });
    await runTask(harness);
    await resume(harness, server.llm);
    await resume(harness, { ...server.llm, model: 'another' });

    expect(server.refusals).toEqual([]);
    const sent = server.requests.map(({ input }) => input.filter((item: any) => item.encrypted_content).length);
    expect(sent).toEqual([0, 1, 1, 0]);
    expect(JSON.stringify(server.requests[2])).toContain('Lowering.');
  });

  it.each([
    ['deepseek', 'anthropic'],
    ['deepseek', 'qwen'],
    ['anthropic', 'deepseek'],
    ['responses', 'openai'],
  ])('of %s is not sent to %s', async (from, to) => {
    const harness = await rig({ tools: [lowerTool()] }, { llm: (await standIn(from, [THOUGHT])).llm });
    await runTask(harness);
    const server = await standIn(to);
    const { done } = await resume(harness, server.llm);

    expect(done.task_status).toBe('completed');
    expect(JSON.stringify(server.requests)).not.toMatch(/table first|sealed/);
  });
});

describe('arguments that were cut off', () => {
  const REASONS: Record<string, string> = { anthropic: 'max_tokens', responses: 'max_output_tokens', openai: 'length' };

  it.each(APIS)('move nothing, and the next request to %s holds valid JSON only', async (api) => {
    const cut = (input: string) => ({ ...call('lower', input), stop_reason: REASONS[api] });
    const server = await standIn(api, [cut('{"z":0.3,"max_speed":0.'), cut('{"z":0.3}'), cut('')]);
    const lower = lowerTool();
    const { done, results } = await runTask(await rig({ tools: [lower] }, { llm: server.llm }));

    expect(lower.runs).toEqual([]);
    expect(results.map(({ kind }) => kind)).toEqual(Array(3).fill('invalid_tool_arguments'));
    expect(server.refusals).toEqual([]);
    expect(JSON.stringify(messagesOf(server.requests[1]))).not.toContain('0.3');
    expect(done.task_status).toBe('completed');
  });

  it.each(APIS)('are not repaired when %s reports an ordinary stop', async (api) => {
    const server = await standIn(api, [call('lower', '{"z":0.1,"max_speed":12')]);
    const lower = lowerTool();
    const { results } = await runTask(await rig({ tools: [lower] }, { llm: server.llm }));

    expect(lower.runs).toEqual([]);
    expect(results).toMatchObject([{ kind: 'invalid_tool_arguments' }]);
  });
});

describe('thinking that is signed with all that came before it', () => {
  it('causes no 400 over Turns with a changing frame and a compaction', async () => {
    let decisions = 0;
    const server = await standIn('anthropic', (body) => {
      if (!body.tools) return { reasoning: 'Summing up.', text: 'The gripper was lowered.' };
      const full = { error: { type: 'invalid_request_error', message: 'prompt is too long: 200001 tokens' } };
      if (++decisions === 4) return { status: 400, body: full };
      return decisions < 7 ? { ...THOUGHT, text: 'Lowering further. '.repeat(50) } : { text: 'Done.' };
    });
    const parts = { tools: [lowerTool()], observationProvider: changingCamera(PIXEL) };
    const compaction = { keep_recent_turns: 1, keep_recent_tokens: 1 };
    const { done, of } = await runTask(await rig(parts, { llm: server.llm, context: { compaction } }));

    expect(server.refusals).toEqual([]);
    expect(of('context_compaction')).toHaveLength(1);
    expect(JSON.stringify(server.requests.at(-1).messages[0])).toContain('The gripper was lowered.');
    expect(done.task_status).toBe('completed');
  });

  it('goes back only while what came before it is unchanged', async () => {
    const server = await standIn('anthropic', [{ reasoning: 'Check first.', text: 'Hello.' }]);
    const { model } = await rig({}, { llm: server.llm });
    const ask = (system: string, messages: any[]) =>
      model.call({ purpose: 'decide', system, tools: [], messages }, { signal: new AbortController().signal });
    const first = { role: 'user', content: 'Hello?' };
    const { provider_state } = JSON.parse(JSON.stringify(await ask('Be brief.', [first])));
    const history = [first, { role: 'assistant', content: 'Hello.', provider_state }, first];
    await ask('Be brief.', history);
    await ask('Be brief. A Skill was loaded.', history);

    expect(server.requests.map((body) => JSON.stringify(body).includes('Check first.'))).toEqual([false, true, false]);
  });
});

describe('pictures', () => {
  const picture = (name: string, bytes: Buffer, mime_type = 'image/png') => ({
    name,
    mime_type,
    data: bytes.toString('base64'),
  });
  const plain = (width: number, height: number) => sharp({ create: { width, height, channels: 3, background: 'red' } });
  const sizeOf = (bytes: Buffer) =>
    sharp(bytes)
      .metadata()
      .then(({ width, height }) => [width, height]);

  async function send(provider: string, camera: object[], fromTool: object[] = [], llm = {}) {
    const server = await standIn(provider, [call('survey')]);
    const survey = defineTool({
      name: 'survey',
      description: 'Look around.',
      effect: 'read',
      input: z.object({}),
      run: () => ({ success: true, looked: true, visual_outputs: fromTool }),
    });
    const parts = { tools: [survey], observationProvider: { observe: () => ({ visuals: camera }) } };
    const { done } = await runTask(await rig(parts, { llm: { ...server.llm, ...llm } }));
    expect(server.refusals).toEqual([]);
    expect(done.task_status).toBe('completed');
    return server.requests[1];
  }

  it.each(APIS)('are within the limits of %s: one of 900×2400 and twenty small ones', async (api) => {
    const small = await plain(32, 32).png().toBuffer();
    const twenty = Array.from({ length: 20 }, (_, index) => picture(`view_${index}`, small));
    const [tall, ...rest] = picturesOf(
      await send(api, [picture('front', await plain(900, 2400).png().toBuffer())], twenty),
    );

    expect(await sizeOf(tall!)).toEqual([750, 2000]);
    expect(rest).toEqual(Array(20).fill(small));
  });

  it('are cut to the count, cameras first, and the model is told which it lacks', async () => {
    const body = await send(
      'anthropic',
      Array.from({ length: 102 }, (_, index) => ({ ...PIXEL, name: `cam_${index}` })),
    );

    expect(picturesOf(body)).toHaveLength(100);
    expect(body.messages.at(-1).content[0].text).toContain('at most 100: cam_100, cam_101.');
  });

  it('are shrunk to the total bytes, and grown to the least side', async () => {
    const noise = await sharp(randomBytes(700 * 700 * 3), { raw: { width: 700, height: 700, channels: 3 } })
      .png()
      .toBuffer();
    const body = await send('qwen', [PIXEL, ...['a', 'b', 'c', 'd'].map((name) => picture(name, noise))]);

    expect(picturesOf(body)).toHaveLength(5);
    expect(JSON.stringify(body).length).toBeLessThan(5_000_000);
    expect(await sizeOf(picturesOf(body)[0]!)).toEqual([11, 11]);
  });

  it('go by their bytes, and one that cannot be read is named', async () => {
    const body = await send('anthropic', [
      picture('mislabelled', await plain(20, 20).jpeg().toBuffer(), 'image/png'),
      picture('scan', await plain(20, 20).tiff().toBuffer(), 'image/tiff'),
      picture('broken', Buffer.from('not a picture')),
    ]);

    expect(picturesOf(body)).toHaveLength(2);
    expect(body.messages.at(-1).content[0].text).toContain('cannot be read as pictures: broken.');
  });

  it('are left out for a model that reads only text, and it is told', async () => {
    const body = await send('ollama', [PIXEL], [], { images: false });

    expect(body.messages.at(-1).content).toContain('this model reads only text: front.');
  });
});
