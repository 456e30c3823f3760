import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readProfile } from '../../src/store/memory/profile.ts';
import { rig, runTask, scripted } from '../support/rig.ts';
import { folder, SAVED } from './folder.ts';

const PROFILE = `# Embodiment Profile

## Operational Envelope

### Base Footprint
0.4 m square.

### Base Mobility
Holonomic.

### Reachable Workspace
0.7 m ahead.

## Perception Configuration

### Sensor Modalities
RGB and depth.

### Model-Visible Views
front, wrist

## Base-Relative Positions

### Camera Positions
front: (0.1, 0, 1.2)

### Initial Gripper Positions
(0.3, 0, 0.8)
`;

const write = (content: string | Buffer) => join(folder({ 'robot.md': content }), 'robot.md');

const TYPED: typeof SAVED = {
  'capitals in headings': (text) => text.replaceAll(/^#.*/gm, (line) => line.toUpperCase()),
  'no space after #': (text) => text.replaceAll('# ', '#'),
  'numbered headings with a colon': (text) => text.replaceAll(/^(##+) (.*)/gm, '$1 1.2 $2:'),
  'one level for every heading': (text) => text.replaceAll(/^#+/gm, '##'),
  'bold headings': (text) => text.replaceAll(/^### (.*)/gm, '**$1**'),
  'underlined headings': (text) => text.replaceAll(/^## (.*)/gm, '$1\n-----'),
  'labelled bullets': (text) => text.replaceAll(/^### (.*)\n/gm, '- **$1:** '),
  comments: (text) => text.replace('Holonomic.', 'Holonomic. <!-- was:\n### Base Footprint\n9 m -->'),
  'a section of its own': (text) => `${text}\n## Maintenance\nOil it.\n`,
};

test('the profile is in the system prompt', async () => {
  const model = scripted();
  await runTask(await rig({ model }, { embodiment_profile_file: write(PROFILE) }));
  expect(model.requests[0].system).toContain(PROFILE.trim());
});

test.each(Object.entries({ ...SAVED, ...TYPED }))('a profile with %s reads the same', async (_, save) => {
  expect(await readProfile(write(save(PROFILE)))).toBe(PROFILE.trim());
});

test('an item keeps its own subheadings and code blocks', async () => {
  const more = '#### Left arm\n0.7 m ahead.\n```yaml\n# metres\nreach: 0.7\n```';
  expect(await readProfile(write(PROFILE.replace('0.7 m ahead.', more)))).toContain(more);
});

test('each missing or empty item is named, with its line', async () => {
  const path = write(PROFILE.replace('Holonomic.', '').replace('Camera Positions', 'Cameras'));
  const error = await readProfile(path).catch((thrown) => thrown);
  expect(error.message.split('\n')).toEqual([
    expect.stringContaining(`${path}:8: "Base Mobility" is empty`),
    expect.stringContaining(`${path}:22: "Base-Relative Positions" has no "### Camera Positions"`),
  ]);
  await expect(readProfile(write(PROFILE.repeat(500)))).rejects.toThrow('the limit is 131072');
});
