/** Rules as the commands have them, against a robot in another process than Thea's. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { expect, onTestFinished, test } from 'vitest';
import { folder } from '../cli/launch.ts';
import { textOf, usePages } from '../inspector/browser.ts';
import { deployed, serve, tokenOf, until } from '../server/served.ts';

const openPage = usePages();
const SAYS = 'Never pour after driving.';
const rule = (moved: object) => ({
  controls: {
    rules: { spill: { says: SAYS, initial: 'still', states: { still: { on: { 'drive.success': 'moved' } }, moved } } },
  },
});
const SPILL = rule({ forbid: ['pour'], on: { 'robot.recovered': 'still' } });

test('a kill in mid-motion leaves a doubt that binds `thea call` and MCP, until a person ends it', async () => {
  const site = await deployed(SPILL);
  const driving = site.start(['call', 'drive']);
  await until(() => site.robot.speed > 0);
  driving.child.kill('SIGKILL');
  await driving.ended;
  const refused = await site.run(['call', 'pour']);
  expect([refused.code, refused.stdout + refused.stderr]).toEqual([
    expect.toSatisfy((code) => code > 0),
    expect.stringContaining(SAYS),
  ]);

  const { url } = await serve(site);
  const page = await openPage(`${url.origin}/#token=${tokenOf('ada')}`);
  const active = () => page.locator('.rules [aria-current=true] b').allTextContents();
  await textOf(page, '.rules').toContain(SAYS);
  const client = new Client({ name: 'test', version: '1' });
  const headers = { authorization: `Bearer ${tokenOf('bot')}` };
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit: { headers } }));
  onTestFinished(() => client.close());
  const pour = () => client.callTool({ name: 'pour', arguments: {} });
  expect(JSON.stringify(await pour())).toContain('rule_violation');
  await client.callTool({ name: 'thea_finish', arguments: {} });
  expect(site.robot.times('drive')).toHaveLength(1);
  await expect.poll(active).toEqual(['still', 'moved']);

  expect((await site.run(['rules'])).stdout).toContain('State: moved or still');
  expect((await site.run(['rules', 'spill=stil'])).code).toBe(2);
  expect((await site.run(['rules', 'spill=still'])).stdout).toContain('Forbids: nothing');
  await expect.poll(active).toEqual(['still']);
  expect((await site.run(['call', 'pour'])).code).toBe(0);
});

test('the check passes a sound rule, fails a dead end, and sends the robot nothing', async () => {
  const sound = await deployed(SPILL);
  const check = ['model-check', '--config', 'config.yaml'];
  expect(await sound.run(check)).toMatchObject({ code: 0, stdout: expect.stringContaining(`holds spill: ${SAYS}`) });
  const stuck = await deployed(rule({ forbid: ['pour'] }));
  expect(await stuck.run(check)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/DEAD END pour\s+1\. drive succeeds/),
  });
  const { controls } = rule({ forbid: ['pour'], on: { 'slip.success': 'still' } });
  const barred = await deployed({ controls: { ...controls, tools: { allow: ['drive', 'pour'] } } });
  expect((await barred.run(check)).stdout).toContain('DEAD END pour');
  expect(await (await deployed()).run(check)).toMatchObject({ code: 2, stderr: expect.stringContaining('no rules') });
  expect([...sound.robot.times('drive'), ...sound.robot.times('halt')]).toEqual([]);
  expect(readdirSync(join(sound.dir), { recursive: true }).join()).not.toContain('journal');
});

test("the world's rule and that of `thea init` each hold", async () => {
  const site = folder();
  expect((await site.run(['model-check', '--mode', 'simulation'])).stdout).toContain('holds free_hand');
  await site.run(['init', '.']);
  expect(await site.run(['model-check', '--config', 'config.yaml'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('holds no_knives'),
  });
});
