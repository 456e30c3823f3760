import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it } from 'vitest';
import { parseConfigFile } from '../../src/config/config-file.ts';
import { parseEnvFile } from '../../src/config/env-file.ts';
import { loadSettings } from '../../src/runtime/settings.ts';
import { folder, ROOT } from './launch.ts';

const real = process.env;
afterEach(() => void (process.env = real));

function load(files: Record<string, string | Buffer>, env: Record<string, string> = {}, provider?: string) {
  const { dir } = folder({ 'config.yaml': '', '.env': '', ...files });
  process.env = { XDG_STATE_HOME: '/state', ...env };
  return loadSettings({ config: join(dir, 'config.yaml'), env: join(dir, '.env'), provider });
}

const YAML = 'llm:\n  provider: openai\n  model: m1\n  max_tokens: 99\n';
const SAVED_AS: Record<string, (text: string) => string | Buffer> = {
  'a byte-order mark': (text) => `\uFEFF${text}`,
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  'UTF-16': (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
  'trailing spaces': (text) => text.replaceAll('\n', '  \n'),
  'no-break spaces': (text) => text.replace(/^ {2}|(?<=:) /gm, (run) => '\u00A0'.repeat(run.length)),
  'no last line end': (text) => text.trimEnd(),
};

describe('config.yaml', () => {
  it.each(Object.keys(SAVED_AS))('and .env read the same with %s', async (name) => {
    const save = SAVED_AS[name]!;
    const { config } = await load({ 'config.yaml': save(YAML), '.env': save('FIRST=1\nLAST=two words\n') });
    expect(config.llm).toMatchObject({ provider: 'openai', model: 'm1', max_tokens: 99 });
    expect(process.env).toMatchObject({ FIRST: '1', LAST: 'two words' });
  });

  it('may be empty, and then gets the defaults of the launcher', async () => {
    const { config, stateDir } = await load({ 'config.yaml': 'safety:\nservers:\n' });
    expect(stateDir).toBe('/state/thea-harness');
    expect(config).toMatchObject({
      llm: { provider: 'anthropic' },
      robot: { id: 'default' },
      state: { dir: stateDir },
    });
  });

  it('and .env.example of the checkout are valid, also with every comment switched on', async () => {
    const text = readFileSync(join(ROOT, 'config.yaml'), 'utf8').replace(/^( *)# (?=[a-z_]+:| )/gm, '$1');
    const { config } = await load({ 'config.yaml': text, '.env': readFileSync(join(ROOT, '.env.example')) });
    expect(config.robot.mcp?.server).toBe(config.servers[0]!.name);
    expect(config.controls.approval.tools).toBe('motion');
  });

  it('names the file, the line and the nearest key of every mistake', async () => {
    const text = 'llm:\n  modle: x\nsaftey: {}\nservers:\n  - name: a\n    comand: b\nmine: { a: 1 }\n';
    const error = await load({ 'config.yaml': text }).catch((thrown) => thrown);
    expect(error.message.split('\n')).toEqual([
      expect.stringMatching(/config\.yaml:2: llm\.modle: .*"model"/),
      expect.stringMatching(/config\.yaml:3: saftey: .*"safety"/),
      expect.stringMatching(/config\.yaml:6: servers\.0\.comand: .*"command"/),
    ]);
  });

  it.each([
    ['a tab', 'llm:\n\tmodel: x\n', /:2: .*tab/],
    ['a key set twice', 'llm: {}\nsafety: {}\nllm: {}\n', /:3: .*twice/],
    ['an open quote', 'llm:\n  model: "x\n', /:\d: not valid YAML/],
    ['a colon in a value', 'llm:\n  model: a: b\n', /:2: .*quotes/],
    ['a key that lost its indentation', 'controls:\napproval: { tools: motion }\n', /:2: approval: .*Indent it/],
    ['a value that lost its indentation', `${YAML}temperature: 0\n`, /:5: temperature: .*Indent it/],
    ['a list', '- llm\n', /:1: .*mapping/],
    ['a star', 'llm:\n  model: *x\n', /:2: .*quotes/],
    ['a Python tag', 'mine: !!python/object:a.B {}\n', /:1: not valid YAML/],
    ['deep nesting', `mine: ${'['.repeat(40)}${']'.repeat(40)}`, /:1: nested more than 32/],
    ['very deep nesting', `mine: ${'['.repeat(100_000)}`, /:1: nested more than 32/],
    ['too many bytes', `# ${'x'.repeat(300_000)}`, /limit is 262144/],
  ])('refuses %s', async (_, text, message) => {
    await expect(load({ 'config.yaml': text })).rejects.toMatchObject({
      name: 'ConfigError',
      message: expect.stringMatching(message),
    });
  });

  it('refuses aliases that multiply', () => {
    const levels = Array.from({ length: 12 }, (_, i) => `a${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]`);
    expect(() => parseConfigFile(['a0: &a0 [x]', ...levels].join('\n'), 'c.yaml')).toThrow(/c\.yaml: .*alias/);
  });

  it("reads Python's yes, off and 200_000 where a value is wanted, and nowhere else", async () => {
    const text = `context: { compaction: { enabled: off, context_window: 200_000, reserve_tokens: "500" } }
controls: { sandbox: { place: { relation: { one_of: [on, no] }, y: { max: 1 } } } }`;
    const { config } = await load({ 'config.yaml': text });
    expect(config.context.compaction).toMatchObject({ enabled: false, context_window: 200_000, reserve_tokens: 500 });
    expect(config.controls.sandbox.place).toEqual({ relation: { one_of: ['on', 'no'] }, y: { max: 1 } });
  });

  it("drops one provider's model, key and URL for another's, and keeps them for the same", async () => {
    const files = { 'config.yaml': `${YAML}  api_key: secret\n  api_key_env: MINE\n  base_url: http://127.0.0.1/v1\n` };
    const changed = (await load(files, { LLM_PROVIDER: 'qwen' }, 'DeepSeek')).config.llm;
    expect(changed).toEqual({ provider: 'deepseek', max_tokens: 99, max_retries: 2, timeout_sec: 180 });
    expect((await load(files, { LLM_PROVIDER: 'openai' })).config.llm).toMatchObject({
      model: 'm1',
      api_key: 'secret',
    });
    await expect(load(files, {}, 'opnai')).rejects.toThrow(/Did you mean "openai"/);
  });
});

describe('.env', () => {
  it.each([
    ['export A=1', '1'],
    ['  A = 1  ', '1'],
    ['A="x # y" # note', 'x # y'],
    ["A='a\\n'", 'a\\n'],
    ['A="x#y" # note', 'x#y'],
    ['A="\'x"', "'x"],
    ['A="one\n\ntwo=\nthree" # note', 'one\n\ntwo=\nthree'],
    ['A=a=b==', 'a=b=='],
    ['A="one\ntwo"', 'one\ntwo'],
    ['B=2\nA=${B}/${NONE:-3}', '2/3'],
    ['A= # none yet', undefined],
    ['A=1\nA=2', '2'],
  ])('reads %j', (text, value) => {
    const { values, problems } = parseEnvFile(text, '.env', {});
    expect([values.get('A'), problems]).toEqual([value, []]);
  });

  it.each(['sk-secret', 'A=sk-secret#1', 'A=#sk-secret', 'A=${A}/sk-secret', 'A="sk-secret', 'A=“sk-secret”'])(
    'names the line of %j, not its text',
    (line) => {
      const { values, problems } = parseEnvFile(`# keys\n${line}\nNEXT="kept"`, '.env', {});
      expect(problems).toEqual([expect.stringMatching(/^\.env:2: /)]);
      expect(problems[0]).not.toContain('sk-secret');
      expect(values.get('NEXT')).toBe('kept');
    },
  );

  it('yields to the real environment, unless that is empty', async () => {
    const env = { A: 'real', B: '', LARK_APP_ID: '', CUDA_VISIBLE_DEVICES: '' };
    await load({ '.env': 'A=file\nB=file\nC=\n' }, env);
    expect(process.env).toEqual({ A: 'real', B: 'file', CUDA_VISIBLE_DEVICES: '', XDG_STATE_HOME: '/state' });
  });
});
