/** A factory whose Harness is written by hand, given to what takes a Harness. It writes in the working folder. */
import { readFileSync } from 'node:fs';
import { createHarness, type Harness, type HarnessFactory, type RobotControl } from 'thea-harness';
import { recordRuns, startInspector } from 'thea-harness/inspector';
import type { LarkOptions } from 'thea-harness/lark';
import { keepHistory } from 'thea-harness/robot';
import { arm, ending, PICK, say, scripted } from './parts.ts';

const control = (robot: RobotControl): RobotControl => ({
  id: robot.id,
  actor: robot.actor,
  hasDriver: robot.hasDriver,
  get status() {
    return robot.status;
  },
  get warning() {
    return robot.warning;
  },
  get interrupted() {
    return robot.interrupted;
  },
  stop: (reason) => robot.stop(reason),
  resume: () => robot.resume(),
  recover: () => robot.recover(),
  onNotice: (listener) => robot.onNotice(listener),
});

const wrap = (inner: Harness, user: string): Harness => ({
  actor: inner.actor,
  config: inner.config,
  model: inner.model,
  robot: control(inner.robot),
  history: {
    get messages() {
      return inner.history.messages;
    },
    replace: (messages) => inner.history.replace(messages),
    onChange: (listener) => inner.history.onChange(listener),
  },
  get tools() {
    return inner.tools;
  },
  skills: inner.skills,
  get busy() {
    return inner.busy;
  },
  runStream: (text, options) => inner.runStream(`${user}: ${text}`, options),
  run: (text, options) => inner.run(`${user}: ${text}`, options),
  send: (command) => inner.send(command),
  onEvent: (listener) => inner.onEvent(listener),
  onDetail: (listener, options) => inner.onDetail(listener, options),
  addTools: (...tools) => inner.addTools(...tools),
  reset: () => inner.reset(),
  close: () => inner.close(),
});

const factory: HarnessFactory = async (config, { user_id }) =>
  wrap(await createHarness(config, { ...arm().parts, model: scripted(PICK) }), user_id);

const plain = await createHarness({}, { model: scripted() });
const lark: LarkOptions = { createSession: (context) => factory(plain.config, context), transport: 'webhook' };
const session = { user_id: 'ada', chat_id: 'chat', transport: 'terminal' };

const first = await lark.createSession(session);
const kept = keepHistory(first, { dir: 'state', key: 'ada' });
const recorder = recordRuns(first, { dir: 'runs', onProblem: say });
const inspector = await startInspector({ port: 0 });
const detach = inspector.attach(first, { label: 'ada' });
say(ending(await first.run('Bring me the cup')));
detach();
await inspector.close();
await recorder.close();
kept.close();
await first.close();
const log = readFileSync(recorder.latest!, 'utf8');
say(
  'log',
  ['run_log', 'verdict', 'done'].filter((type) => log.includes(`"type":"${type}"`)),
);

const second = await factory(plain.config, session);
const again = keepHistory(second, { dir: 'state', key: 'ada', resume: true });
say('restored', again.restored, again.interrupted, second.history.messages[0].content);
again.close();
await second.close();
await plain.close();
