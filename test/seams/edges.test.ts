import { expect, test } from 'vitest';
import { parseSlash } from '../../src/channels/slash.ts';
import { openDeployment } from '../../src/deployment.ts';
import { decodeText } from '../../src/files/text-file.ts';
import { obey } from '../../src/index.ts';
import { PICK, pickTool, rig, runTask, scripted } from '../support/rig.ts';

test.each(['sim', 'Simulation', undefined])('the mode %s opens nothing', async (mode) => {
  await expect(openDeployment({ mode, config: {}, stateDir: '' } as any)).rejects.toThrow('Use one of cli, channel');
});

test('a UTF-16 file with a line of UTF-8 added to it is refused, with the line', () => {
  const bytes = Buffer.concat([Buffer.from('\uFEFFa: 1\n', 'utf16le'), Buffer.from('b: 2\n')]);
  expect(() => decodeText(bytes, 'config.yaml')).toThrow('config.yaml:2: this is not UTF-8 or UTF-16');
});

test('a space after the slash does not keep a stop back', () => {
  expect(['/ stop', '/ Cancel!', '/ 2 cups'].map((line) => parseSlash(line)?.command)).toEqual([
    'stop',
    'cancel',
    undefined,
  ]);
});

test("a visitor cannot end an operator's pause", async () => {
  const tool = pickTool();
  const harness = await rig(
    { model: scripted(PICK), tools: [tool] },
    { controls: { tools: { users: { visitor: [] } } } },
  );
  const replies = [];
  harness.send({ type: 'pause' });
  const on = async ({ status }) => {
    if (status !== 'paused') return;
    replies.push(await obey(harness, { type: 'step', userId: 'visitor' }));
    harness.actor.send({ type: 'continue', userId: 'visitor' });
    harness.send({ type: 'cancel' });
  };
  const { of } = await runTask(harness, { on });
  expect([replies, tool.runs, of('pause').at(-1).status]).toMatchObject([[{ outcome: 'refused' }], [], 'paused']);
});

test('a closed harness does not say that it has resumed its robot', async () => {
  const harness = await rig({ model: scripted(), driver: { halt() {} } });
  await obey(harness, { type: 'stop' });
  await harness.close();
  expect(await obey(harness, { type: 'resume' })).toMatchObject({ outcome: 'refused', robot: 'held' });
});
