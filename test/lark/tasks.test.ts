import fc from 'fast-check';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { fit, inertMarkdown, inertText } from '../../src/channels/lark/inert.ts';
import { ANA, deploy } from '../support/lark/deploy.ts';
import { APP, GROUP } from '../support/lark/events.ts';
import { call, deferred, judging, PIXEL, scripted } from '../support/rig.ts';

const PNG = Buffer.from(PIXEL.data, 'base64');
const playing = (...responses: any[]) => {
  const model = scripted(...responses);
  return (request: any) => model.call(request, {});
};
const picturesIn = (request: any) => request.messages.flatMap((message: any) => message.images ?? []);

test('one card follows a Task: its step, verdict, camera view, buttons and report', async () => {
  const { lark, shown, finish, requests } = await deploy();
  await lark.say(ANA, 'pick slow_cup');
  const card = await shown(ANA, '⏳ pick_object target="slow_cup"');
  expect(card.button('Stop')).toBeDefined();
  await finish();
  expect(await shown(ANA, 'Result:')).toBe(card);
  expect(card.text).toMatch(/^Finished, not verified\n[^]*✅ pick_object target="slow_cup"\nsuccess · seen/);
  expect(card.all('img').map(({ img_key }) => lark.images.get(img_key))).toEqual([PNG]);
  expect(card.all('button')).toEqual([]);
  expect(lark.messages).toEqual([card]);
  expect(requests[0].tools.map(({ name }: any) => name)).toEqual([
    'pick_object',
    'run_steps',
    'query_user',
    'notify_user',
  ]);
});

test('a report after a failed verdict does not look like a success', async () => {
  const { lark, shown } = await deploy({ parts: { evaluator: judging('failure') } });
  await lark.say(ANA, 'pick cup');
  expect((await shown(ANA, 'Result:')).text).toMatch(
    /^Finished, but not achieved[^]*❌[^]*It slipped[^]*\nNot achieved: 1 motion/,
  );
});

test('a user who writes Chinese is answered in Chinese, commands included', async () => {
  const { lark, shown } = await deploy();
  await lark.say(ANA, '把杯子拿来');
  await shown(ANA, '未验证：没有执行任何动作');
  await lark.say(ANA, '／status');
  await shown(ANA, '机器人：没有动作在执行');
});

test('raw mode sends text only', async () => {
  const { lark, shown } = await deploy({ env: { LARK_RENDERING_MODE: 'raw' } });
  await lark.say(ANA, 'pick cup');
  await shown(ANA, 'Result:');
  expect(lark.messages.map(({ type }) => type)).toEqual(['text']);
});

test('a message during a Task joins it', async () => {
  const { lark, shown, underWay, finish, picked } = await deploy();
  await lark.say(ANA, 'pick slow_cup');
  await underWay();
  await lark.say(ANA, 'pick plate');
  await finish();
  await shown(ANA, 'Result:');
  expect(picked()).toEqual(['slow_cup', 'plate']);
  expect(lark.messages).toHaveLength(1);
});

test('a message that comes while a cancelled Task is halting starts the next Task', async () => {
  const { lark, shown, underWay, driver, picked } = await deploy();
  const halts: (() => void)[] = [];
  await lark.say(ANA, 'pick slow_cup');
  await underWay();
  driver.halt.mockImplementation(() => new Promise((resolve) => halts.push(resolve)));
  await lark.say(ANA, '/cancel');
  await lark.say(ANA, 'pick plate');
  await shown(ANA, 'Starting');
  for (const confirm of halts) confirm();
  await shown(ANA, 'You cancelled this Task.');
  await shown(ANA, 'Result:');
  expect(picked()).toEqual(['slow_cup', 'plate']);
});

test('case 9: the model gets the words and the picture of a post', async () => {
  const { lark, shown, requests } = await deploy();
  lark.images.set('img_cup', PNG);
  const content = [[{ tag: 'text', text: 'fetch this cup' }], [{ tag: 'img', image_key: 'img_cup' }]];
  await lark.say(ANA, { title: '', content }, { type: 'post' });
  await shown(ANA, 'Heard: fetch this cup');
  expect(picturesIn(requests[0])).toMatchObject([{ mime_type: 'image/png', data: PIXEL.data }]);
});

