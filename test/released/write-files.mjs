/**
 * Has the release write all that is in files/. Give it a built checkout of fd41d0a:
 *
 *   node test/released/write-files.mjs ../thea-fd41d0a
 */
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { typeInto } from './keyboard.mjs';
import {
  release,
  here,
  work,
  main,
  load,
  samples,
  place,
  node,
  sample,
  ROBOT,
  RUN,
  FETCH,
  STOP,
  STATE,
} from './samples.mjs';

await sample('finished', ROBOT, STATE, (dir) => node(dir, FETCH));
await sample('held', ROBOT, STATE, (dir) => node(dir, STOP));
await sample('latched', ROBOT, STATE, (dir) => node(dir, STOP, 1, { ARM: 'stuck' }));
await sample('crashed', ROBOT, STATE, (dir) => node(dir, FETCH, 'SIGKILL', { ARM: 'crashes' }));
await sample('log', ROBOT, /\/runs\/.*\.jsonl$/, (dir) => node(dir, FETCH));
await sample('typed', ROBOT, /terminal-history$/, (dir) => typeInto(RUN, place(dir), '把杯子拿来 please\r'));

await sample('scene', {}, /./, async (dir) => {
  const { WorkingSceneGraph } = await load('robot/index.js');
  const graph = new WorkingSceneGraph({ file: join(dir, 'scene-graph.json'), now: () => 1_000_000 });
  const image = {
    mime_type: 'image/png',
    data: 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  };
  graph.ingest({
    detections: [
      { label: 'table', position: [1, 0, 0.35], size: [1.2, 0.8, 0.7] },
      { label: 'red cup', id: 'track-7', position: [0.9, 0.1, 0.75], size: [0.08, 0.08, 0.1], confidence: 0.9, image },
      { label: 'drawer', position: [3, 0, 0.5], state: 'closed' },
      { label: 'key', position: [2, 2, 0.5] },
    ],
    robot: { pose: { x: 0.5, y: 0, yaw: 1 } },
  });
  graph.update({ name: 'pick_object', arguments: { target: 'key_1' }, result: { success: true } });
  await new Promise((done) => setTimeout(done, 500));
  const later = new WorkingSceneGraph({ file: join(dir, 'scene-graph.json'), now: () => 1_600_000 });
  const read = { snapshot: later.snapshot(), relations: later.relations('cup_1'), image: later.image('cup_1') };
  fs.writeFileSync(join(dir, 'read-ten-minutes-later.json'), JSON.stringify(read));
});

await sample('memory', {}, /\.(md|json)$/, async (dir) => {
  const { createHarness, defineTool } = await load('index.js');
  const sure = (lesson) => ({ ...lesson, confidence: 0.9 });
  const lessons = (tool, ...texts) => texts.map((text) => sure({ tool, outcome: 'success', text }));
  const learnt = {
    memory: [
      sure({ section: 'preferences', text: 'Keep reports short.' }),
      sure({ section: 'conventions', text: 'Mugs go on the top shelf.' }),
      sure({ section: 'general_lessons', text: 'Open a drawer fully before reaching in.' }),
    ],
    tool_experience: [
      ...lessons('wipe', 'Wipe from the far edge.'),
      ...lessons(
        'pick_object',
        ...['cup', 'can', 'jar'].map(
          (thing) => `To lift a ${thing}, ${'close the fingers slowly and '.repeat(9)}wait.`,
        ),
      ),
    ],
  };
  const names = ['pick_object', 'wipe'];
  const replies = [
    ...names.map((name) => ({ tool_calls: [{ name, input: {} }] })),
    ...['Done.', JSON.stringify(learnt), 'Close the fingers slowly, whatever the object.'].map((text) => ({ text })),
  ];
  const harness = await createHarness(
    { memory: { dir: join(dir, 'memory') } },
    {
      model: { call: () => replies.shift() },
      tools: names.map((name) =>
        defineTool({
          name,
          description: 'A motion.',
          postCondition: 'It is done.',
          run: () => ({ success: true, run_id: name }),
        }),
      ),
      postExecutionObservationProvider: { capture: () => ({ summary: 'the wrist camera' }) },
      evaluator: { evaluate: () => ({ status: 'success', evidence: ['It is done.'] }) },
    },
  );
  await harness.run('Tidy up', { userId: 'Ada L' });
  await harness.close();
  assert.equal(replies.length, 0);
});

await sample('lark', {}, /./, async (dir) => {
  const { Inbox } = await load('channels/lark/inbox.js');
  const inbox = await Inbox.open(join(dir, 'lark/cli_sample.jsonl'));
  for (const id of ['om_1', 'om_2', 'om_3']) await inbox.take(id);
  inbox.owe('om_1', { chat_id: 'oc_1', language: 'en', instruction: 'Wave' });
  inbox.owe('om_1', null);
  inbox.owe('om_2', { chat_id: 'oc_1', language: 'zh', instruction: '把杯子拿来', card_id: 'om_card' });
  inbox.owe('om_3', { chat_id: 'oc_2', language: 'en', instruction: 'Tidy up', report: 'All tidy.' });
  await inbox.flush();
});

const SUITE = `version: 1
llm: { provider: planner }
seeds: [1]
tasks:
  - { name: bottle, instruction: put the bottle on the table, goal: { bottle: table } }
variants:
  - { name: policy-alone, policy_alone: true }
  - { name: thea }
`;
await sample('study', { 'suite.yaml': SUITE }, /^studies\/suite\/(study\.json|summary\.json|episodes\.\w+)$/, (dir) =>
  node(dir, [main, 'eval', 'suite.yaml']),
);

const PROJECT = {
  'atlas.yaml': `gates:
  skills: echo {files} >> ran.log
  limits: echo limits >> ran.log
routes:
  "skills/**": [skills]
  limits.yaml: [limits]
  .gitignore: []
`,
  '.gitignore': '*.log\n',
  'skills/tidy.md': 'Cups first.\n',
  'skills/wipe.md': 'Far edge first.\n',
  'limits.yaml': 'speed: 1\n',
};
await sample('atlas', PROJECT, /^\.thea\//, (dir) => node(dir, [main, 'verify']));

// The programs, with the release in the place of their package.
const app = join(work, 'app');
fs.cpSync(join(here, 'programs'), app, { recursive: true });
fs.writeFileSync(join(app, 'package.json'), '{ "type": "module" }');
fs.mkdirSync(join(app, 'node_modules'));
fs.symlinkSync(release, join(app, 'node_modules/thea-harness'));
for (const name of ['zod', 'xstate', '@types'])
  fs.symlinkSync(join(release, 'node_modules', name), join(app, 'node_modules', name));
node(app, [join(release, 'node_modules/.bin/tsc')]);
for (const name of fs.readdirSync(app).filter((file) => file.endsWith('.ts') && file !== 'parts.ts')) {
  const output = node(app, [join(release, 'node_modules/.bin/jiti'), name]);
  fs.writeFileSync(join(here, 'files', name.replace(/\.ts$/, '.out.txt')), output);
}

fs.copyFileSync(join(release, 'api.txt'), join(here, 'files/api.txt'));
fs.writeFileSync(join(here, 'files/stored.json'), `${JSON.stringify(samples, null, 2)}\n`);
