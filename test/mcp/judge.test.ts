import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { call, judging, runTask } from '../support/rig.ts';
import { configured, python } from './servers.ts';

const config = {
  servers: [{ ...python, args: [resolve('test/mcp/judge_server.py')] }],
  robot: { mcp: { server: 'arm', halt: 'halt', evaluate: 'evaluate' } },
  evaluation: { post_conditions: { push: 'The drawer is shut.' }, segment_tools: ['push'] },
};
const push = (...answers: string[]) => call('push', { answers });

test('a Python judge is told the call, and a segment Tool its call id and segment', async () => {
  const { harness } = await configured(config, [push('{"status": "process"}', 'true'), call('record')]);
  const { of, results } = await runTask(harness);
  expect(harness.tools.map(({ name }) => name)).toEqual(['push', 'record', 'run_steps']);
  expect(of('verdict').map(({ status }) => status)).toEqual(['process', 'success']);
  const id = results[1].asked[0]['thea/call_id'];
  const judged = { post_condition: 'The drawer is shut.', tool: 'push', more_to_run: true };
  expect(id).toMatch(/\w/);
  expect(results[1].asked).toEqual([
    { 'thea/call_id': id, 'thea/segment': 1 },
    { ...judged, segment: 1 },
    { 'thea/call_id': id, 'thea/segment': 2 },
    { ...judged, segment: 2 },
  ]);
});

test('only True or a verdict of success is a success; with None, or for a goal that it cannot take, the next evaluator judges', async () => {
  const answers = {
    true: ['success', undefined],
    '{"status": "success"}': ['success', undefined],
    false: ['failure', undefined],
    '{"status": "failure", "failure_reason": "Ajar."}': ['failure', undefined],
    '{"status": "success", "failure_reason": "Ajar."}': ['failure', 'evaluator_protocol_violation'],
    '{"success": true}': ['failure', 'evaluator_protocol_violation'],
    '{"shut": false}': ['failure', 'evaluator_protocol_violation'],
    '{"result": [true]}': ['failure', 'evaluator_protocol_violation'],
    '0.7': ['failure', 'evaluator_protocol_violation'],
    '"yes"': ['failure', 'evaluator_protocol_violation'],
    raise: ['failure', 'evaluator_unavailable'],
    null: ['success', undefined],
  };
  const evaluator = judging();
  const observationProvider = { observe: () => ({ summary: 'A drawer.' }) };
  const decisions = Object.keys(answers).map((answer) => push(answer));
  const { harness } = await configured(config, decisions, { evaluator, observationProvider });
  const { of } = await runTask(harness, { goal: 'All is tidy.' });
  const got = of('verdict').map(({ status, kind }, at) => [Object.keys(answers)[at], [status, kind]]);
  expect(Object.fromEntries(got)).toEqual(answers);
  expect(evaluator.requests.map(({ post_condition }: any) => post_condition)).toEqual([
    'The drawer is shut.',
    'All is tidy.',
  ]);
});
