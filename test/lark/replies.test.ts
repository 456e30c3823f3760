import { describe, expect, test } from 'vitest';
import { ANA, BO, deploy, obeying, until } from '../support/lark/deploy.ts';
import { APP, GROUP } from '../support/lark/events.ts';
import { call, PIXEL } from '../support/rig.ts';

const TO_BOT = { group: true, mentions: [APP.bot] };
const IN_TOPIC = { ...TO_BOT, topic: 'omt_1' };
const QUOTING = { parent: 'om_quoted' };
const answering = (items: object[]) => ({ status: 200, body: { code: 0, data: { items } } });
const item = (msg_type: string, content: object) => ({ msg_type, body: { content: JSON.stringify(content) } });

/** What the model was last told by the user, once it has been asked that many times. */
async function heard(requests: any[], times = 1) {
  await until(() => requests.length >= times);
  return requests[times - 1].messages.findLast(({ role, refreshed }: any) => role === 'user' && !refreshed).content;
}

describe('case M8: a topic', () => {
  test('gets the card, the request for approval, and the answers to a command and to a click', async () => {
    const { lark, shown } = await deploy({ config: { controls: { approval: { tools: 'motion' } } } });
    await lark.say(ANA, '@_user_1 pick cup', IN_TOPIC);
    await shown(GROUP, 'Approval needed');
    await lark.say(ANA, '@_user_1 /status', IN_TOPIC);
    await shown(GROUP, 'All Tasks');
    await lark.click(BO, lark.to(GROUP)[0]!, 'Stop');
    await shown(GROUP, '/resume');
    await until(() => lark.to(GROUP).length >= 4);
    expect(lark.messages.map(({ topic }) => topic)).toEqual(Array(4).fill('omt_1'));
  });

  test('gives its first message to the model once, and not to the one who wrote it', async () => {
    const { lark, requests } = await deploy({ env: { LARK_RENDERING_MODE: 'raw' } });
    const later = { ...IN_TOPIC, parent: 'om_first' };
    const turns = [
      [BO, 'Cups go to the sink', { ...IN_TOPIC, id: 'om_first' }],
      [BO, 'thanks', later],
      [ANA, 'do that', later],
      [ANA, 'thanks', later],
    ] as const;
    const told = [];
    for (const [index, [user, text, options]] of turns.entries()) {
      await lark.say(user, `@_user_1 ${text}`, options);
      told.push(await heard(requests, index + 1));
      await until(() => lark.messages.length > index);
    }
    expect(told).toEqual([
      'Cups go to the sink',
      'thanks',
      expect.stringMatching(/^do that\n\n.*began this topic.*Cups go to the sink/),
      'thanks',
    ]);
  });

  test('whose message is recalled has its report in the chat', async () => {
    const { lark, shown, underWay, finish } = await deploy({ env: { LARK_RENDERING_MODE: 'raw' } });
    await lark.say(ANA, '@_user_1 pick slow_cup', { ...IN_TOPIC, id: 'om_order' });
    await underWay();
    lark.written.delete('om_order');
    await finish();
    expect((await shown(GROUP, 'Result:')).topic).toBeUndefined();
  });

  test('gets a report that was owed before a restart', async () => {
    const { lark, shown, channel, start, log } = await deploy({ env: { LARK_RENDERING_MODE: 'raw' } });
    lark.fault = () => ({ status: 400, body: { code: 230002, msg: 'The bot is not in the group' } });
    await lark.say(ANA, '@_user_1 hello', IN_TOPIC);
    await until(() => log.some((line) => line.startsWith('Could not send')));
    await channel.close();
    lark.fault = undefined;
    await start();
    expect((await shown(GROUP, 'Heard: hello')).topic).toBe('omt_1');
  });
});

