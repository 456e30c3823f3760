import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { scratch, until } from './state-folder.ts';
import { exampleRobot, launch, ROOT, THEA } from './thea-process.ts';

const says = (code: number, words: RegExp) => ({ code, text: expect.stringMatching(words) });

describe('the factory example', () => {
  it('makes a judged pick, whose journal passes the audit until it is changed', async () => {
    const robot = await exampleRobot({ pickMs: 1 });
    const { code, events } = await robot.pick().ended;
    expect({ code, verdicts: events('verdict') }).toMatchObject({ code: 0, verdicts: [{ status: 'success' }] });
    expect(await robot.arm()).toMatchObject({ holding: 'red_cup', picks: 1 });
    expect(await robot.run('audit')).toMatchObject(says(0, /intact: 2 entries/));
    writeFileSync(robot.journal, readFileSync(robot.journal, 'utf8').replace('red_cup', 'big_cup'));
    expect(await robot.run('audit')).toMatchObject(says(1, /entry 1 was changed/));
  });

  it('stops by itself when Thea dies, and a resumed session starts nothing', async () => {
    const robot = await exampleRobot({ watchdogMs: 1500 });
    (await robot.moving()).child.kill('SIGKILL');
    await robot.controller.says('stopped: no heartbeat');
    const resumed = await robot.idle('--resume');
    await resumed.says('Resumed');
    resumed.child.stdin.end();
    await resumed.ended;
    expect(await robot.arm()).toMatchObject({ picks: 1 });
  });

  it.each(['SIGTERM', 'SIGHUP'] as const)('halts before it exits on %s', async (signal) => {
    const robot = await exampleRobot();
    const thea = await robot.moving();
    thea.child.kill(signal);
    await thea.ended;
    expect(await robot.arm()).toMatchObject({ moving: false });
    expect(robot.entries().at(-1)).toMatchObject({ type: 'halt', status: 'confirmed' });
  });

  it('latches when the robot dies in mid-motion, until the operator gives their word', async () => {
    const robot = await exampleRobot();
    const thea = await robot.moving();
    robot.controller.child.kill('SIGKILL');
    expect((await thea.ended).events('halt').at(-1)).toMatchObject({ status: 'unconfirmed' });
    expect(await robot.run('stop', '--harness-factory', 'factory.ts')).toMatchObject(
      says(1, /NOT confirmed.*did not answer halt.*emergency stop/s),
    );
    expect(await robot.run('recover')).toMatchObject(
      says(1, /latched.*pick_object target=red_cup.*Nothing was changed/s),
    );
    expect(await robot.run('recover', '--yes')).toMatchObject(says(0, /may move again/));
    expect(robot.entries().at(-1)).toMatchObject({ type: 'recovered' });
  });

  it('does not move when the kernel refuses to write the journal', async () => {
    const robot = await exampleRobot();
    await robot.run('call', 'no_such_tool', '--harness-factory', 'factory.ts');
    const { events } = await robot.pick([], ['sh', '-c', 'ulimit -f 0; exec "$@"', 'sh']).ended;
    expect(events('tool_result')).toMatchObject([
      { executed: false, result: { kind: 'journal_unavailable', reason: expect.stringContaining('the disk is full') } },
    ]);
    expect(await robot.arm()).toMatchObject({ picks: 0 });
  });
});

