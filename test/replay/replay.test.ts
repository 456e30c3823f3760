import { expect, test } from 'vitest';
import { seeded } from '../../src/sim/world/random.ts';
import { loopbackOpenAI, KEY } from '../support/loopback-openai.ts';
import { call, judging, PICK, untilAborted } from '../support/rig.ts';
import { move, recorded, STOWED } from './base.ts';

test.each(Array.from({ length: Number(process.env.RANDOM_RUNS ?? 30) }, (_, seed) => seed))(
  'a run with mishaps differs in nothing under its own settings: seed %i',
  async (seed) => {
    const random = seeded(seed, 9);
    const any = (...choices: any[]) => choices[Math.floor(random() * choices.length)];
    const decision = () =>
      any(
        PICK,
        PICK,
        PICK,
        move(random() * 2),
        move(0.2),
        call('stow'),
        call('photo'),
        call('fly'),
        call('pick_object', { target: 1 }),
        call('query_user', { question: 'Which?' }),
        { tool_calls: [...PICK.tool_calls, ...call('stow').tool_calls] },
        { text: 'Done.' },
      );
    const result = ({ signal }) =>
      any(
        ...Array(5).fill(() => ({ success: true, run_id: 'r' })),
        () => ({ success: false, reason: 'Jammed.', run_id: 'r' }),
        () => ({ success: false, reason: 'No.' }),
        () => ({ success: true, ok: 1 }),
        () => 7,
        () => Promise.reject(new Error('Snapped.')),
        () => untilAborted(signal),
      )();
    const hooks = any(
      [],
      [
        {
          beforeTool: ({ segment }) => (segment === 3 ? { block: 'Enough.' } : undefined),
          afterTool: ({ name }) => (name === 'stow' ? { success: false, reason: 'Loose.' } : undefined),
        },
      ],
    );
    const controls = {
      rules: any({}, { stowed: STOWED }),
      approval: { tools: any([], ['pick_object']) },
      budget: any({}, { motions: 6 }, { tokens: 700 }),
    };
    const { again, recording } = await recorded(
      Array.from({ length: 12 }, () => ({ ...decision(), usage: { input_tokens: 90, output_tokens: 10 } })),
      {
        config: { controls, evaluation: { task: true } },
        pick: { timeoutMs: 50, run: (_, context) => result(context) },
        before: any(undefined, PICK),
        parts: {
          hooks,
          evaluator: judging(
            ...Array.from({ length: 40 }, () =>
              any('success', 'failure', 'failure', 'process', 'process', new Error('Down.'), {}),
            ),
          ),
          baseClearanceProvider: {
            read: () => ({ forward_m: any(2, 0.5, 0.01), backward_m: 1, left_m: 1, right_m: 1 }),
          },
          observationProvider: { observe: () => (random() < 0.1 ? null : { summary: 'A cup.' }) },
        },
        on(event, harness) {
          if (event.type === 'approval_requested')
            harness.send({ type: 'approval', id: event.id, approved: random() < 0.8 });
          if (event.type === 'question') harness.send({ type: 'answer', text: 'That one' });
          if (event.type === 'pause' && event.status === 'paused') harness.send({ type: 'continue' });
          else if (event.turn > 1 && event.type !== 'pause' && random() < 0.03)
            harness.send(
              any({ type: 'replan', text: 'Gently' }, { type: 'pause' }, { type: 'pause' }, { type: 'cancel' }),
            );
        },
      },
    );
    const { difference, decisions } = await again(undefined, { hooks });
    expect([difference, decisions]).toEqual([undefined, recording.decisions.length]);
  },
);

test.each([
  [
    { controls: { rules: { stowed: STOWED } } },
    '2: the call runs / the call is refused (rule_violation): Stow the arm before the base moves.',
  ],
  [
    { controls: { sandbox: { pick_object: { speed: { max: 0.2 } } } } },
    '1: the call runs / the call is refused (sandbox_violation): speed must be at most 0.2, but it was 0.5.',
  ],
  [
    { safety: { base_clearance_margin_m: 0.6 } },
    '2: the call runs / the call runs with direction=forward distance_m=0.4',
  ],
  [{ controls: { approval: { tools: ['move_base'] } } }, '2: the call runs / the call needs approval'],
  [{ controls: { budget: { motions: 1 } } }, '1: segment 2 runs / the call fails (budget_exhausted)'],
  [{ controls: { tools: { allow: ['pick_object'] } } }, '2: the call runs / the call is refused (tool_not_allowed)'],
  [{ evaluation: { max_segments: 1 } }, '1: segment 2 runs / the call fails (segment_budget_exhausted)'],
])('under %j it ends at the first difference', async (config, words) => {
  const { differs } = await recorded([PICK, move(0.5), move(0.6)], { parts: { evaluator: judging('process') } });
  expect(await differs(config)).toContain(words);
});

test('a rule starts in the state that the log gives it, and one that is gone is a difference', async () => {
  const config = { controls: { rules: { stowed: STOWED } } };
  const { differs, results, again } = await recorded([move(0.5)], { config, before: PICK });
  expect([results[0].kind, await differs()]).toEqual(['rule_violation', undefined]);
  expect(await differs({})).toMatch(/^1: the call is refused .* \/ the call runs$/);
  expect((await again({})).notes).toEqual(['The run had the rule "stowed", and the replay has not.']);
});

test('hooks see the recorded Observation, with its pictures', async () => {
  const { differs } = await recorded([PICK]);
  const beforeTool = (_, { observation }) => ({ block: `${observation.summary} ${observation.visuals.length}` });
  expect(await differs({}, { hooks: [{ beforeTool }] })).toContain('A cup. 1');
});

test('a live replay asks the model, with the present prompt and what the recorded one saw', async () => {
  const { differs } = await recorded([call('photo'), PICK, move(0.5)], { before: call('stow') });
  const steps = [call('photo'), call('pick_object', { target: 'cup_1', speed: 0.5 }), call('stow')];
  const server = await loopbackOpenAI(steps as any);
  const llm = { provider: 'openai', model: 'loopback', base_url: server.url, api_key: KEY };
  expect(await differs({ llm, context: { system_prompt: 'Always stow.' } }, { live: true })).toBe(
    '3: the model calls move_base direction=forward distance_m=0.5 / the model calls stow',
  );
  const second = JSON.stringify(server.requests[1]);
  for (const words of ['Always stow.', 'First this', 'A cup.']) expect(second).toContain(words);
  expect([second.match(/data:image/g)!.length, server.requests.length]).toEqual([2, 3]);
});
