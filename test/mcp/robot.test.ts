import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { openDeployment } from '../../src/deployment.ts';
import { loopbackOpenAI } from '../support/loopback-openai.ts';
import { call, judging, runTask } from '../support/rig.ts';
import { configured, odd, onceMoving, PYTHON, python, pythonOverHttp, scratch, until } from './servers.ts';

const EXAMPLE = resolve('examples/mcp-robot');

function example() {
  const config = parse(readFileSync(join(EXAMPLE, 'config.yaml'), 'utf8'));
  Object.assign(config.servers[0], { command: PYTHON, startup_timeout_sec: 50 });
  const safety = { stale_reading_sec: 30, halt_timeout_sec: 30 };
  return { ...config, safety, paths: { base_dir: EXAMPLE }, state: { dir: scratch() } };
}

describe('the example', () => {
  test('runs as shipped, hides its senses from the model, and keeps its Scene Graph', async () => {
    const config = example();
    const { harness } = await configured(config, [], { model: undefined });
    const { of, done } = await runTask(harness, { text: 'Pick up the red cup' });
    expect(harness.tools.map(({ name }) => name)).toEqual([
      'move_base',
      'pick_object',
      'get_object_relations',
      'get_image',
      'run_steps',
    ]);
    expect(of('verdict').map(({ status }) => status)).toEqual(['failure', 'success']);
    expect(of('observation').at(-1)).toMatchObject({
      status: 'ok',
      n_images: 1,
      summary: expect.stringContaining('holds: red cup'),
      base_clearance: { forward_m: expect.closeTo(0.2), left_m: 2 },
    });
    expect(done).toMatchObject({ task_status: 'completed', last_verdict: 'success', outcome: 'achieved' });
    expect(readFileSync(join(config.state.dir, 'scene-graphs/mcp-example.json'), 'utf8')).toContain('cup_1');
  });

  test.each(['evidence', 'observe'])('is judged by evaluation.llm on what `%s` shows', async (source) => {
    const verdict = (request: any) => {
      const held = JSON.stringify(request).includes('holds: red cup');
      return {
        text: JSON.stringify({
          status: held ? 'success' : 'failure',
          evidence: [],
          failure_reason: held ? '' : 'Empty.',
        }),
      };
    };
    const judge = await loopbackOpenAI([verdict, verdict]);
    const config = example();
    Object.assign(config.evaluation, { llm: judge.llm, task: false });
    delete config.robot.mcp.evaluate;
    if (source === 'observe') delete config.robot.mcp.evidence;
    const { harness } = await configured(config, [], { model: undefined });
    const { of } = await runTask(harness);
    expect(of('verdict').map(({ status }) => status)).toEqual(['failure', 'success']);
    expect(JSON.stringify(judge.requests[1])).toMatch(/The gripper holds cup_1.*data:image\//s);
  });

  test('leaves a goal that its own judge does not know to evaluation.llm, also when it was connected first', async () => {
    const judge = await loopbackOpenAI([{ text: '{"status":"success","evidence":["Held."]}' }]);
    const config = example();
    config.evaluation.llm = judge.llm;
    const deployment = await openDeployment({ config, mode: 'robot', stateDir: scratch() });
    onTestFinished(() => deployment.close());
    const harness = await deployment.createSession({ user_id: 'ana', chat_id: 'ana', transport: 'test' });
    expect([(await harness.run('Grab that cup')).outcome, judge.requests.length]).toEqual(['achieved', 1]);
  });

  test.each([
    ['refuse', { kind: 'unknown_ref', executed: false, reason: expect.stringMatching(/refs are: .*cup_1/) }],
    ['allow', { reason: expect.stringContaining('There is no object called cup_7') }],
  ])('case O6: with unknown_refs: %s, gets a ref that the Scene Graph lacks, or not', async (unknown_refs, result) => {
    const config = { ...example(), controls: { unknown_refs } };
    const { harness } = await configured(config, [call('pick_object', { target: 'cup_7' }), { text: 'I cannot.' }]);
    expect((await runTask(harness)).results).toMatchObject([result]);
  });

  test('stands still after a stop in mid-motion', async () => {
    const { harness } = await configured(example(), [call('move_base', { direction: 'left', distance_m: 1.9 })]);
    const unwatch = harness.onDetail(
      (detail) => {
        if (detail.type !== 'frame' || detail.observation.summary!.includes('y 0.00')) return;
        unwatch();
        void harness.robot.stop();
      },
      { frames: true },
    );
    expect((await runTask(harness)).of('halt').at(-1).status).toBe('confirmed');
    const look = async () => (await runTask(harness)).of('observation')[0].summary;
    const stoppedAt = await look();
    await new Promise((done) => setTimeout(done, 200));
    expect(await look()).toBe(stoppedAt);
    expect(stoppedAt).not.toContain('y 1.90');
  });
});

test("a robot's heartbeat is called while Thea lives", async () => {
  const file = join(scratch(), 'calls');
  const robot = { heartbeat_sec: 0.02, mcp: { server: 'odd', halt: 'halt', heartbeat: 'environment' } };
  await configured({ servers: [odd('recording', file)], robot });
  await until(() => existsSync(file) && readFileSync(file, 'utf8').length > 40);
  expect(readFileSync(file, 'utf8')).toMatch(/^(environment\n){3}/);
});

describe('the robot is latched, and the next motion refused, after', () => {
  const robotOn = (entry: object, halt = 'halt') => ({
    servers: [entry],
    robot: { mcp: { server: 'arm', halt } },
    safety: { halt_timeout_sec: 1.5 },
  });

  async function expectLatched(harness: any, task: any, message: RegExp) {
    expect(task.of('halt').at(-1).status).toBe('unconfirmed');
    expect(harness.robot.warning).toMatch(message);
    expect(harness.robot.warning).toContain('thea recover');
    expect((await runTask(harness)).results[0]).toMatchObject({ kind: 'robot_fault', executed: false });
  }

  test('a robot process that dies in mid-motion', async () => {
    const { harness } = await configured(robotOn(python), [call('count'), call('reach'), call('jam')]);
    let pid = 0;
    const kill = onceMoving(() => process.kill(pid, 'SIGKILL'));
    const task = await runTask(harness, { on: (event: any) => ((pid ||= event.result?.pid ?? 0), kill(event)) });
    await expectLatched(harness, task, /MCP server "arm" did not finish reach: it was killed by SIGKILL/);
  });

  test('an HTTP robot that dies in mid-motion; once it is back and recovered, it works again', async () => {
    const { entry, child, port } = await pythonOverHttp();
    const responses = [call('reach'), call('jam'), { text: 'Latched.' }];
    const { harness, model } = await configured(robotOn(entry), responses);
    const task = await runTask(harness, { on: onceMoving(() => child.kill('SIGKILL')) });
    await expectLatched(harness, task, /MCP server "arm" did not finish reach: the connection was lost/);
    await pythonOverHttp(port);
    harness.robot.recover();
    let asked = false;
    model.call = () => (asked ? { text: 'Done.' } : ((asked = true), call('add', { a: 1, b: 1 })));
    expect((await runTask(harness)).results).toEqual([{ success: true, result: 2 }]);
  });

  test('a Python policy that blocks and ignores cancel', async () => {
    const marker = join(scratch(), 'started');
    const { harness } = await configured(robotOn(python), [call('blocking_policy', { marker }), call('jam')]);
    const task = runTask(harness);
    await until(() => existsSync(marker));
    harness.send({ type: 'cancel' });
    await expectLatched(
      harness,
      await task,
      /blocking_policy was interrupted.*halt of MCP server "arm" gave no answer/,
    );
  });

  test('a halt that never answers', async () => {
    const { harness } = await configured(robotOn(python, 'silent_halt'), [call('reach'), call('jam')]);
    const task = await runTask(harness, { on: onceMoving(() => harness.send({ type: 'cancel' })) });
    await expectLatched(harness, task, /silent_halt of MCP server "arm" gave no answer/);
  });

  test("a cancelled motion on a server with no halt, whatever another part's driver says", async () => {
    const parts = { driver: { halt: () => {} }, evaluator: judging() };
    const config = { servers: [odd()], safety: { halt_timeout_sec: 0.3 } };
    const { harness } = await configured(config, [call('hang'), call('hang')], parts);
    const task = await runTask(harness, { on: onceMoving(() => harness.send({ type: 'cancel' })) });
    await expectLatched(harness, task, /MCP server "odd" has no halt Tool/);
  });
});
