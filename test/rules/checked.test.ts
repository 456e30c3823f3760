import { expect, test } from 'vitest';
import { readRules } from '../../src/actors/rules/read-rules.ts';
import { PRODUCTION } from '../../src/check/slots.ts';
import { plant } from '../../src/check/plant.ts';
import { checkBinding } from '../../src/check/rules/binding.ts';
import { checkRules } from '../../src/check/rules/check-rules.ts';
import { checkWays } from '../../src/check/rules/dead-ends.ts';
import { storiesOf } from '../../src/check/rules/stories.ts';
import { parseConfig } from '../../src/index.ts';
import { STOWED } from './stowed.ts';

const NAMES = ['stow', 'reach', 'drive'];
const plan: any = { effect: 'motion', evaluated: true, segmented: false, maxSegments: 1, timeoutMs: 1 };
const TOOLS = NAMES.map((name) => ({ name, plan }));
const compiled = (rules: object) =>
  readRules(parseConfig({ controls: { rules } }), {}, NAMES.map((name) => ({ name, inputSchema: {} })) as any);
const having = (states: object, initial = 'a') => ({ says: 'So.', initial, states });

test('a sound rule holds, also one that a mere start makes more permissive', () => {
  const eager = having({ a: { forbid: ['drive'], on: { 'stow.started': 'b' } }, b: { on: { 'reach.success': 'a' } } });
  expect(checkRules(compiled({ stowed: STOWED, eager }), TOOLS)).toMatchObject({
    rules: [
      { holds: true, binds: true },
      { holds: true, binds: true },
    ],
    dead_ends: [],
  });
});

test.each([
  ['skips the hooks', { toolExecution: { 'leasing.on.granted.1.target': 'running.starting' } }],
  ['calls a failure a success', { evaluation: { 'guards.judged': (_, status) => status === 'success' } }],
])('a chart that %s lets a forbidden call start', (_, edits) => {
  const [{ holds, trace }] = checkRules(compiled({ stowed: STOWED }), TOOLS, plant({ edits })).rules;
  expect([holds, trace!.at(-1)]).toEqual([
    false,
    "so drive started, though the rule's true state is out, which forbids it",
  ]);
});

test('so does a second session, with no last look before the start', () => {
  const [story] = storiesOf(PRODUCTION, [plan]).stories;
  const { trace } = checkBinding(
    compiled({ stowed: having({ a: { on: { 'reach.started': 'b' } }, b: { forbid: ['drive'] } }) })[0],
    NAMES.map((name) => ({ name, story })),
    () => undefined,
  );
  expect(new Set(trace!.slice(0, -1).map((step) => step[0]))).toEqual(new Set(['A', 'B']));
});

test('a dead end has its shortest trace, also where it takes two rules or a doubt', () => {
  const oneWay = having({ a: { on: { 'reach.failure': 'b' } }, b: { forbid: ['drive'] } });
  expect(checkWays(compiled({ oneWay }), NAMES).deadEnds).toEqual([
    {
      tool: 'drive',
      rules: ['oneWay'],
      trace: ['reach fails', 'so oneWay is in b, and drive can never be allowed again'],
    },
  ]);
  const rival = having({ a: { on: { 'reach.success': 'b' } }, b: { forbid: ['stow'], on: { 'drive.success': 'a' } } });
  expect(checkWays(compiled({ rival }), NAMES).deadEnds).toEqual([]);
  expect(checkWays(compiled({ rival, stowed: STOWED }), NAMES).deadEnds.map(({ tool }) => tool)).toEqual([
    'stow',
    'drive',
  ]);
  const toggle = having({
    a: { forbid: ['stow'], on: { 'reach.success': 'b' } },
    b: { forbid: ['reach'], on: { 'stow.success': 'a' } },
  });
  expect(checkWays(compiled({ toggle }), NAMES).deadEnds[0].trace[0]).toBe('reach throws, is halted or times out');
});

test('a rule that never comes to forbid anything is named', () => {
  const idle = having({ a: null, b: { forbid: ['drive'] } });
  expect(checkWays(compiled({ idle, stowed: STOWED }), NAMES)).toMatchObject({ neverBind: ['idle'], deadEnds: [] });
});
