import { expect, test, vi } from 'vitest';
import { assign, createMachine } from 'xstate';
import { scratch } from '../journal/state-folder.ts';
import { judging } from '../support/rig.ts';
import { ruled, SAYS, STOWED } from './stowed.ts';

const NO = 'rule_violation';
const onDisk = (dir = scratch(), more = {}) => ({ config: { robot: { id: 'arm' }, state: { dir }, ...more } });
/** It hears only of successes, as the obvious hook would. */
const NAIVE = { ...STOWED, states: { ...STOWED.states, stowed: { on: { 'reach.success': 'out' } } } };

test('a rule refuses in its own words, follows the calls across Tasks, and is told to the model', async () => {
  const { run, ran } = await ruled();
  const { kinds, results, requests } = await run('drive', ['stow', { does: 'fail' }], 'drive', 'stow');
  expect(kinds).toEqual([NO, 'failed', NO, 'ok']);
  expect(results[0].reason).toContain(SAYS);
  const told = requests.map(({ messages }) => messages.at(-1).content);
  expect(told[0]).toContain(`${SAYS} Forbidden now: drive.`);
  expect(told.at(-1)).not.toContain('Forbidden now');
  expect((await run('drive', 'reach', 'drive')).kinds).toEqual(['ok', 'ok', NO]);
  expect(ran.filter((name) => name === 'drive')).toHaveLength(1);
});

test.each([
  ['throws', { does: 'throw' }, {}],
  ['times out', { does: 'hang' }, { tools: { reach: { timeoutMs: 20 } } }],
  ['cannot be judged', {}, { tools: { reach: { postCondition: 'It is out.' } }, parts: { evaluator: judging({}) } }],
])('after a Tool that %s, every state that it may have left binds', async (_, input, options) => {
  const { run } = await ruled({ stowed: NAIVE }, options);
  const { kinds, results } = await run('stow', ['reach', input], 'drive', 'stow', 'drive');
  expect(kinds.slice(2)).toEqual([NO, 'ok', 'ok']);
  expect(results[2].reason).toContain('not known whether its state is out or stowed');
});

test('a judged Tool counts by its verdict, and not by its own word', async () => {
  const options = { tools: { stow: { postCondition: 'It is in.' } }, parts: { evaluator: judging('failure') } };
  const { run } = await ruled(undefined, options);
  expect((await run('stow', 'drive', 'stow', 'drive')).kinds).toEqual(['evaluation_failed', NO, 'ok', 'ok']);
});

test('a rule does not block a halt, and hears of the resume', async () => {
  const halt = vi.fn();
  const { run, harness } = await ruled(undefined, { parts: { driver: { halt } } });
  await run('stow');
  expect(await harness.robot.stop()).toBe('held');
  expect(halt).toHaveBeenCalled();
  harness.robot.resume();
  expect((await run('drive')).kinds).toEqual([NO]);
});

test('its state outlasts a restart and a new sentence, and any other change leaves every state possible', async () => {
  const disk = onDisk();
  const session = async (rule: object, ...calls: string[]) => {
    const { run, harness } = await ruled({ stowed: rule }, disk);
    return run(...calls).then(({ kinds }) => harness.close().then(() => kinds));
  };
  await session(STOWED, 'stow');
  expect(await session({ ...STOWED, says: 'Arm in first.' }, 'drive')).toEqual(['ok']);
  expect(await session({ ...NAIVE, initial: 'stowed' }, 'drive', 'stow', 'drive')).toEqual([NO, 'ok', 'ok']);
});

test('its state is right after more calls than the journal keeps in its head', async () => {
  const { run } = await ruled();
  await run('stow');
  for (let task = 0; task < 3; task++)
    expect(new Set((await run(...Array(80).fill('drive'))).kinds)).toEqual(new Set(['ok']));
});

test('a dry run is refused by a rule, and changes nothing', async () => {
  const dir = scratch();
  const dry = await ruled(undefined, onDisk(dir, { controls: { effects: 'dry_run' } }));
  expect((await dry.run('stow', 'drive')).kinds).toEqual(['dry_run', NO]);
  await dry.harness.close();
  expect((await (await ruled(undefined, onDisk(dir))).run('drive')).kinds).toEqual([NO]);
});

