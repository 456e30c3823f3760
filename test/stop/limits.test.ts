import { describe, expect, test } from 'vitest';
import { defineTool } from '../../src/index.ts';
import { configured, odd } from '../mcp/servers.ts';
import { call, PICK, pickTool, rig, runTask, scripted } from '../support/rig.ts';
import { ONE_TASK, siteOf } from './sites.ts';

describe('case S13: an argument that the schema does not list', () => {
  test('is refused before anyone is asked to approve it', async () => {
    const site = await siteOf('stdio', {
      config: { controls: { approval: { tools: 'motion' } } },
      calls: [['drive', { speed: 0.05 }]],
    });
    const { events } = await site.run(ONE_TASK);
    expect(events('tool_result')).toMatchObject([
      { result: { reason: expect.stringContaining('no argument named speed') } },
    ]);
    expect([events('approval_requested'), site.robot.times('drive')]).toEqual([[], []]);
  });

  const pose = { type: 'object', properties: { x: {} } };
  test.each<[object, object, boolean, object?]>([
    [{ properties: {} }, { a: 1 }, false],
    [{ properties: { pose } }, { pose: { y: 1 } }, false],
    [{ properties: { path: { items: pose } } }, { path: [{ x: 1 }, { y: 1 }] }, false],
    [
      { properties: { pose: { anyOf: [{ $ref: '#/$defs/Pose' }, { type: 'null' }] } }, $defs: { Pose: pose } },
      { pose: { y: 1 } },
      false,
    ],
    [{ properties: { a: {} } }, { constructor: 1 }, false],
    [{}, { a: 1 }, true],
    [{ properties: { a: {} }, additionalProperties: true }, { b: 1 }, true],
    [{ properties: { a: {} }, patternProperties: { '^j': {} } }, { j1: 1 }, true],
    [{ properties: { a: {} }, allOf: [{ properties: { b: {} } }] }, { a: 1, b: 1 }, true],
    [{ properties: { free: { type: 'object' } } }, { free: { any: 1 } }, true],
    [{ properties: {} }, { a: 1 }, true, { controls: { extra_arguments: 'allow' } }],
  ])('%j with %j runs: %s', async (schema, input, runs, config = {}) => {
    const tool = defineTool({
      name: 'move',
      description: '',
      input: schema as any,
      run: () => ({ success: true, moved: 1 }),
    });
    const { results } = await runTask(await rig({ model: scripted(call('move', input)), tools: [tool] }, config));
    expect(results[0].success).toBe(runs);
  });
});

describe('case S14: each limit binds', () => {
  test.each([
    [{ call_timeout_sec: 2 }, {}, 'hang', 2],
    [{ call_timeout_sec: 2 }, {}, 'patient', 660],
    [{}, { tool_timeout_sec: 3 }, 'hang', 3],
    [{}, { tool_timeout_sec: 3 }, 'patient', 3],
    [{ call_timeout_sec: 2 }, { tool_timeout_sec: 3 }, 'hang', 2],
    [{}, { tool_timeout_sec: 900 }, 'hang', 900],
  ])('with %j and %j, `%s` with timeout_sec 600 gets %i s', async (entry, safety, name, seconds) => {
    const { harness } = await configured({ servers: [{ ...odd('patient'), ...entry }], safety });
    const { timeoutMs }: any = harness.tools.find((tool) => tool.name === name);
    expect(timeoutMs({ timeout_sec: 600 })).toBe(seconds * 1000);
  });

  test('safety.tool_timeout_sec halts an MCP motion', async () => {
    const site = await siteOf('stdio', { config: { safety: { tool_timeout_sec: 0.3 } } });
    expect((await site.run(ONE_TASK)).events('tool_result')).toMatchObject([{ result: { kind: 'tool_timeout' } }]);
    expect(site.robot.speed).toBe(0);
  });

  test.each([undefined, { input_tokens: 0, output_tokens: 0 }])(
    'budget.tokens, when the usage is %j',
    async (usage) => {
      const model = scripted(...Array.from({ length: 12 }, () => ({ ...PICK, usage })));
      const { results, done } = await runTask(
        await rig({ model, tools: [pickTool()] }, { controls: { budget: { tokens: 2500 } } }),
      );
      expect([results[0].success, results.at(-1).kind]).toEqual([true, 'budget_exhausted']);
      expect(done.usage).toEqual({ input_tokens: 0, output_tokens: 0 });
    },
  );
});
