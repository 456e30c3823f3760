import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readSkills } from '../../src/store/memory/skills-folder.ts';
import { ConfigError, createHarness } from '../../src/index.ts';
import { call, rig, runTask, scripted } from '../support/rig.ts';
import { folder, SAVED } from './folder.ts';

const skill = (front: string) => `---\n${front}\n---\n\nClear the cups first.\n\n---\nThen report.\n`;
const TIDY = skill('name: tidy\ndescription: Tidy a desk.');
const LOAD = call('load_skill', { name: 'tidy' });
const resource = (name: string) => call('load_skill_resource', { name: 'tidy', resource: name });
const read = (content: string | Buffer) => readSkills(folder({ 'tidy/SKILL.md': content }));

test('one body is held from load_skill until the Task ends, and never enters the history', async () => {
  const base_dir = folder({
    'skills/tidy/SKILL.md': TIDY,
    'skills/wash/SKILL.md': '---\nname: wash\ndescription: Wash up.\n---\nUse warm water.',
    'skills/README.md': 'Not a Skill.',
  });
  const model = scripted(LOAD, call('load_skill', { name: 'wash' }), call('load_skill', { name: 'fly' }));
  const harness = await rig({ model }, { paths: { base_dir }, skills: { dir: 'skills' } });
  const { results } = await runTask(harness);
  await runTask(harness);
  const systems = model.requests.map(({ system }) => system);
  expect(systems[0]).toContain('- `tidy`: Tidy a desk.');
  expect(systems.map((system) => system.includes('cups first'))).toEqual([false, true, false, false, false]);
  expect(systems.map((system) => system.includes('warm water'))).toEqual([false, false, true, true, false]);
  expect(results[2]).toMatchObject({ kind: 'unknown_skill', reason: expect.stringContaining('tidy, wash') });
  expect(JSON.stringify(harness.history.messages)).not.toContain('cups first');
});

test("a resource is text inside the loaded Skill's folder, up to 50,000 characters", async () => {
  const dir = folder({
    'tidy/SKILL.md': TIDY,
    'tidy/notes/bins.md': '\uFEFFGlass\r\nPaper',
    'tidy/long.txt': 'x'.repeat(60_000),
    'tidy/photo.png': Buffer.from([0x89, 0x50, 0xff, 0]),
    'tidy/.private': 'hidden words',
    'tidy/swapped.md': 'plain',
    'outside.md': 'hidden words',
  });
  symlinkSync(join(dir, 'outside.md'), join(dir, 'tidy/link.md'));
  const refused = ['.private', 'link.md', '../outside.md', join(dir, 'outside.md'), 'photo.png', 'swapped.md'];
  const model = scripted(resource('long.txt'), LOAD, ...['notes/bins.md', 'long.txt', ...refused].map(resource));
  const harness = await rig({ model }, { skills: { dir } });
  rmSync(join(dir, 'tidy/swapped.md'));
  symlinkSync(join(dir, 'outside.md'), join(dir, 'tidy/swapped.md'));
  const [early, , bins, long, ...rest] = (await runTask(harness)).results;
  expect(early.kind).toBe('skill_not_loaded');
  expect(bins).toMatchObject({ content: 'Glass\nPaper', truncated: false });
  expect([long.content.length, long.truncated]).toEqual([50_000, true]);
  expect(rest.map(({ success }) => success)).toEqual(refused.map(() => false));
  expect(JSON.stringify(model.requests)).not.toContain('hidden words');
});

test.each(Object.entries(SAVED))('a SKILL.md with %s reads the same', async (_, save) => {
  expect(await read(save(TIDY))).toEqual(await read(TIDY));
});

test.each([
  ['description: Use when: the desk is a mess', 'Use when: the desk is a mess'],
  ['description: Put it in bin #2 # for now', 'Put it in bin #2'],
  ['description: "Tidy" means: clear', '"Tidy" means: clear'],
  ['description: "Quoted: yes" # why', 'Quoted: yes'],
  ["description: 'It''s tidy'", "It's tidy"],
  ['description: >-\n  Two\n  lines: folded', 'Two lines: folded'],
  ['description: Two\n  lines: wrapped\nmetadata:\n  tags: [a, b]', 'Two lines: wrapped'],
  ['Description:[beta] 整理桌面', '[beta] 整理桌面'],
])('%j is read as it was meant', async (line, description) => {
  expect(await read(skill(`name: tidy\n${line}`))).toMatchObject([{ name: 'tidy', description }]);
});

test.each([
  ['no front matter', '# Tidy', /SKILL\.md:1: a Skill starts with/],
  ['no end to it', '\n---\nname: a\n', /SKILL\.md:2: .*never ends/],
  ['an empty description', skill('name: a\ndescription:'), /SKILL\.md:3: .*"description:"/],
  ['a key twice', skill('name: a\ndescription: b\nname: c'), /SKILL\.md:4: .*not valid YAML/],
  ['no body', '---\nname: a\ndescription: b\n---\n', /SKILL\.md:4: .*no instructions/],
  ['Latin-1', Buffer.from(skill('name: a\ndescription: café'), 'latin1'), /SKILL\.md:3: .*Save the file as UTF-8/],
  ['deep nesting', skill(`name: a\ndescription: b\nx: ${'['.repeat(4000)}${']'.repeat(4000)}`), /:4: .*16 levels/],
  ['long front matter', skill(`name: a\ndescription: ${'b'.repeat(9000)}`), /8192 characters/],
  ['too many bytes', TIDY + 'x'.repeat(300_000), /the limit is 262144/],
])('a SKILL.md with %s is refused, with its place', async (_, content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});

test('every problem is listed at once', async () => {
  const dir = folder({
    'a/SKILL.md': TIDY,
    'b/SKILL.md': TIDY,
    'c/SKILL.md': skill('name: deep\ndescription: Deep.'),
    [`c/${'d/'.repeat(9)}file`]: '',
  });
  const config = { skills: { dir }, embodiment_profile_file: join(dir, 'gone.md') };
  const error = await createHarness(config, { model: scripted() }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  expect(error.message.split('\n')).toEqual([
    expect.stringMatching(/^skills\.dir: .*is named "tidy" too/),
    expect.stringContaining('8 levels deep'),
    expect.stringMatching(/^embodiment_profile_file: .*no such file/),
  ]);
});
