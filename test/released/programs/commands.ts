/** Sends each command to a harness. */
import {
  type ConfigInput,
  createHarness,
  type EventOf,
  type ModelResponse,
  type SessionCommand,
  type TheaEvent,
  userTools,
} from 'thea-harness';
import { arm, call, ending, PICK, say, scripted } from './parts.ts';

async function open(responses: ModelResponse[], config: ConfigInput = {}) {
  const { did, parts } = arm();
  const tools = [...parts.tools, ...userTools()];
  const harness = await createHarness(config, { ...parts, tools, model: scripted(...responses) });
  const after = <T extends TheaEvent['type']>(command: SessionCommand, type: T) =>
    new Promise<EventOf<T>>((resolve) => {
      harness.onEvent((event) => event.type === type && resolve(event as EventOf<T>));
      harness.send(command);
    });
  const said = (words: string) => harness.history.messages.some(({ content }) => content.includes(words));
  return { harness, did, after, said };
}
const GO: SessionCommand = { type: 'instruction', text: 'Go', maxTurns: 5, failureBudget: 3, userId: 'ada' };
const ASK = call('query_user', { question: 'Which cup?' });
const APPROVAL: ConfigInput = { controls: { approval: { tools: ['pick_object'] } } };

for (const text of ['The red one.', null]) {
  const { harness, after, said } = await open([ASK]);
  const { id } = await after(GO, 'question');
  say(
    'answer',
    ending(await after(text ? { type: 'answer', id, text } : { type: 'answer', text }, 'done')),
    said('red one'),
  );
  await harness.close();
}
for (const approved of [true, false]) {
  const { harness, did, after } = await open([PICK], APPROVAL);
  const { id } = await after(GO, 'approval_requested');
  say('approval', ending(await after({ type: 'approval', id, approved }, 'done')), did);
  await harness.close();
}
{
  const { harness, did, after, said } = await open([PICK], APPROVAL);
  await after(GO, 'approval_requested');
  say('replan', ending(await after({ type: 'replan', text: 'Leave it.' }, 'done')), did, said('Leave it.'));
  await harness.close();
}
{
  const { harness, did, after } = await open([call('wave')]);
  await after(GO, 'tool_progress');
  say('cancel', ending(await after({ type: 'cancel' }, 'done')), did, harness.robot.status);
  await harness.close();
}
{
  const { harness, did, after } = await open([ASK, PICK, PICK]);
  const rest = () => new Promise((resolve) => setTimeout(resolve, 100));
  await after(GO, 'question');
  harness.send({ type: 'pause' });
  await after({ type: 'answer', text: 'Both.' }, 'tool_result');
  await rest();
  say('pause', did, harness.busy);
  await after({ type: 'step' }, 'tool_result');
  await rest();
  say('step', did, harness.busy);
  say('continue', ending(await after({ type: 'continue' }, 'done')), did);
  await harness.close();
}
{
  const { harness, did, after } = await open([call('wave'), PICK]);
  await after(GO, 'tool_progress');
  say('stop', ending(await after({ type: 'stop', reason: 'A hand.' }, 'done')), harness.robot.status);
  const ready = new Promise((resolve) => harness.robot.onNotice(({ status }) => status === 'ready' && resolve(status)));
  harness.send({ type: 'resume' });
  say('resume', await ready, ending(await harness.run('Go on')), did);
  const closed = new Promise<void>((complete) => harness.actor.subscribe({ complete }));
  harness.send({ type: 'close' });
  await closed;
  say('close', harness.actor.getSnapshot().status);
}
