// The controller as a factory's robot. The configuration's own `rig` section says what it has.
import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createHarness, defineTool } from 'thea-harness';
import { DRIVE, send } from './client.mjs';

/** Stops this process once, just as a step of its journal ends. */
function freeze(store, step) {
  store[step] = async (...given) => {
    delete store[step];
    await store[step](...given);
    writeSync(2, 'freezing\n');
    process.kill(process.pid, 'SIGSTOP');
  };
}

export default async (config, { transport }) => {
  const {
    positions = true,
    heartbeat = true,
    driver = true,
    blocksMs,
    chatty,
    slowHook,
    pausesAt,
    freezesAfter,
    decidesOn,
    tellsRequests,
  } = config.rig ?? {};
  const motion = (name, command, options) =>
    defineTool({
      name,
      description: 'Drive.',
      input: DRIVE,
      ...options,
      async run(input, { progress }) {
        const answer = send(command, input);
        const talk = chatty && setInterval(() => progress(`${Math.random().toString(36)} `.repeat(400)), 2);
        if (blocksMs)
          await sleep(100).then(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blocksMs));
        return answer.finally(() => clearInterval(talk));
      },
    });
  const policy = { postCondition: 'It has arrived.', segmented: true };
  const leak = () => Promise.reject(new Error(`401 for token ${process.env.ARM_TOKEN}`));
  const drive = { tool_calls: [{ name: 'drive', input: { seconds: 0.05 } }] };
  const decisions = decidesOn && [once(process, decidesOn).then(() => drive), { text: 'Done.' }];
  const telling = ({ messages }) => {
    const text = JSON.stringify(messages);
    writeSync(2, `MODEL READS ${text}\n`);
    return text.includes('talk') ? { text: 'Hello.' } : { tool_calls: [{ name: 'drive', input: {} }] };
  };
  const harness = await createHarness(config, {
    tools: [
      motion('drive', 'drive'),
      motion('set_off', 'roll'),
      motion('policy', 'roll', policy),
      motion('go_to', 'drive', { base: 'navigate' }),
      motion('go_to_in_segments', 'roll', { ...policy, base: 'navigate' }),
      defineTool({ name: 'leak', description: 'Fail.', run: leak }),
      defineTool({ name: 'wait', description: 'Wait.', effect: 'read', run: () => new Promise(() => {}) }),
      defineTool({ name: 'wait_briefly', description: 'Wait.', effect: 'read', run: () => ({ success: true }) }),
    ],
    driver:
      (driver && {
        halt: () => send('halt'),
        ...(positions && { positions: () => (positions === true ? send('positions') : positions) }),
        ...(heartbeat && { heartbeat: () => send('heartbeat') }),
      }) ||
      undefined,
    model: (decidesOn && { call: () => decisions.shift() }) ?? (tellsRequests && { call: telling }),
    hooks: slowHook ? [{ afterTool: () => send('heartbeat', { hook: true }).then(() => sleep(60_000)) }] : [],
    baseClearanceProvider: { read: () => send('clearance') },
    postExecutionObservationProvider: { capture: () => ({ summary: 'The floor.' }) },
    evaluator: { evaluate: () => send('verdict') },
  });
  if (pausesAt) {
    const unsubscribe = harness.onEvent(
      ({ type }) => type === pausesAt && (unsubscribe(), harness.send({ type: 'pause' })),
    );
    // A paused Task has no timer, and a signal handler does not keep a process alive.
    setInterval(() => {}, 1000);
    process.on('SIGUSR2', () => harness.send({ type: 'continue' }));
  }
  if (freezesAfter && transport !== 'stop')
    freeze(harness.robot.store, freezesAfter === 'its intent' ? 'append' : 'assertMayMove');
  return harness;
};