describe('case M8: a quote', () => {
  test('is read as text, runs no command, and opens no topic', async () => {
    const { lark, shown, requests, driver } = await deploy();
    lark.write(BO, '/stop @_user_1, bring "the" cup', { group: true, mentions: [ANA], id: 'om_quoted' });
    await lark.say(ANA, '@_user_1 do this one', { ...TO_BOT, ...QUOTING });
    expect(await heard(requests)).toMatch(/^do this one\n\n.*quotes.*: "\/stop @ana, bring \\"the\\" cup"\)$/);
    expect((await shown(GROUP, 'Heard: do this one')).topic).toBeUndefined();
    expect(driver.halt).not.toHaveBeenCalled();
  });

  test('of a picture, with only a mention, shows the picture to the model', async () => {
    const { lark, requests } = await deploy();
    lark.images.set('img_1', Buffer.from(PIXEL.data, 'base64'));
    lark.write(BO, { image_key: 'img_1' }, { group: true, type: 'image', id: 'om_quoted' });
    await lark.say(ANA, '@_user_1', { ...TO_BOT, ...QUOTING });
    expect(await heard(requests)).toMatch(/no words of their own[^]*quoted_picture/);
    expect(JSON.stringify(requests[0])).toContain(PIXEL.data);
  });

  test("of the bot's card gives its words", async () => {
    const { lark, shown, requests } = await deploy();
    await lark.say(ANA, 'the blue one');
    const card = await shown(ANA, 'Heard: the blue one');
    await lark.say(ANA, 'again', { parent: card.id });
    expect(await heard(requests, 2)).toMatch(/^again\n\n.*Heard: the blue one/);
  });

  test('in an answer is read, unless it is the question', async () => {
    const decide = (request: any) =>
      (obeying(request) as any).text === 'Heard: ask' ? call('query_user', { question: 'Which?' }) : obeying(request);
    const { lark, shown } = await deploy({ decide });
    lark.write(BO, 'the tall glass', { id: 'om_quoted' });
    await lark.say(ANA, 'ask');
    await lark.say(ANA, 'the mug', { parent: (await shown(ANA, 'Type your answer')).id });
    expect((await shown(ANA, 'Result:')).text).not.toContain('quotes');
    await lark.say(BO, 'ask');
    await shown(BO, 'Type your answer');
    await lark.say(BO, 'this one', QUOTING);
    expect((await shown(BO, 'Result:')).text).toMatch(/Result:.*this one.*the tall glass/);
  });

  test.each([
    ['a missing scope', { status: 400, body: { code: 230027, msg: 'Lack of necessary permissions' } }, /cannot read/],
    ['a recalled message', answering([{ ...item('text', { text: 'Recalled' }), deleted: true }]), /cannot read/],
    ['a voice message', answering([item('audio', { file_key: 'f' })]), /cannot read/],
    [
      'a bundle with a file',
      answering([
        item('merge_forward', {}),
        item('text', { text: 'Cups' }),
        item('file', {}),
        item('text', { text: 'first' }),
      ]),
      /part of .*"Cups\\nfirst"/,
    ],
  ])('with %s is not dropped without a word', async (_, fault, note) => {
    const { lark, shown, requests } = await deploy();
    lark.fault = ({ api }) => api === 'get' && fault;
    await lark.say(ANA, 'do this one', QUOTING);
    expect(await heard(requests)).toMatch(note);
    await shown(ANA, 'could not read all');
  });

  test('that is still being fetched does not outlive a stop', async () => {
    const { lark, shown, requests } = await deploy({ env: { LARK_HTTP_TIMEOUT_SEC: '1', LARK_HTTP_RETRIES: '0' } });
    lark.fault = ({ api }) => api === 'get' && 'hang';
    await lark.say(ANA, 'pick cup', QUOTING);
    await lark.say(BO, '/stop');
    await shown(ANA, 'A stop or a cancel came after');
    expect(requests).toEqual([]);
  });
});

test('a video and an emoji in rich text are named to the model', async () => {
  const { lark, requests } = await deploy();
  const row = [
    { tag: 'text', text: 'Like this ' },
    { tag: 'media', file_key: 'f', image_key: 'cover' },
    { tag: 'emotion', emoji_type: 'OK' },
  ];
  await lark.say(ANA, { content: [row] }, { type: 'post' });
  expect(await heard(requests)).toBe('Like this [media that cannot be shown][emoji OK]');
});
