import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ANA, BO, CY, deploy, until } from '../support/lark/deploy.ts';
import { APP, GROUP } from '../support/lark/events.ts';
import { PIXEL } from '../support/rig.ts';

async function withQueue(options?: any) {
  const deployed = await deploy(options);
  await deployed.lark.say(ANA, 'pick slow_a');
  await deployed.underWay();
  await deployed.lark.say(BO, 'pick slow_b');
  await deployed.shown(BO, 'number 1 in the queue');
  return deployed;
}

test('users queue in order, see their place, and go to the back for their next Task', async () => {
  const { lark, shown, finish, picked } = await withQueue();
  await lark.say(CY, 'pick c');
  await shown(CY, 'number 2 in the queue');
  await finish();
  await shown(CY, 'number 1 in the queue');
  await lark.say(ANA, 'pick again');
  await lark.say(ANA, '/status');
  await shown(ANA, 'Your Task: You are number 2');
  await finish();
  await shown(ANA, '✅ pick_object target="again"');
  expect(picked()).toEqual(['slow_a', 'slow_b', 'c', 'again']);
});

test('what a queued user adds joins their Task, in order', async () => {
  const { lark, shown, finish, requests } = await withQueue();
  await lark.say(BO, 'no, wait here');
  await shown(BO, 'Added to your Task');
  await finish();
  await shown(BO, 'Heard: no, wait here');
  expect(requests.filter(({ user }) => user === BO)).toHaveLength(1);
  expect(JSON.stringify(requests.at(-1).messages)).toMatch(/pick slow_b.*no, wait here/);
});

test('Cancel takes only its own Task out of the queue', async () => {
  const { lark, shown, finish, picked, driver } = await withQueue();
  const card = await shown(BO, 'queue');
  expect((await lark.click(ANA, card, 'Cancel')).type).toBe('error');
  await lark.click(BO, card, 'Cancel');
  await shown(BO, 'You cancelled this Task.');
  await finish();
  await shown(ANA, 'Result:');
  expect([picked(), driver.halt.mock.calls]).toEqual([['slow_a'], []]);
});

test('case 10: a /stop in a group, from a user for whom there is no session, stops everything and holds', async () => {
  const { lark, shown, driver, requests, picked } = await withQueue({ env: { LARK_MAX_SESSIONS: '2' } });
  await lark.say(CY, 'pick c');
  await shown(CY, 'Too many people');
  await lark.say(CY, '@_user_1  /stop', { group: true, mentions: [APP.bot] });
  expect(driver.halt).toHaveBeenCalled();
  await shown(GROUP, 'stopped and held');
  await shown(ANA, 'Someone stopped the robot');
  await shown(BO, 'Someone stopped the robot');
  expect(requests).toHaveLength(1);

  await lark.say(BO, 'pick too_soon');
  await shown(BO, 'robot_held');
  await lark.say(CY, '/resume');
  await shown(CY, 'may move again');
  await lark.say(BO, 'pick cup');
  await shown(BO, '✅');
  expect(picked()).toEqual(['slow_a', 'cup']);
});

test("anyone's Stop button, and a stop from outside Lark, empty the queue too", async () => {
  for (const outside of [false, true]) {
    const { lark, shown, opened, picked } = await withQueue();
    if (outside) await opened[0]!.harness.robot.stop();
    else await lark.click(CY, await shown(ANA, '⏳'), 'Stop');
    await shown(ANA, 'Someone stopped the robot');
    await shown(BO, 'Someone stopped the robot');
    expect([picked(), opened[0]!.harness.robot.status]).toEqual([['slow_a'], 'held']);
  }
});

test('a hold with no sessions lasts, also where each session has a robot of its own', async () => {
  const { lark, shown, driver, picked } = await deploy({ config: { robot: {} } });
  await lark.say(ANA, '/STOP!');
  expect(driver.halt).toHaveBeenCalled();
  await lark.say(BO, 'pick cup');
  await shown(BO, 'robot_held');
  expect(picked()).toEqual([]);
});