describe('two processes on one robot', () => {
  it('keep out of a blocked holder’s lease, and take it when that holder dies', async () => {
    const robot = await exampleRobot();
    const first = await robot.moving();
    first.child.kill('SIGSTOP');
    const second = robot.pick();
    await until(() => second.events('tool_call').length);
    expect(await robot.run('recover', '--yes')).toMatchObject(says(0, /nothing to recover/));
    expect(await robot.arm()).toMatchObject({ moving: true, picks: 1 });
    first.child.kill('SIGKILL');
    const { events } = await second.ended;
    expect(events('robot_status')).toMatchObject([
      { status: 'interrupted', message: expect.stringContaining('outcome is unknown') },
    ]);
    expect(await robot.arm()).toMatchObject({ moving: false, picks: 1 });
  });

  it('are both stopped and held by `thea stop`, even with a mistake in the configuration', async () => {
    const robot = await exampleRobot();
    const [idle, moving] = await Promise.all([robot.idle(), robot.moving()]);
    appendFileSync(join(robot.dir, 'config.yaml'), 'safety:\n  halt_timout_sec: 3\n');
    const stopped = await robot.run('stop');
    expect(stopped.code).toBe(0);
    for (const { child } of [idle, moving]) expect(stopped.text).toContain(`Halt confirmed by process ${child.pid}.`);
    expect(await robot.arm()).toMatchObject({ moving: false });
    expect((await moving.ended).events('done')).toMatchObject([{ termination_reason: 'cancelled' }]);
    await idle.says('The robot is held');
    idle.child.stdin.write('/resume\n');
    await until(() => robot.entries().at(-1).type === 'resumed');
  });
});

describe('thea stop', () => {
  it('with no Thea running holds the robot, and halts it only when it has a driver', async () => {
    const robot = await exampleRobot();
    const thea = await robot.moving();
    thea.child.kill('SIGKILL');
    await thea.ended;
    expect(await robot.run('stop')).toMatchObject(says(1, /No halt was sent.*pick_object.*is held.*emergency stop/s));
    expect(await robot.arm()).toMatchObject({ moving: true });
    writeFileSync(join(robot.dir, 'config.yaml'), 'llm: { provider: anthropic }\nrobot: { id: example-arm }\n');
    expect(await robot.run('stop', '--harness-factory', 'factory.ts')).toMatchObject(
      says(0, /Halt confirmed by this command/),
    );
    expect(await robot.arm()).toMatchObject({ moving: false });
    const { events } = await robot.pick(['--config', join(ROOT, 'examples/factory-robot/config.yaml')]).ended;
    expect(events('segment_started')).toEqual([]);
    expect(events('done')).toHaveLength(1);
  });

  it('halts the robot itself, and latches it, when its holder does not answer', async () => {
    const robot = await exampleRobot();
    (await robot.moving()).child.kill('SIGSTOP');
    appendFileSync(join(robot.dir, 'config.yaml'), 'safety:\n  halt_timeout_sec: 0.5\n');
    expect(await robot.run('stop', '--harness-factory', 'factory.ts')).toMatchObject(
      says(1, /NOT confirmed by process.*is latched/s),
    );
    await robot.controller.says('stopped: halt');
    writeFileSync(join(robot.dir, 'other.yaml'), 'robot: { id: other }\n');
    expect(await robot.run('stop', '--config', 'other.yaml')).toMatchObject(
      says(0, /"example-arm", which was NOT stopped/),
    );
  });
});

describe('thea init', () => {
  it('writes a deployment that makes a judged pick at once, and never overwrites', async () => {
    const home = scratch();
    const dir = join(home, 'my robot');
    const thea = (cwd: string, ...args: string[]) =>
      launch([process.execPath, THEA, ...args], cwd, { XDG_STATE_HOME: home }).ended;
    expect(await thea(home, 'init', 'my robot')).toMatchObject(says(0, /cd 'my robot'/));
    const [{ code, events }, checked] = await Promise.all([
      thea(dir, '--json', '--instruction', 'Pick up the red cup'),
      thea(dir, '--check'),
    ]);
    expect({ code, verdicts: events('verdict') }).toMatchObject({ code: 0, verdicts: [{ status: 'success' }] });
    expect(checked).toMatchObject({ code: 0 });
    writeFileSync(join(dir, 'arm.ts'), 'mine');
    expect(await thea(home, 'init', 'my robot')).toMatchObject(says(2, /arm\.ts.*Nothing was written/));
    expect(readFileSync(join(dir, 'arm.ts'), 'utf8')).toBe('mine');
  });
});
