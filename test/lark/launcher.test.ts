import { cpSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { folder, ROOT } from '../cli/launch.ts';
import { ANA, BO, loopback, until } from '../support/lark/deploy.ts';

test(
  'a chat message moves the MuJoCo robot, and comes back as a card with a picture',
  { timeout: 180_000 },
  async () => {
    const { lark } = await loopback();
    const { start } = folder({ 'config.yaml': 'llm: { provider: planner }\n' });
    const thea = start(['--mode', 'simulation'], { ...lark.env, LARK_ALLOWED_OPEN_IDS: ANA });
    await lark.say(ANA, 'pick up the red cup');
    await expect
      .poll(() => lark.messages[0]?.text, { timeout: 170_000 })
      .toMatch(/^Finished, not verified[^]*✅ pick_object.*\n.*success[^]*\nUnverified: \d motions/);
    const [view] = lark.messages[0]!.all('img');
    expect((await sharp(lark.images.get(view.img_key)).stats()).entropy).toBeGreaterThan(1);
    thea.child.kill('SIGTERM');
    await thea.ended;
  },
);

test('the example connects once for all sessions, and after a kill its user is told and nothing runs again', async () => {
  const { lark, shown } = await loopback();
  const { dir, start, write, read } = folder();
  cpSync(join(ROOT, 'examples/lark-factory'), dir, { recursive: true });
  const launch = () =>
    start(['--mode', 'robot', '--harness-factory', 'factory.ts'], {
      ...lark.env,
      LARK_ALLOWED_OPEN_IDS: '*',
      LARK_MAX_SESSIONS: '1',
    });

  const first = launch();
  for (const user of [ANA, BO]) {
    await lark.say(user, 'pick up the red cup');
    expect((await shown(user, 'last step of the script')).text).toContain('success · The gripper holds cup_1.');
  }
  first.child.kill('SIGTERM');
  expect((await first.ended).stderr.match(/arm: \w+/g)).toEqual(['arm: connected', 'arm: halted', 'arm: disconnected']);

  write('arm.ts', read('arm.ts').replace('wait(1000,', "wait((console.error('arm: picking'), 600_000),"));
  const second = launch();
  await second.until('Connected to Lark');
  await lark.say(ANA, 'once more', { id: 'om_cut' });
  await second.until('arm: picking');
  await until(() => lark.to(ANA).length === 2);
  second.child.kill('SIGKILL');
  await second.ended;

  const third = launch();
  await shown(ANA, 'restarted before this Task ended: "once more"');
  await lark.say(ANA, 'once more', { id: 'om_cut' });
  await lark.say(ANA, '/status');
  await shown(ANA, 'Your Task: none');
  third.child.kill('SIGTERM');
  expect((await third.ended).stderr.match(/arm: \w+/g)).toEqual(['arm: connected', 'arm: halted', 'arm: disconnected']);
});
