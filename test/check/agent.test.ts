import { expect, test } from 'vitest';
import { agentMachine } from '../../src/machines/agent.ts';
import { checkAgent } from './agent-model.ts';

test('in every state of the agent chart, a request is decided once, answered once, and never left waiting', () => {
  const { states, violation } = checkAgent();
  expect(violation).toBeUndefined();
  expect(states).toBeGreaterThan(30);
});

test.each([
  [{ guards: { mustBeTold: () => false } }, 'did not know that its Task was ended'],
  [{ guards: { replyDue: () => false } }, /waits for nothing|no need for one|refused for no reason/],
  [{ guards: { asks: () => false } }, 'the wrong request'],
])('and the check finds a planted fault: %#', (fault, words) => {
  expect(checkAgent(agentMachine.provide(fault as never)).violation).toMatch(words);
});
