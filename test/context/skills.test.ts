import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readSkills } from '../../src/store/memory/skills-folder.ts';
import { ConfigError, createHarness } from '../../src/index.ts';
import { folder as deployment, MOCK, replay } from '../cli/launch.ts';
import { call, rig, runTask, scripted } from '../support/rig.ts';
import { folder, SAVED } from './folder.ts';

const skill = (front: string) => `---\n${front}\n---\n\nClear the cups first.\n\n---\nThen report.\n`;
const TIDY = skill('name: tidy\ndescription: Tidy a desk.');
const LOAD = call('load_skill', { name: 'tidy' });
const resource = (name: string) => call('load_skill_resource', { name: 'tidy', resource: name });

async function readAll(dir: string) {
  const warnings: string[] = [];
  return { skills: await readSkills(dir, (warning) => warnings.push(warning)), warnings };
}

async function read(content: string | Buffer) {
  const { skills, warnings } = await readAll(folder({ 'tidy/SKILL.md': content }));
  expect(warnings).toEqual([]);
  return skills;
}

test('case G7: a body comes as the result of load_skill, so the cached prompt stays, and it ends with the Task', async () => {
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
  expect(new Set(systems).size).toBe(1);
  const sent = model.requests.map(({ messages }) => JSON.stringify(messages));
  expect(sent.map((text) => text.includes('cups first'))).toEqual([false, true, true, true, false]);
  expect(sent.map((text) => text.includes('warm water'))).toEqual([false, false, true, true, false]);
  expect(results[2]).toMatchObject({ kind: 'unknown_skill', reason: expect.stringContaining('tidy, wash') });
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
  ['description: Tidy.\nargument-hint: [room] [--fast]\nallowed-tools: Bash(git:*): all', 'Tidy.'],
  ['description: Tidy.\nargument-hint: [action] — e.g. "list", "status"', 'Tidy.'],
  ['description: Tidy.\ndependencies: [ray[train], torch, transformers]', 'Tidy.'],
  ["description: 'Clear the user's desk'", "Clear the user's desk"],
  ['description: "Match \\d+ cups"', 'Match \\d+ cups'],
  ['description:\n  "Review it". Pairs with wash: tidy first', '"Review it". Pairs with wash: tidy first'],
  ['description: Two\nlines, not indented', 'Two lines, not indented'],
  ['description: Tidy.\nmetadata:\n\tname: other\n  description: Other.', 'Tidy.'],
  [`description: Tidy.\nx: ${'['.repeat(4000)}${']'.repeat(4000)}`, 'Tidy.'],
  ['Description:[beta] 整理桌面', '[beta] 整理桌面'],
])('front matter %# is read as it was meant', async (line, description) => {
  expect(await read(skill(`name: tidy\n${line}`))).toMatchObject([{ name: 'tidy', description }]);
});

test.each([
  ['a comment above it', `<!-- Generated.\nDo not edit. -->\n${TIDY}`],
  ['no name', skill('description: Tidy a desk.')],
  ['an indent and quoted keys', skill('  "name": tidy\n  "description": Tidy a desk.')],
])('front matter with %s reads the same', async (_, content) => {
  expect(await read(content)).toEqual(await read(TIDY));
});

test.each([
  ['no front matter', '# Tidy\n\nCups first.', { description: 'Tidy Cups first.' }, /:1: there is no "description:"/],
  ['an empty description', skill('description:'), { description: expect.stringMatching(/^Clear/) }, /first words/],
  ['a key twice', skill('name: a\ndescription: b\nname: c'), { name: 'a' }, /:4: "name:" is there twice/],
  ['another name', skill('name: Tidy Up\ndescription: b'), { name: 'Tidy Up' }, /goes by "Tidy Up"/],
  [
    'a long description',
    skill(`description: ${'b'.repeat(9000)}`),
    { description: `${'b'.repeat(1999)}…` },
    /:2: .*2000/,
  ],
  ['no end to it', '\n---\nname: a\n', undefined, /:2: .*never ends.*left out/],
  ['no body', '---\nname: a\ndescription: b\n---\n', undefined, /:4: .*no instructions/],
  ['nothing', '', undefined, /:1: .*no instructions/],
  ['Latin-1', Buffer.from(skill('name: a\ndescription: café'), 'latin1'), undefined, /:3: .*as UTF-8/],
  ['too many bytes', TIDY + 'x'.repeat(300_000), undefined, /the limit is 262144/],
  ['a ban in other words', skill('description: b\ndisable-model-invocation: yes'), undefined, /disable-model/],
  ['a ban', skill('description: b\ndisable-model-invocation: true'), undefined, /disable-model-invocation/],
])('a SKILL.md with %s costs one warning, with its place', async (_, content, loaded, warning) => {
  const { skills, warnings } = await readAll(folder({ 'a/SKILL.md': content, 'tidy/SKILL.md': TIDY }));
  expect(skills).toMatchObject([...(loaded ? [loaded] : []), { name: 'tidy' }]);
  expect(warnings).toEqual([expect.stringMatching(warning)]);
  expect(warnings[0]).toContain('a/SKILL.md');
});

