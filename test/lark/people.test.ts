import { expect, test } from 'vitest';
import { ANA, BO, deploy, obeying } from '../support/lark/deploy.ts';
import { APP, GROUP } from '../support/lark/events.ts';
import { call, PIXEL } from '../support/rig.ts';

const REFS = ['cup_1', 'cup_2'];
const sceneGraph = {
  snapshot: () => ({
    objects: REFS.map((ref) => ({ ref, label: 'cup', position: [0, 0, 0], confidence: 1, age_sec: 0 })),
  }),
  image: () => PIXEL,
};
const asking = {
  parts: { sceneGraph },
  decide(request: any) {
    const response = obeying(request) as any;
    return response.text === 'Heard: ask'
      ? call('query_user', { question: 'Which cup?', candidate_refs: REFS })
      : response;
  },
};
const approving = { config: { controls: { approval: { tools: 'motion' } } } };

test('nobody is authorized by default: a stranger reaches no model, and the log shows the id to add', async () => {
  const { lark, shown, requests, opened, driver, log } = await deploy({ env: { LARK_ALLOWED_OPEN_IDS: '' } });
  await lark.say(ANA, 'pick cup');
  await lark.say(ANA, '/stop');
  await shown(ANA, `add ${ANA} to LARK_ALLOWED_OPEN_IDS`);
  expect(log.filter((line) => line.includes(`add ${ANA} to LARK_ALLOWED_OPEN_IDS`))).toHaveLength(1);
  expect([requests, driver.halt.mock.calls, opened.map(({ user }) => user)]).toEqual([[], [], ['thea']]);
});

test("a stranger's click does nothing", async () => {
  const { lark, shown, driver } = await deploy();
  await lark.say(ANA, 'pick slow_cup');
  expect(await lark.click('ou_eve', await shown(ANA, '⏳'), 'Stop')).toMatchObject({ type: 'error' });
  expect(driver.halt).not.toHaveBeenCalled();
});

test("one user never sees another's history, and /reset forgets only one's own", async () => {
  const { lark, shown, requests } = await deploy({ env: { LARK_ALLOWED_OPEN_IDS: '*' } });
  for (const [user, text] of [
    [ANA, 'apples'],
    [BO, 'bricks'],
    [ANA, '/reset'],
    [ANA, 'anchors'],
    [BO, 'bolts'],
  ] as const) {
    await lark.say(user, text);
    await shown(user, text === '/reset' ? 'history is cleared' : `Heard: ${text}`);
  }
  const words = requests.map(({ messages }) => new Set(JSON.stringify(messages).match(/apples|bricks|anchors|bolts/g)));
  expect(words.map((set) => [...set].join())).toEqual(['apples', 'bricks', 'anchors', 'bricks,bolts']);
});

test('a Task in a group knows nothing of direct messages, and each history goes on where it was', async () => {
  const { lark, shown, requests } = await deploy();
  for (const [text, group] of [
    ['apples', false],
    ['bricks', true],
    ['anchors', false],
    ['bolts', true],
  ] as const) {
    await lark.say(ANA, group ? `@_user_1 ${text}` : text, group ? { group, mentions: [APP.bot] } : {});
    await shown(group ? GROUP : ANA, `Heard: ${text}`);
  }
  const words = requests.map(({ messages }) => new Set(JSON.stringify(messages).match(/apples|bricks|anchors|bolts/g)));
  expect(words.map((set) => [...set].join())).toEqual(['apples', 'bricks', 'apples,anchors', 'bricks,bolts']);
});

test('a question shows candidates with pictures; only the asker answers it, and /status is no answer', async () => {
  const { lark, shown } = await deploy(asking);
  await lark.say(ANA, '@_user_1 ask', { group: true, mentions: [APP.bot] });
  const question = await shown(GROUP, '2. cup_2');
  const cells = question.all('column').map(({ elements }) => elements.map(({ tag }: any) => tag).join());
  expect(cells).toEqual(['img,button', 'img,button']);
  const first = question.button('cup_1');
  expect((await lark.click(BO, question, 'cup_1')).content).toContain("someone else's");
  await lark.say(BO, '@_user_1 1', { group: true, mentions: [APP.bot] });
  await lark.say(ANA, '/status');
  await shown(ANA, 'waiting for your answer');
  await lark.click(ANA, question, 'cup_2');
  await shown(GROUP, '"answer":"cup_2"');
  expect((await shown(GROUP, 'Your answer: cup_2')).all('button')).toEqual([]);
  expect((await lark.click(ANA, question, first)).content).toContain('out of date');
});

test.each([
  ['２', 'cup_2', 'auto'],
  ['the left one', 'the left one', 'raw'],
])('the typed answer %s reaches the model as %s (%s)', async (typed, answer, LARK_RENDERING_MODE) => {
  const { lark, shown } = await deploy({ ...asking, env: { LARK_RENDERING_MODE } });
  await lark.say(ANA, 'ask');
  await shown(ANA, '2. cup_2');
  await lark.say(ANA, typed);
  await shown(ANA, `"answer":"${answer}"`);
});

test('an unanswered question ends the Task', async () => {
  const { lark, shown } = await deploy({ ...asking, env: { LARK_QUERY_USER_TIMEOUT_SEC: '0.3' } });
  await lark.say(ANA, 'ask');
  await shown(ANA, 'not answered in time');
  await shown(ANA, 'Closed without an answer');
});

test('only its own user approves a motion', async () => {
  const { lark, shown, picked } = await deploy(approving);
  await lark.say(ANA, 'pick cup');
  const request = await shown(ANA, '"target": "cup"');
  await lark.click(BO, request, 'Approve');
  await lark.say(BO, '/approve');
  await shown(BO, 'Nothing that you have been shown');
  expect(picked()).toEqual([]);
  await lark.click(ANA, request, 'Approve');
  await shown(ANA, 'Result:');
  expect(picked()).toEqual(['cup']);
});

test('/deny and /approve work typed, but not for a request that was made after they were typed', async () => {
  const { lark, shown, picked } = await deploy(approving);
  await lark.say(ANA, 'pick knife');
  const first = await shown(ANA, '"target": "knife"');
  await lark.say(ANA, '/deny');
  await shown(ANA, 'Result:');
  await lark.say(ANA, 'pick cup');
  await shown(ANA, '"target": "cup"');
  await lark.say(ANA, '/approve', { at: first.at });
  await shown(ANA, 'Nothing that you have been shown');
  expect(picked()).toEqual([]);
  await lark.say(ANA, '/approve');
  await shown(ANA, '✅ pick_object');
  expect(picked()).toEqual(['cup']);
});
