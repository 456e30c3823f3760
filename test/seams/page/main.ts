import { useMachine } from '@xstate/react';
import { createElement, StrictMode, useEffect } from 'react';
import { createRoot } from 'react-dom/client';
import { createMachine } from 'xstate';
import { createTask, defineTool } from '../../../src/embed.ts';

const note = (word) => document.querySelector('output').append(`${word} `);
const root = createRoot(document.querySelector('main'));
const decisions = [{ tool_calls: [{ name: 'wave', input: {} }] }, { text: 'I waved.' }];
const wave = defineTool({
  name: 'wave',
  description: 'Wave.',
  run(_, { signal }) {
    note('wave');
    if (!location.search) return { success: true, waved: true };
    setTimeout(() => root.unmount());
    return new Promise((_resolve, reject) => signal.addEventListener('abort', reject));
  },
});
const task = createTask({
  model: { call: () => decisions.shift() },
  tools: [wave],
  driver: { halt: () => note('halt') },
});
task.source.outbox.onEvent(({ type, task_status }) => {
  if (type === 'user_message') note(type);
  if (type === 'done') note(`done:${task_status}`);
});
const host = createMachine({
  initial: 'waving',
  states: { waving: { invoke: { src: task, input: { text: 'Wave.' }, onDone: 'rest' } }, rest: {} },
});

function App() {
  useMachine(host);
  useEffect(() => note('effect'), []);
  return null;
}
root.render(createElement(StrictMode, null, createElement(App)));