test('a folder as people collect it starts, and the operator is told what is missing from it', async () => {
  const dir = folder({
    'a copy/SKILL.md': skill('name: tidy\ndescription: The spare.'),
    'tidy/SKILL.md': TIDY,
    'tidy/notes.md': 'Glass',
    [`tidy/${'d/'.repeat(9)}file`]: '',
    'big/SKILL.md': skill('description: Big.'),
    'big/notes.md': 'Glass',
    ...Object.fromEntries(Array.from({ length: 501 }, (_, index) => [`big/data/${index}`, ''])),
    'kitchen/wash/SKILL.md': TIDY,
    'loose.md': TIDY,
    'packed.zip': 'PK',
    'saved/SKILL.md.txt': TIDY,
    'SKILL.md': TIDY,
    'README.md': '# Our Skills',
    'shared/style.md': 'Be brief.',
    '__MACOSX/tidy/SKILL.md': '',
  });
  symlinkSync(join(dir, 'gone'), join(dir, 'broken'));
  symlinkSync(join(dir, 'loop'), join(dir, 'loop'));
  symlinkSync(folder({ 'SKILL.md': skill('description: Linked.') }), join(dir, 'linked'));
  const model = scripted(call('load_skill', { name: 'big' }));
  const harness = await rig({ model, warnings: ['Given.'] }, { skills: { dir } });
  expect(harness.skills.map(({ description }) => description)).toEqual(['Tidy a desk.', 'Big.', 'Linked.']);
  expect((await runTask(harness)).results[0].resources).toContain('notes.md');
  expect(harness.warnings).toEqual(
    [
      /^Given/,
      /SKILL.md: a Skill needs a folder of its own/,
      /a copy.*goes by "tidy"/,
      /big: .*past the first 500/,
      /broken: this link leads nowhere/,
      /kitchen.wash: this is too deep/,
      /loop: this cannot be read \(ELOOP/,
      /loose.md: a Skill needs a folder/,
      /packed.zip: .*Unpack it/,
      /SKILL.md.txt: name this file SKILL.md/,
      /a copy: .*tidy is named "tidy" too/,
      /tidy: .*more than 8 levels deep/,
    ].map((each) => expect.stringMatching(each)),
  );
});

test('the launcher prints the warning and goes on, and --check passes with it', async () => {
  const site = deployment({
    'config.yaml': `${MOCK}skills: { dir: skills }`,
    'replay.jsonl': replay({ text: 'Done.' }),
    'skills/tidy/SKILL.md': TIDY,
    'skills/odd/SKILL.md': '---\nname: odd',
  });
  for (const { code, stdout, stderr } of await Promise.all([site.run(['--instruction', 'Go']), site.run(['--check'])]))
    expect([code, (stdout + stderr).match(/never\s+ends/g)?.length]).toEqual([0, 1]);
});

test('a mistake in the configuration itself is still refused, and every one is listed', async () => {
  const dir = folder({ 'SKILL.md': TIDY });
  const config = { skills: { dir }, embodiment_profile_file: join(dir, 'gone.md') };
  const error = await createHarness(config, { model: scripted() }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  expect(error.message.split('\n')).toEqual([
    expect.stringMatching(/^skills\.dir: .*the folder of one Skill/),
    expect.stringMatching(/^embodiment_profile_file: .*no such file/),
  ]);
});
