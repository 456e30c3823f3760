import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { call, judging } from '../support/rig.ts';
import { arm, configOf, KIT_PYTHON, open } from './arm.ts';

test('the name of the server is all the configuration: its roles, post-conditions and pictures arrive', async () => {
  const robot = arm();
  const { harness, model, of, results } = await open(configOf(robot.entry), [
    call('pick', { target: 'soap' }),
    call('pick', { target: 'cup_1' }),
    call('pick', { target: 'anvil' }),
    call('fold'),
    call('battery'),
    call('refuse'),
    call('echo', { said: { error: 'jam' } }),
    call('go_limp'),
    call('halt'),
  ]);
  await harness.run('Work.');
  const [soap, cup, anvil, fold, battery, refused, echoed, ...hidden] = results();
  expect(soap).toMatchObject({ success: false, reason: 'The fingers closed on nothing.' });
  expect(cup).toMatchObject({ success: true, evaluator_verdict: { status: 'success' } });
  expect(anvil.reason).toContain('RuntimeError: the anvil is too heavy');
  expect(fold).toMatchObject({ success: true, segments: 3 });
  expect(battery).toEqual({ success: true, volts: 11.5 });
  expect(refused).toMatchObject({ success: false, reason: 'the door is shut' });
  expect(echoed).toMatchObject({ success: false, reason: 'jam' });
  expect(hidden.map(({ kind }) => kind)).toEqual(['unknown_tool', 'unknown_tool']);
  expect(robot.noted('limp')).toEqual([]);
  expect(robot.noted('pick')[1]).toMatchObject({ target: 'body-7', speed: 0.1 });
  expect(robot.noted('fold').map(({ segment }) => segment)).toEqual([1, 2, 3]);
  expect(of('observation')[0]).toMatchObject({ status: 'ok', summary: 'It holds None.', n_images: 2 });

  const offered = Object.fromEntries(model.requests[0].tools.map((tool) => [tool.name, tool]));
  expect(Object.keys(offered)).not.toEqual(expect.arrayContaining(['go_limp']));
  expect(offered.fold.input_schema.properties).toEqual({});
  expect(offered.pick).toMatchObject({
    description: 'Pick up one object.',
    input_schema: { properties: { target: { type: 'string' }, speed: { default: 0.1 } }, required: ['target'] },
  });
});

test('a robot hears each last verdict and who gave it, before its next motion and before Thea closes', async () => {
  const robot = arm();
  const evaluator = { ...judging('failure', new Error('down'), new Error('down'), new Error('down')), name: 'eye' };
  const { harness } = await open(
    configOf(robot.entry),
    [call('tidy'), call('tidy'), call('fold'), call('pick', { target: 'pen' })],
    { evaluator },
  );
  await harness.run('Clear up.');
  await harness.close();
  expect(robot.noted('verdict')).toMatchObject([
    { tool: 'tidy', status: 'failure', failure_reason: 'It slipped.', judged_by: 'eye', instruction: 'Clear up.' },
    { tool: 'fold', status: 'success', judged_by: 'robot' },
    { tool: 'pick', arguments: { target: 'pen' }, post_condition: 'The gripper holds pen.', failure_reason: null },
  ]);
  expect(robot.noted('pick')[0].at).toBeGreaterThanOrEqual(robot.noted('verdict')[1].at);
});

test('a verdict that the robot could not take down is a warning', async () => {
  const robot = arm();
  robot.unplug('disk');
  const { harness, of } = await open(configOf(robot.entry), [call('fold'), call('sweep', { seconds: 0.2 })]);
  await harness.run('Fold.');
  expect(of('say')).toMatchObject([
    { notification_type: 'warning', text: expect.stringContaining('disk is unplugged') },
  ]);
});

test('a robot that `thea stop` would not find, or whose watchdog would trip, does not start', async () => {
  await Promise.all([
    expect(open({ servers: [arm().entry] })).rejects.toThrow('Write robot: { mcp: { server: arm } }, or halt: halt'),
    expect(open(configOf(arm().entry, { robot: { heartbeat_sec: 1 } }))).rejects.toThrow('Set it to 0.6 or less'),
  ]);
});

test('a read-only robot lends no senses, and none of its roles reaches the model', async () => {
  const { harness, of } = await open({ servers: [arm('arm', { read_only: true }).entry] }, [], {
    postExecutionObservationProvider: { capture: () => ({ summary: 'A simulation.' }) },
  });
  await harness.run('Look.');
  expect(of('observation')[0].n_images).toBe(0);
  expect(harness.tools.map(({ name }) => name).filter((name) => /halt|observe|evaluate/.test(name))).toEqual([]);
});

test('mistakes in an adapter, and what its functions may return', async () => {
  const { stderr } = await promisify(execFile)(KIT_PYTHON, ['test/kit/units.py']);
  expect(stderr).toMatch(/Ran [1-9]\d* tests.*OK/s);
});