test('a picture sent alone is shown again with the words that follow it, and then no more', async () => {
  const { lark, shown, requests } = await deploy();
  lark.images.set('img_cup', PNG);
  await lark.say(ANA, { image_key: 'img_cup' }, { type: 'image' });
  await shown(ANA, 'Heard: The user sent this picture');
  await lark.say(ANA, 'fetch it');
  await shown(ANA, 'Heard: fetch it');
  await lark.say(ANA, 'thank you');
  await shown(ANA, 'Heard: thank you');
  expect(requests.map((request) => picturesIn(request).length)).toEqual([1, 1, 0]);
});

test('a message that cannot be read whole is refused with the reason, and reaches no model', async () => {
  const { lark, shown, requests } = await deploy({ env: { LARK_IMAGE_MAX_BYTES: '1000' } });
  lark.images.set('img_large', Buffer.alloc(1001)).set('img_broken', Buffer.from('not a picture'));
  await lark.say(ANA, { image_key: 'img_large' }, { type: 'image' });
  await shown(ANA, 'larger than 1000 bytes');
  await lark.say(ANA, { image_key: 'img_broken' }, { type: 'image' });
  await shown(ANA, 'could not be fetched or read');
  await lark.say(ANA, { file_key: 'file_1' }, { type: 'audio' });
  await shown(ANA, 'of type audio');
  await lark.say(ANA, '长'.repeat(20_001));
  await shown(ANA, '20000');
  expect(requests).toEqual([]);
});

test('a camera view above the limit is shrunk', async () => {
  const noise = { type: 'gaussian', mean: 128, sigma: 8 } as const;
  const big = await sharp({ create: { width: 400, height: 300, channels: 3, background: 'grey', noise } })
    .png()
    .toBuffer();
  const observationProvider = { observe: () => ({ visuals: [{ ...PIXEL, data: big.toString('base64') }] }) };
  const { lark, shown } = await deploy({ env: { LARK_IMAGE_MAX_BYTES: '100000' }, parts: { observationProvider } });
  await lark.say(ANA, 'look');
  const [view] = (await shown(ANA, 'Heard')).all('img');
  expect(big.length).toBeGreaterThan(100_000);
  expect(lark.images.get(view.img_key)!.length).toBeLessThan(100_000);
});

test('in a group, only a message that mentions the bot is heard', async () => {
  const { lark, shown, requests } = await deploy();
  await lark.say(ANA, 'pick cup', { group: true });
  await lark.say(ANA, '@_user_1 pick cup', { group: true, mentions: ['ou_bo'] });
  await lark.say(ANA, '@_user_1 wave to @_user_2', { group: true, mentions: [APP.bot, 'ou_bo'] });
  await shown(GROUP, 'Heard: wave to @bo');
  expect(requests).toHaveLength(1);
});

test('case 11: a card with six tables is refused, so the answer comes as text and the card ends', async () => {
  const answer = Array.from({ length: 6 }, (_, n) => `| joint | angle |\n|---|---|\n| ${n} | 100 |`).join('\n\n');
  const report = deferred<object>();
  const { lark, shown } = await deploy({ decide: () => report.promise });
  await lark.say(ANA, 'list the joints');
  await shown(ANA, 'Working');
  report.resolve({ text: answer });
  const card = await shown(ANA, 'The report is sent as a message.');
  expect(card.text).toMatch(/^Finished/);
  expect(card.all('button')).toEqual([]);
  expect(lark.messages.filter(({ type }) => type === 'text').map(({ text }) => text)).toEqual([
    `${answer}\n— Unverified: no motion ran, no goal to verify.`,
  ]);
  expect([...new Set(lark.violations.splice(0))]).toEqual([expect.stringMatching(/^230099 .*table number/)]);
});

