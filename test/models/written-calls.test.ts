import { describe, expect, it } from 'vitest';
import { createModel } from '../../src/index.ts';
import { rig, runTask, scripted } from '../support/rig.ts';
import { APIS, askOnce, LOWER, lowerTool, messagesOf, rejection, standIn } from './services.ts';

const JSON_CALL = '{"name": "lower", "arguments": {"z": 0.9}}';
const fenced = (text: string, language = 'json') => `\`\`\`${language}\n${text}\n\`\`\``;

const CALLS = [
  JSON_CALL,
  fenced(JSON_CALL),
  `I will lower it.\n\n${fenced('{\n  "name": "lower",\n  "parameters": {"z": 0.9}\n}')}\n\nThen I will look.`,
  `Here is the call: ${JSON_CALL}`,
  `[${JSON_CALL}, ${JSON_CALL}]`,
  '{"type": "function", "function": {"name": "lower", "arguments": "{\\"z\\": 0.9}"}}',
  `{"tool_calls": [{"id": "a", "function": ${JSON_CALL}}]}`,
  '{"arguments": {"z": 0.9}, "name": "functions.lower"}',
  '{"action": "lower", "action_input": {"z": 0.9}}',
  '{"tool": "lower", "z": 0.9}',
  '{"lower": {"z": 0.9}}',
  '{"name": "descend", "arguments": {}}',
  "{'name': 'lower', 'arguments': {'z': 0.9}}",
  '{"name": "lower", "arguments": {"z": 0.',
  `<tools>\n${JSON_CALL}\n</tools>`,
  `Lowering now. <tool_call>${JSON_CALL}</tool_call>`,
  '<tool_call>lower<arg_key>z</arg_key><arg_value>0.9</arg_value></tool_call>',
  '<function=lower>\n<parameter=z>0.9</parameter>\n</function>',
  '<name>lower\n</parameter>\n<parameter=z>\n0.9\n</parameter>\n</function>',
  '<minimax:tool_call>\n<invoke name="lower"><parameter name="z">0.9</parameter></invoke>',
  '<lower>\n<z>0.9</z>\n</lower>',
  '[TOOL_CALLS]lower[ARGS]{"z": 0.9}',
  `[TOOL_REQUEST]${JSON_CALL}[END_TOOL_REQUEST]`,
  `<|python_tag|>${JSON_CALL}`,
  '<|tool_call>call:lower{z:0.9}<tool_call|>',
  'On it.<|tool_calls_section_begin|><|tool_call_begin|>functions.lower:0',
  '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>lower',
  '<|channel|>analysis<|message|>Go.<|end|><|start|>assistant<|channel|>commentary to=functions.lower <|message|>{}',
  '[lower(z=0.9)]',
  'I will lower it.\nlower({"z": 0.9})',
  'lower {"z": 0.9}',
  fenced('print(default_api.lower(z=0.9))', 'python'),
  fenced('lower(z=0.9)\nlower(z=0.3)', 'python'),
  'Lowering.\n`lower(z=0.9)`',
  '<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "lower"}]<|END_ACTION|>',
  'On it.<|DSML|invoke name="lower">',
  'analysisGo down.assistantcommentary to=functions.lower json{"z": 0.9}',
  'Thought: it is too high.\nAction: lower\nAction Input: {"z": 0.9}',
  'Action: lower(z=0.9)',
  '[Tool Call] lower({"z": 0.9})',
  'lower(z=0.9)  # a little more',
  'I will lower it. lower(z=0.9)',
  '1. grip(force=2)\n2. lower(z=0.9)',
  fenced('tool: grip\narguments:\n  force: 2', 'yaml'),
  '[Called lower] {"z":0.9}',
  `<think>Down.</think>${JSON_CALL}`,
];

const REPORTS = [
  'I used lower, and the gripper is down.',
  'lower',
  'lower(z=0.3) failed (the arm is blocked).',
  'What I did:\n- lower(z=0.3)',
  `I sent ${JSON_CALL} and it worked.`,
  `I sent:\n${fenced('{"name": "lower", "arguments": {"z": 0.3}}')}\nIt worked.`,
  '{"action": "lower", "z": 0.3}\nThat succeeded.',
  '{"status": "done", "z": 0.3}',
  fenced('{"name": "cup_1", "parameters": {"colour": "red"}}'),
  '{"name": "cup_1"}',
  '{"tool": "lower", "status": "failed"}',
  '{"name": "lower", "arguments": {"z": 0.3}, "result": "ok"}',
  '{"lower": "done"}',
  '{"lower": {"success": true}}',
  // A model that repeats itself must not hold up the process.
  `${'lower {"z": 1} '.repeat(60)}is what the log says.`,
  'The log shows a <tool_call> tag near the lower shelf.',
  `It is down. A script for next time:\n${fenced('for z in (0.5, 0.3):\n    lower(z=z)', 'python')}`,
  `The label says:\n${fenced('SKU 4411\nlower (fragile)', 'text')}`,
  `To see the log:\n${fenced('tail -n 20 arm.log', 'sh')}`,
  `On the table:\n${fenced(JSON.stringify([{ name: 'cup', at: [1, 2] }, { name: 'plate' }], null, 2))}`,
  `Its settings:\n${fenced('tool: lower\narguments:\n  z: 0.3', 'yaml')}`,
  `Steps:\n${fenced('{"steps": [{"name": "lower", "arguments": {"z": 0.3}}], "done": true}')}`,
];

