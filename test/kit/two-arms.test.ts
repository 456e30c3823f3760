import { expect, test } from 'vitest';
import { folder } from '../cli/launch.ts';
import { odd } from '../mcp/servers.ts';
import { call, judging } from '../support/rig.ts';
import { arm, open } from './arm.ts';

function pair(more: object = {}) {
  const [left, right] = [arm('left', { prefix: 'left_', ...more }), arm('right', { prefix: 'right_', ...more })];
  return { left, right, config: { servers: [left.entry, right.entry] } };
}

test('two copies of one adapter are two arms, each with its own Tools, judge and cameras', async () => {
  const { left, right, config } = pair({ halt: 'halt', hide: ['grind'] });
  const evaluator = judging();
  const { harness, of, results } = await open(
    config,
    [
      call('left_pick', { target: 'soap' }),
      call('right_pick', { target: 'cup_1' }),
      call('right_tidy'),
      call('left_move_base', { direction: 'forward', distance_m: 2 }),
    ],
    { evaluator },
  );
  const pictures: string[] = [];
  harness.onDetail((detail) => {
    if (detail.type === 'sensed') pictures.push(...detail.observation!.visuals!.map(({ name }) => name));
  });
  await harness.run('Work.');
  await harness.close();

  expect(harness.tools.map(({ name }) => name)).not.toContain('left_grind');
  expect(harness.warnings).toEqual([expect.stringContaining('only those of MCP server "left" feed')]);
  expect(results().map(({ success }) => success)).toEqual([false, true, true, true]);
  expect(left.noted('judging').map(({ tool }) => tool)).toEqual(['pick']);
  expect(right.noted('verdict')).toMatchObject([{ tool: 'pick', arguments: { target: 'body-7' } }, { tool: 'tidy' }]);
  expect(of('observation').at(-1).summary).toBe('left: It holds None.\nright: It holds body-7.');
  expect(pictures.slice(0, 2)).toEqual(['left_wrist', 'right_wrist']);
  expect(evaluator.requests[0].observation.summary).toBe('right: It holds body-7.');
  expect(left.noted('base')[0].distance_m).toBeCloseTo(0.25);
});

test('without a prefix, the error says to give one', async () => {
  const servers = [arm('a', { halt: 'halt' }).entry, arm('b', { halt: 'halt' }).entry];
  await expect(open({ servers })).rejects.toThrow('give a server a `prefix`');
});

test('they are driver enough for robot mode, and a stop reaches both, with or without a running Thea', async () => {
  const { left, right, config } = pair();
  const maps = { ...odd(), prefix: 'maps_', read_only: true };
  const site = folder({ 'config.yaml': JSON.stringify({ servers: [...config.servers, maps] }) });
  const calling = site.start(['call', 'left_sweep', '--mode', 'robot']);
  await left.until('step');
  expect(await site.run(['stop'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Its sensors confirm it'),
  });
  expect((await calling.ended).code).toBe(1);
  const halts = [left, right].map((each) => each.noted('halt').length);
  expect(Math.min(...halts)).toBeGreaterThan(0);

  expect((await site.run(['stop'])).code).toBe(0);
  expect(left.noted('halt').length).toBeGreaterThan(halts[0]);
  expect(right.noted('halt').length).toBeGreaterThan(halts[1]);
  right.unplug('brake');
  site.write('config.yaml', JSON.stringify({ ...config, safety: { halt_timeout_sec: 1 } }));
  expect(await site.run(['stop'])).toMatchObject({ code: 1, stdout: expect.stringContaining('brake is unplugged') });
});