test('it binds another session that has no rule of its own, and hears of one call at a time', async () => {
  const disk = onDisk();
  const looked = {
    says: 'Look first.',
    initial: 'no',
    states: { no: { forbid: ['drive'], on: { 'look.success': 'yes' } }, yes: null },
  };
  const [one, other] = [await ruled({ looked }, disk), await ruled({}, disk)];
  expect((await other.run('drive')).kinds).toEqual([NO]);
  const looking = one.run(['look', { does: 'hang' }]);
  await vi.waitFor(() => expect(one.ran).toEqual(['look']));
  expect((await other.run('stow')).results[0].reason).toContain('wait to hear how look ends');
  expect((await other.run('look')).results).toMatchObject([{ kind: 'journal_unavailable', executed: false }]);
  one.harness.send({ type: 'cancel' });
  await looking;
  expect((await other.run('look', 'drive')).kinds).toEqual(['ok', 'ok']);
});

test('a condition reads the arguments as the hooks left them, and one that cannot be worked out forbids', async () => {
  const rule = (when: string) => ({
    dry: { says: 'Keep it dry.', states: { always: { forbid: [{ tool: 'reach', when }] } } },
  });
  const hooks = [{ beforeTool: ({ arguments: args }) => (args.ml ? { rewrite: { over: 'laptop' } } : undefined) }];
  const { run } = await ruled(rule("args.over == 'laptop'"), { parts: { hooks } });
  const { kinds, results } = await run(
    ['reach', { over: 'sink' }],
    ['reach', { over: 'laptop' }],
    ['reach', { ml: 1 }],
    'reach',
  );
  expect(kinds).toEqual(['ok', NO, NO, NO]);
  expect(results[3].reason).toContain('could not be worked out');
  expect((await (await ruled(rule('size(scene.objects) > 9'))).run('reach')).kinds).toEqual([NO]);
});

test('a rule may be a machine with a counter', async () => {
  const twice = createMachine({
    description: 'Stow after two reaches.',
    context: { reaches: 0 },
    initial: 'fine',
    states: {
      fine: {
        on: { 'reach.started': { actions: assign({ reaches: ({ context }) => context.reaches + 1 }) } },
        always: { guard: ({ context }) => context.reaches >= 2, target: 'due' },
      },
      due: { meta: { forbid: ['reach'] }, on: { 'stow.success': { target: 'fine', actions: assign({ reaches: 0 }) } } },
    },
  });
  const { run } = await ruled({}, { parts: { rules: { twice } } });
  expect((await run('reach', 'reach', 'reach', 'stow', 'reach')).kinds).toEqual(['ok', 'ok', NO, 'ok', 'ok']);
});

test.each([
  [{ forbid: ['driv'] }, /no Tool is named "driv". The nearest is "drive"/],
  [{ on: { 'stow.sucess': 'out' } }, /no event "stow.sucess". The nearest is "stow.success"/],
  [{ on: { 'stow.success': 'stowd' } }, /no state "stowd". The nearest is "stowed"/],
  [{ forbid: [{ tool: 'drive', when: "args.does == 'fails'" }] }, /does is never "fails". It is one of/],
  [{ forbid: [{ tool: 'drive', when: "args.ml != '1'" }] }, /ml is never "1"/],
  [{ forbids: ['drive'] }, /forbids/],
  [{ forbid: [{ tool: 'drive', when: 'args.ovr == 1' }] }, /no argument "ovr"/],
  [{ forbid: [{ tool: 'drive', when: 'args.over ==' }] }, /is not valid/],
  [{ forbid: [{ tool: 'drive', when: 'arg.over == 1' }] }, /is not valid/],
])('%j is an error at start', async (out, message) => {
  await expect(ruled({ stowed: { ...STOWED, states: { ...STOWED.states, out } } })).rejects.toThrow(message);
});

test.each([
  [{ actions: 'cuont' }, /no action "cuont"/],
  [{ guard: ({ event }) => event.ml > 5 }, /reads `event.ml`/],
])('a machine with %j is an error at start', async (transition, message) => {
  const machine = createMachine({ description: 'So.', on: { 'reach.success': transition } });
  await expect(ruled({}, { parts: { rules: { machine } } })).rejects.toThrow(message);
});

test('a call that is paused between its intent and its start goes on, and is heard of once', async () => {
  const flip = {
    says: 'Not twice.',
    initial: 'none',
    states: {
      none: { on: { 'reach.started': 'once' } },
      once: { on: { 'reach.started': 'twice' } },
      twice: { forbid: ['drive'] },
    },
  };
  const { harness, run } = await ruled({ flip });
  const { store } = harness.robot as any;
  const append = store.append.bind(store);
  let paused = false;
  store.append = async (entry) => {
    await append(entry);
    if (entry.type === 'intent' && !paused && (paused = true)) harness.send({ type: 'pause' });
  };
  harness.onEvent((event) => event.type === 'pause' && event.status === 'paused' && harness.send({ type: 'continue' }));
  expect((await run('reach', 'drive', 'reach', 'drive')).kinds).toEqual(['ok', 'ok', 'ok', NO]);
});