const HISTORY = {
  purpose: 'decide',
  tools: [
    { name: 'lower', description: 'Lower.', input_schema: { type: 'object', properties: { z: {} } } },
    { name: 'grip', description: 'Grip.', input_schema: { type: 'object' } },
  ],
  messages: [
    { role: 'user', content: 'Lower it.' },
    { role: 'assistant', content: '', tool_calls: [{ id: 'a', name: 'lower', input: { z: 0.3 } }] },
    { role: 'tool', tool_call_id: 'a', name: 'lower', content: '{"success":true}', is_error: false },
  ],
};

describe.each(APIS)('%s', (api) => {
  const answering = async (reply: object) => createModel((await standIn(api, [reply])).llm as any);

  it.each(CALLS)('takes %j for a call', async (text) => {
    const error = await rejection(askOnce(await answering({ text }), HISTORY));
    expect(error).toMatchObject({ kind: 'transient', advice: expect.stringContaining('as text') });
    expect(error.usage).toMatchObject({ input_tokens: 100, output_tokens: 10 });
  });

  it.each(REPORTS)('takes %j for a report', async (text) => {
    expect(await askOnce(await answering({ text }), HISTORY)).toMatchObject({ text });
  });

  it('asks again, says why once, and runs only the real call', async () => {
    const server = await standIn(api, [{ text: fenced(JSON_CALL) }, LOWER]);
    const lower = lowerTool();
    const { done } = await runTask(await rig({ tools: [lower] }, { llm: server.llm }));
    expect(lower.runs).toEqual([{ z: 0.3 }]);
    expect(done).toMatchObject({ task_status: 'completed', final_text: 'Done.' });
    const told = server.requests.map((body) => JSON.stringify(messagesOf(body).at(-1)).includes('as text'));
    expect(told).toEqual([false, true, false]);
  });

  it('does not complete a Task whose model only ever writes its call', async () => {
    const server = await standIn(api, () => ({ text: JSON_CALL }));
    const lower = lowerTool();
    const { done } = await runTask(await rig({ tools: [lower] }, { llm: server.llm }));
    expect(lower.runs).toEqual([]);
    expect(done).toMatchObject({ termination_reason: 'model_call_failed', error: expect.stringContaining('--jinja') });
  });

  it('leaves the text alone beside a real call, and where no Tool is offered', async () => {
    expect((await askOnce(await answering({ text: JSON_CALL, ...LOWER }), HISTORY)).tool_calls).toHaveLength(1);
    expect((await askOnce(await answering({ text: JSON_CALL }))).text).toBe(JSON_CALL);
  });

  it('runs a call with no arguments, unless they were left in the text', async () => {
    const tool_calls = [{ name: 'lower', input: {} }];
    const plain = await answering({ text: 'The parameter z keeps its default.', tool_calls });
    expect((await askOnce(plain, HISTORY)).tool_calls).toHaveLength(1);
    const half = await answering({ text: '<parameter=z>0.9</parameter>', tool_calls });
    expect(await rejection(askOnce(half, HISTORY))).toMatchObject({ kind: 'transient' });
  });

  it("reads a name that runs into gpt-oss's next mark", async () => {
    const model = await answering({ tool_calls: [{ name: 'lower<|channel|>commentary', input: {} }] });
    expect((await askOnce(model, HISTORY)).tool_calls).toMatchObject([{ name: 'lower' }]);
  });
});

it.each([
  ['openai', 'tool_calls'],
  ['openai', 'function_call_filter: MALFORMED_FUNCTION_CALL'],
  ['anthropic', 'tool_use'],
])('takes no text for the report when %s stops for %s with no call', async (api, stop_reason) => {
  const server = await standIn(api, [{ text: 'Lowering.', stop_reason }]);
  const { done } = await runTask(await rig({ tools: [lowerTool()] }, { llm: server.llm }));
  expect(done.final_text).toBe('Done.');
  expect(JSON.stringify(server.requests[1])).toContain('could not read your Tool Call');
});

it('gives a model in code no further call', async () => {
  const model = scripted({ text: JSON_CALL });
  const { done } = await runTask(await rig({ model, tools: [lowerTool()] }));
  expect([done.final_text, model.requests.length]).toEqual([JSON_CALL, 1]);
});