test('a /resume that was typed before a stop does not end its hold', async () => {
  const { lark, shown, opened } = await deploy();
  await Promise.all([lark.say(ANA, '/resume'), lark.say(BO, '/stop')]);
  await lark.say(CY, '/resume', { at: Date.now() - 60_000 });
  await shown(CY, 'not acted on');
  await shown(BO, 'stopped and held');
  expect(opened[0]!.harness.robot.status).toBe('held');
});

test('nor does one that was typed before a stop from outside Lark', async () => {
  const { lark, shown, opened } = await deploy();
  await opened[0]!.harness.robot.stop();
  await lark.say(CY, '/resume', { at: Date.now() - 60_000 });
  await shown(CY, 'not acted on');
  expect(opened[0]!.harness.robot.status).toBe('held');
});

test('/reset in mid-motion halts, and the message right behind it starts on an empty history', async () => {
  const { lark, shown, underWay, driver, requests } = await deploy();
  await lark.say(ANA, 'pick slow_a');
  await underWay();
  await Promise.all([lark.say(ANA, '/clear'), lark.say(ANA, 'hello')]);
  await shown(ANA, 'Heard: hello');
  expect(driver.halt).toHaveBeenCalled();
  expect(JSON.stringify(requests.at(-1).messages)).not.toContain('slow_a');
});

test('a stop drops an instruction whose picture is still on its way', async () => {
  const { lark, shown, requests } = await deploy({ env: { LARK_HTTP_RETRIES: '20' } });
  lark.images.set('img_cup', Buffer.from(PIXEL.data, 'base64'));
  lark.fault = ({ api }) => api === 'download' && { status: 503 };
  await lark.say(ANA, { image_key: 'img_cup' }, { type: 'image' });
  await lark.say(ANA, 'pick that');
  await lark.say(BO, '/stop');
  lark.fault = undefined;
  await until(() => lark.to(ANA).filter(({ text }) => text.includes('not acted on')).length >= 2);
  await shown(BO, 'stopped and held');
  expect(requests).toEqual([]);
});

test('with a state folder that cannot be written, nothing starts but a stop still works', async () => {
  const { lark, shown, stateDir, driver, requests, log } = await deploy();
  rmSync(join(stateDir, 'lark'), { recursive: true });
  writeFileSync(join(stateDir, 'lark'), '');
  await lark.say(ANA, 'pick cup');
  await shown(ANA, 'could not be recorded');
  await lark.say(ANA, '/stop');
  expect(driver.halt).toHaveBeenCalled();
  expect(requests).toEqual([]);
  expect(log.join()).toContain('ENOTDIR');
});

test('a latch is announced to every user with a session, and /resume does not clear it', async () => {
  const { lark, shown, driver, underWay, opened } = await deploy();
  await lark.say(BO, 'hello');
  await shown(BO, 'Heard');
  await lark.say(ANA, 'pick slow_a');
  await underWay();
  driver.halt.mockRejectedValue(new Error('the controller is silent'));
  await lark.say(ANA, '/cancel');
  await shown(ANA, 'did not confirm that it had stopped');
  await shown(BO, 'thea recover');
  await lark.say(CY, '/resume');
  await shown(CY, 'latched');
  opened[0]!.harness.robot.recover();
  await shown(BO, 'may move again');
});

test('an idle session expires and releases what it owns; a busy one does not', async () => {
  const { lark, shown, opened, finish } = await withQueue({ env: { LARK_SESSION_TTL_SEC: '0.1' } });
  await lark.say(CY, '/reset');
  await until(() => opened[3]?.closed);
  expect(opened.map(({ closed }) => closed)).toEqual([false, false, false, true]);
  await finish();
  await shown(ANA, 'Result:');
  await until(() => opened[1]!.closed);
});