test('a long Task with long texts stays within the limits, and its report arrives whole', async () => {
  const long = '"😀\u0001\\'.repeat(9000);
  const steps = Array.from({ length: 15 }, () => ({ text: long, ...call('pick_object', { target: long }) }));
  const failure = { status: 'failure', evidence: [long], failure_reason: long };
  const { lark, shown } = await deploy({
    config: { context: { compaction: { enabled: false } } },
    decide: playing(...steps, { text: long }),
    parts: { evaluator: { evaluate: () => failure } },
  });
  await lark.say(ANA, long.slice(0, 19_000));
  expect((await shown(ANA, 'The report is sent as a message.')).text).toContain('18 earlier steps');
  const parts = lark.messages.filter(({ type }) => type === 'text').map(({ text }) => text);
  expect(parts.join('').includes(`${long}\n— Not achieved`)).toBe(true);
});

test("a model's mentions, links and images stay text, in a card and in a notification", async () => {
  const markup = '<at id=all></at> <at user_id="all"></at> [x](http://127.0.0.1/) ![y](img_v3_1) 100 mm';
  const decide = playing(call('notify_user', { message: markup, notification_type: 'warning' }), { text: markup });
  const { lark, shown } = await deploy({ decide });
  await lark.say(ANA, 'go');
  const [report] = (await shown(ANA, 'Finished')).all('markdown');
  const notice = await shown(ANA, '⚠️');
  for (const sent of [report.content, notice.text]) expect(sent).not.toMatch(/<\/?at|\]\(/);
  expect(notice.text.replaceAll('\u200b', '')).toBe(`⚠️ ${markup}`);
});

test('escaping loses no character and leaves no markup, whatever the text', () => {
  const unit = fc.constantFrom('<', 'at', ' ', '/', '>', '[', ']', '(', ':', '&', '#60', ';', '*', '2', '😀', '\n');
  const check = (text: string) => {
    expect(inertMarkdown(text).replace(/&#(\d+);/g, (_, code) => String.fromCharCode(Number(code)))).toBe(text);
    expect(inertText(text).replaceAll('\u200b', '')).toBe(text);
    expect(inertMarkdown(text) + '.' + inertText(text)).not.toMatch(/<\s*\/?at|\]\(/);
    expect(fit(text, 5)).toMatch(/^\P{Cs}{0,5}$/u);
  };
  fc.assert(fc.property(fc.string({ unit, maxLength: 20 }), check), { seed: 7, numRuns: 2000 });
});

test('/help, /menu and an unknown command are answered with no model call; /<tool> asks the model', async () => {
  const { lark, shown, requests, picked } = await deploy();
  await lark.say(ANA, '/help');
  await shown(ANA, 'Tools: pick_object, run_steps, query_user, notify_user');
  await lark.say(ANA, '/help pick_object');
  await shown(ANA, 'target=string');
  await lark.say(ANA, '/stp');
  await shown(ANA, 'Did you mean /stop?');
  await lark.say(ANA, '/menu');
  await lark.click(ANA, await shown(ANA, 'Menu'), 'Status');
  await shown(ANA, 'Robot: no motion is running');
  expect(requests).toEqual([]);
  await lark.say(ANA, '/pick_object target=cup_1');
  await shown(ANA, 'Heard: Call the Tool pick_object with target=cup_1');
  expect(picked()).toEqual([]);
});

test('/skill lists the Skills, and names one for this instruction or the next', async () => {
  const skills = [{ name: 'tidy', description: 'Clear the table.', instructions: 'Cups first.' }];
  const { lark, shown } = await deploy({ parts: { skills } });
  await lark.say(ANA, '/skill');
  await shown(ANA, 'tidy: Clear the table.');
  await lark.say(ANA, '/skill tidy the desk');
  await shown(ANA, 'Heard: the desk\n\nUse the Skill "tidy"');
  await lark.say(ANA, '/skill tidy');
  await lark.say(ANA, 'the shelf');
  await shown(ANA, 'Heard: the shelf\n\nUse the Skill "tidy"');
  await lark.say(ANA, 'the floor');
  expect((await shown(ANA, 'Heard: the floor')).text).not.toContain('Skill');
});
