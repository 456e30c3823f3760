import { expect, test } from 'vitest';
import { larkProblems } from '../../src/channels/lark/index.ts';
import { ConfigError } from '../../src/index.ts';
import { ANA, deploy } from '../support/lark/deploy.ts';
import { APP } from '../support/lark/events.ts';

const APP_ENV = { LARK_APP_ID: ` ${APP.id} `, LARK_APP_SECRET: APP.secret };

test('credentials are all that a socket needs, and an empty variable counts as unset', () => {
  expect(larkProblems({ ...APP_ENV, LARK_MAX_SESSIONS: '', LARK_REGION: 'Global' }, 'ws')).toEqual([]);
  expect(larkProblems(APP_ENV, 'webhook')).toEqual([expect.stringContaining('LARK_VERIFICATION_TOKEN or')]);
});

test('every problem is listed at once, by its variable', () => {
  const wrong = {
    LARK_APP_ID: 'cli_short',
    LARK_APP_SECRET: ' ',
    LARK_REGION: 'eu',
    LARK_MAX_SESSIONS: '0',
    LARK_HTTP_RETRIES: '1.5',
    LARK_SESSION_TTL_SEC: '1e12',
    LARK_HTTP_PROXY: 'user:hunter2@127.0.0.1',
  };
  const problems = larkProblems(wrong, 'ws');
  expect(problems.map((problem) => problem.split(' ')[0]!).sort()).toEqual(Object.keys(wrong).sort());
  expect(problems.join()).not.toContain('hunter2');
});

test('a secret that Lark refuses is a set-up mistake', async () => {
  const starting = deploy({ env: { LARK_APP_SECRET: 'a-wrong-secret' } });
  await expect(starting).rejects.toThrow(ConfigError);
  await expect(starting).rejects.toThrow(/wrong app secret.*LARK_APP_SECRET/);
});

test('a Lark that is down at the start is waited for', async () => {
  const { lark, shown, channel, start } = await deploy({ env: { LARK_LANGUAGE: 'zh' } });
  await channel.close();
  lark.fault = () => ({ status: 502 });
  await start();
  lark.fault = undefined;
  await lark.say(ANA, 'hello there');
  await shown(ANA, '已结束');
});