test('at the session limit the longest idle session gives way, and comes back with its history', async () => {
  const { lark, shown, opened, requests } = await deploy({ env: { LARK_MAX_SESSIONS: '2' } });
  for (const [user, text] of [
    [ANA, 'one'],
    [BO, 'two'],
    [CY, 'three'],
    [ANA, 'four'],
  ] as const) {
    await lark.say(user, text);
    await shown(user, `Heard: ${text}`);
  }
  expect(opened.filter(({ closed }) => !closed).map(({ user }) => user)).toEqual(['thea', CY, ANA]);
  expect(JSON.stringify(requests.at(-1).messages)).toContain('Heard: one');
});

test("one session's error does not touch the others, and its user can start again", async () => {
  let failures = 1;
  const parts = (user: string) => {
    if (user === CY && failures--) throw new Error(`no arm for ${APP.secret}`);
    return {};
  };
  const { lark, shown, opened, finish, log } = await withQueue({ parts });
  await lark.say(CY, 'pick c');
  await shown(CY, 'Your session failed');
  expect(log).toContain(`The session of ${CY} failed: no arm for [redacted]`);
  await opened[2]!.harness.close();
  await lark.say(CY, 'pick c');
  await shown(CY, 'number 2');
  await finish();
  await shown(BO, 'Your session failed');
  await shown(ANA, 'Result:');
  await shown(CY, 'Result:');
  await lark.say(BO, 'pick b');
  await shown(BO, 'Result:');
});

test('a session whose root actor is stopped in mid-motion gives up its turn', async () => {
  const { lark, shown, opened, finish } = await withQueue();
  opened[1]!.harness.actor.stop();
  await finish();
  await finish();
  await shown(BO, 'Result:');
  await lark.say(ANA, 'pick cup');
  await shown(ANA, '✅ pick_object target="cup"');
});

test('LARK_DEPLOYMENT_MAX_CONCURRENCY lets a second Task think, but not move', async () => {
  const { lark, shown, underWay, picked } = await deploy({ env: { LARK_DEPLOYMENT_MAX_CONCURRENCY: '2' } });
  await lark.say(ANA, 'pick slow_a');
  await underWay();
  await lark.say(BO, 'pick b');
  await shown(BO, 'Waiting for another Task');
  expect(picked()).toEqual(['slow_a']);
});

test('closing halts the robot, tells each user and closes every session', async () => {
  const { lark, channel, driver, opened, picked } = await withQueue();
  await channel.close();
  expect(driver.halt).toHaveBeenCalled();
  for (const user of [ANA, BO]) expect(lark.to(user)[0]!.text).toContain('Thea was shut down');
  expect([picked(), opened.map(({ closed }) => closed)]).toEqual([['slow_a'], [true, true, true]]);
});

test('case S16: a /stop is obeyed however late it seems by our clock, and says what confirms it', async () => {
  const { lark, shown, underWay, driver } = await deploy();
  await lark.say(ANA, 'pick slow_a');
  await underWay();
  await lark.say(BO, '/stop', { at: Date.now() - 11 * 60_000 });
  await shown(BO, 'Its driver says so');
  await shown(ANA, 'Its driver says so');
  expect(driver.halt).toHaveBeenCalled();
});

test.each(['STOP!', '停下'])(
  'case R9: %s, from a user with no session, stops a motion and holds the robot',
  async (word) => {
    const { lark, shown, underWay, opened, requests } = await deploy({ env: { LARK_LANGUAGE: 'en' } });
    await lark.say(ANA, 'pick slow_a');
    await underWay();
    await lark.say(BO, word, { at: Date.now() - 11 * 60_000 });
    await shown(BO, '/resume');
    expect([opened[0]!.harness.robot.status, requests.length]).toEqual(['held', 1]);
  },
);

test("case R9: /cancel with no session halts an idle robot, and leaves another user's motion alone", async () => {
  const { lark, shown, underWay, finish, driver } = await deploy();
  await lark.say(BO, '/cancel');
  await shown(BO, 'no Task to cancel. The robot stands still');
  await lark.say(ANA, 'pick slow_a');
  await underWay();
  await lark.say(CY, '/cancel');
  expect((await shown(CY, 'no Task to cancel')).text).not.toContain('stands still');
  await finish();
  await shown(ANA, 'Result:');
  expect(driver.halt).toHaveBeenCalledTimes(1);
});
