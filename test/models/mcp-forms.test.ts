import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, it } from 'vitest';
import { portableSchema } from '../../src/providers/tool-schema.ts';
import { defineTool } from '../../src/index.ts';
import { call, rig, runTask } from '../support/rig.ts';
import { APIS, EVERY_PROVIDER, LOWER, lowerTool, standIn } from './services.ts';

const AWKWARD = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  type: 'object',
  definitions: {
    step: { type: 'object', properties: { next: { $ref: '#/definitions/step' }, id: { type: 'string' } } },
  },
  properties: {
    'speed [m/s]': { type: 'number' },
    path: { $ref: '#/definitions/step' },
    xy: { type: 'array', items: [{ type: 'number' }, { type: 'number' }] },
    tags: { type: 'array' },
    label: { type: 'string', pattern: '^(?!_)\\p{L}+$' },
  },
  required: ['speed [m/s]'],
  oneOf: [{ required: ['xy'] }, { required: ['path'] }],
};
const NAMES = ['arm.move', 'arm/move', 'arm_move', `${'long'.repeat(31)}.a`, `${'long'.repeat(31)}.b`, '3d'];

function recorder(names: string[], input: object) {
  const runs: unknown[] = [];
  const tools = names.map((name) =>
    defineTool({
      name,
      description: 'Move.',
      input: input as any,
      run: (given: any) => ({ success: true, n: runs.push([name, given]) }),
    }),
  );
  return { runs, tools };
}

function offered(body: any, index: number) {
  const { name, parameters, input_schema } = body.tools[index].function ?? body.tools[index];
  return { name, speed: (parameters ?? input_schema).required?.[0] };
}

it.each(EVERY_PROVIDER)('names and schemas that are legal in MCP work with %s', async (provider) => {
  const { runs, tools } = recorder(NAMES, AWKWARD);
  const steps = NAMES.map((_, index) => (body: any) => {
    const { name, speed } = offered(body, index);
    return call(name, { [speed]: index, xy: [1, 2] });
  });
  const server = await standIn(provider, steps);
  await runTask(await rig({ tools }, { llm: server.llm }));

  expect(server.refusals).toEqual([]);
  expect(runs).toEqual(NAMES.map((name, index) => [name, { 'speed [m/s]': index, xy: [1, 2] }]));
});

it('checks arguments against the whole schema, and picks neither value of one given twice', async () => {
  const { runs, tools } = recorder(['arm.move'], AWKWARD);
  const step = (rest: object) => (body: any) => call(offered(body, 0).name, { [offered(body, 0).speed]: 1, ...rest });
  const server = await standIn('anthropic', [step({}), step({ xy: [1, 2], 'speed [m/s]': 9 })]);
  const { results } = await runTask(await rig({ tools }, { llm: server.llm }));

  expect(runs).toEqual([]);
  expect(results.map(({ kind }) => kind)).toEqual(Array(2).fill('invalid_tool_arguments'));
});

it.each(APIS)('call ids that repeat or are illegal, and half an emoji, are not sent to %s', async (api) => {
  const ids = ['call_0', 'call_0', 'functions.lower:0', 'x'.repeat(99), 'call_0'];
  const server = await standIn(
    api,
    ids.map((id) => ({ tool_calls: [{ ...LOWER.tool_calls[0]!, id }] })),
  );
  const lower = lowerTool();
  await runTask(await rig({ tools: [lower] }, { llm: server.llm }), { text: 'Lower it 🙂'.slice(0, -1) });

  expect(server.refusals).toEqual([]);
  expect(lower.runs).toHaveLength(5);
});

describe('a portable schema', () => {
  it('is valid in draft 2020-12, and takes what the original takes', () => {
    const check = new Ajv2020({ strict: false }).compile(portableSchema(AWKWARD));
    expect(check({ 'speed [m/s]': 1, path: { id: 'a', next: { next: {} } }, tags: [1, 'a'] })).toBe(true);
    expect(check({ 'speed [m/s]': 1, path: { id: 7 } })).toBe(false);
  });

  it('merges the branches of a union', () => {
    const branch = (mode: string, key: string) => ({
      properties: { mode: { const: mode }, [key]: {} },
      required: ['mode', key],
    });
    expect(portableSchema({ anyOf: [branch('line', 'm'), branch('turn', 'deg')] })).toMatchObject({
      properties: { mode: { anyOf: [{ const: 'line' }, { const: 'turn' }] }, m: {}, deg: {} },
      required: ['mode'],
    });
  });

  it('stays small when references double at each level', () => {
    const level = (n: number) => ({ properties: { a: { $ref: `#/$defs/${n + 1}` }, b: { $ref: `#/$defs/${n + 1}` } } });
    const $defs = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [n, level(n)]));
    expect(JSON.stringify(portableSchema({ $ref: '#/$defs/0', $defs })).length).toBeLessThan(50_000);
  });
});
