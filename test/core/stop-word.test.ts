import { expect, it, vi } from 'vitest';
import { obey, userTools } from '../../src/index.ts';
import { isStopWord } from '../../src/protocols/stop-word.ts';
import { call, longMotion, PICK, rig, scripted } from '../support/rig.ts';

it.each([
  'stop',
  'STOP!',
  ' Stop. ',
  'stop stop!',
  'stooop',
  'ＳＴＯＰ',
  'please stop',
  'no, stop!',
  'Stop it now 🛑',
  'halt',

  'please stop now',
  'E-stop',
  "Don't move!",
  '停',
  '停止！',
  '停停停',
  '快停下来',
  '别动',
  '机器人，停！',
  'stop 停',
  'stop! '.repeat(100),
])('case R9: %j is a stop word', (text) => expect(isStopWord(text)).toBe(true));

it.each([
  'stop at the table',
  "don't stop",
  'stop 2',
  'stop_1',
  'stops',
  'bus stop',
  'nonstop',
  'top',
  'freeze the peas',
  'please',
  'no',
  '',
  '!',
  '不要停',
  '别停',
  '停在桌子旁边',
  '别动杯子',
])('case R9: %j is none', (text) => expect(isStopWord(text)).toBe(false));

it.each([
  ['an instruction', (harness) => harness.send({ type: 'instruction', text: 'STOP!' })],
  ['a replan', (harness) => harness.send({ type: 'replan', text: '停' })],
  ['a second run', (harness) => expect(harness.run('stop')).rejects.toThrow('already running')],
  ['obey', (harness) => obey(harness, { type: 'replan', text: 'stop' })],
  ['a message straight to the actor', (harness) => harness.actor.send({ type: 'replan', text: 'stop' })],
])('case R9: in a library, %s stops a motion and holds the robot', async (_, say) => {
  const [{ tool, begun }, model, halt] = [longMotion(), scripted(PICK), vi.fn()];
  const harness = await rig({ model, tools: [tool], driver: { halt } });
  const running = harness.run('Pick it up');
  await begun;
  await say(harness);
  expect((await running).termination_reason).toBe('cancelled');
  expect([harness.robot.status, model.requests.length, halt.mock.calls.length > 0]).toEqual(['held', 1, true]);
});

it('case R9: so does an answer, and "stop at the table" reaches the model', async () => {
  const ask = call('query_user', { question: 'Go on?' });
  const model = scripted(ask, ask);
  const harness = await rig({ model, tools: userTools(), driver: { halt() {} } });
  const answers = ['stop at the table', 'Stop.'];
  harness.onEvent(({ type }) => type === 'question' && harness.send({ type: 'answer', text: answers.shift()! }));
  expect((await harness.run('Go')).termination_reason).toBe('cancelled');
  expect(JSON.stringify(model.requests[1].messages)).toContain('stop at the table');
  await vi.waitUntil(() => harness.robot.status === 'held');
});
