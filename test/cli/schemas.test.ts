import { readdirSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseConfig } from '../../src/index.ts';
import { folder } from './launch.ts';

const [CONFIG, SUITE] = ['config.schema.json', 'suite.schema.json'];
const ajv = new Ajv({ strict: false, allErrors: true });
for (const name of [CONFIG, SUITE]) ajv.addSchema(JSON.parse(readFileSync(`assets/schemas/${name}`, 'utf8')), name);

const errorsOf = (schema: string, yaml: string) => (ajv.validate(schema, parse(yaml)) ? [] : ajv.errors!);

/** As an editor does: by the schema that the first line names. */
function check(file: string, expected: string) {
  const text = readFileSync(file, 'utf8');
  const named = /^# yaml-language-server: \$schema=(\S+)\n/.exec(text)?.[1] ?? 'nothing';
  const schema = fileURLToPath(new URL(named, pathToFileURL(file)));
  expect(schema).toBe(resolve('assets/schemas', expected));
  expect(errorsOf(basename(schema), text)).toEqual([]);
}

const shipped = ['assets', 'examples', 'suites']
  .flatMap((dir) => readdirSync(dir, { recursive: true, encoding: 'utf8' }).map((file) => join(dir, file)))
  .filter((file) => file.endsWith('.yaml') && !/(atlas|languages)\.yaml$/.test(file));

test.each(['config.yaml', ...shipped])('%s names its schema, and is valid by it', (file) => {
  check(file, 'tasks' in parse(readFileSync(file, 'utf8')) ? SUITE : CONFIG);
});

test('so does the config.yaml that `thea init` writes', async () => {
  const site = folder({});
  await site.run(['init', 'my robot']);
  check(join(site.dir, 'my robot/config.yaml'), CONFIG);
});

const STUDY = 'version: 1\ntasks: [{ name: a }]\n';

test.each([
  [CONFIG, 'llm: { modle: a }', 'modle'],
  [CONFIG, 'robot: { ros: { url: "ws://a", lasers: [{ topic: /scan, xm: 1 }] } }', 'xm'],
  [CONFIG, 'servers: [{ url: "http://a", header: {} }]', 'header'],
  [CONFIG, 'servers: { mcpServers: { maps: { comand: a } } }', 'comand'],
  [SUITE, `${STUDY}seed: [1]`, 'seed'],
  [SUITE, `${STUDY}safety: { pol_hz: 1 }`, 'pol_hz'],
  [SUITE, `${STUDY}variants: [{ name: b, config: { llm: { modle: a } } }]`, 'modle'],
])('%s refuses %j', (schema, yaml, key) => {
  expect(errorsOf(schema, yaml).map(({ params }) => params.additionalProperty)).toContain(key);
});

test.each([
  'llm:\n  provider: OpenAI\n  model:\nmemory:\nservers:',
  'our_factory: { any: thing }',
  'servers: { maps: { type: streamable-http, serverUrl: "http://a", autoApprove: [], disabled: false } }',
  'servers: [{ name: arm, command: a }, { mcpServers: { maps: { command: [npx, maps] } } }]',
])('the schema takes %j, as Thea does', (yaml) => {
  expect(() => parseConfig(parse(yaml))).not.toThrow();
  expect(errorsOf(CONFIG, yaml)).toEqual([]);
});
