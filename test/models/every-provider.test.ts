import { describe, expect, it } from 'vitest';
import { withoutCacheMarkers } from '../support/loopback-anthropic.ts';
import { PIXEL, rig, runTask } from '../support/rig.ts';
import { changingCamera, EVERY_PROVIDER, LOWER, lowerTool, messagesOf, picturesOf, standIn } from './services.ts';

describe.each(EVERY_PROVIDER)('%s', (provider) => {
  it('runs a Task, with streamed text, a picture each Turn and token use', async () => {
    const server = await standIn(provider, [{ reasoning: 'Low.', ...LOWER }, { text: ['It is ', 'down.'] }]);
    const lower = lowerTool();
    const harness = await rig({ tools: [lower], observationProvider: changingCamera(PIXEL) }, { llm: server.llm });
    const { done, of } = await runTask(harness);

    expect(server.refusals).toEqual([]);
    expect(lower.runs).toEqual([{ z: 0.3 }]);
    expect(of('text_delta').map(({ text }) => text)).toEqual(['It is ', 'down.']);
    expect(done).toMatchObject({ task_status: 'completed', final_text: 'It is down.' });
    expect(done.usage).toMatchObject({ input_tokens: 200, output_tokens: 20, cache_read_tokens: 80 });
    expect(server.requests.map((body) => picturesOf(body).length)).toEqual([1, 1]);
    expect(harness.model.name).toBe(`${server.llm.provider}/loopback`);
  });

  it.each([false, true])(
    'starts each request of a Task with the one before it (collapsed: %s)',
    async (collapse_tool_history) => {
      const twice = { tool_calls: [...LOWER.tool_calls, { name: 'no such.tool', id: 'same' }] };
      const replies = [LOWER, twice, { text: 'Half way.' }, { text: 'Again.', ...twice }, LOWER];
      const server = await standIn(
        provider,
        replies.map((reply) => ({ ...reply, reasoning: 'Hm.' })),
      );
      const parts = { tools: [lowerTool()], observationProvider: changingCamera(PIXEL) };
      const harness = await rig(parts, { llm: { ...server.llm, collapse_tool_history } });
      await runTask(harness);
      await runTask(harness, { text: 'Go on' });

      expect(server.refusals).toEqual([]);
      expect(server.requests).toHaveLength(6);
      const starts = server.requests.map(withoutCacheMarkers).map((body) => {
        const stored = messagesOf(body).slice(0, -1);
        return JSON.stringify([body.tools, body.system, body.instructions, ...stored]).slice(0, -1);
      });
      for (const at of [1, 2, 4, 5]) expect(starts[at]!.slice(0, starts[at - 1]!.length)).toBe(starts[at - 1]);
      const last = JSON.stringify(messagesOf(server.requests.at(-1)));
      expect(/"(tool_calls|tool_use|function_call)"/.test(last)).toBe(!collapse_tool_history);
      expect(last.includes('[Result of lower]')).toBe(collapse_tool_history);
    },
  );
});
