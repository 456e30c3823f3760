/** Programs written against fd41d0a, on today's build, after the upgrade steps. What they must print is what they printed on the release. */
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { ROOT } from '../cli/launch.ts';

const PROGRAMS = join(ROOT, 'test/released/programs');
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const released = (name) => read(`test/released/files/${name}`);

async function run(bin, ...args) {
  const cwd = mkdtempSync(join(tmpdir(), 'thea-released-'));
  const { PATH, THEA_RUNTIME_DIR } = process.env;
  const options = { cwd, env: { PATH, THEA_RUNTIME_DIR, HOME: cwd }, timeout: 50_000 };
  return new Promise<{ stdout: string; failure?: string }>((resolve) =>
    execFile(join(ROOT, 'node_modules/.bin', bin), args, options, (error, stdout) =>
      resolve({ stdout, failure: error?.message }),
    ),
  ).finally(() => rmSync(cwd, { recursive: true, force: true }));
}

/** Each export and flag of an api.txt, after the name of its entry point or command. */
const surface = (api: string) =>
  api
    .split(/^## /m)
    .slice(1)
    .flatMap((section) => {
      const title = section.slice(0, section.indexOf('\n'));
      const names = section.matchAll(/^(?:(?:class|type|interface|function|const) (\w+)|(-.*))/gm);
      return [title, ...Array.from(names, ([, name, flag]) => `${title}: ${name ?? flag}`)];
    });

test('every export, command and flag of the release is still there', () => {
  const [before, today] = [surface(released('api.txt')), surface(read('api.txt'))];
  expect(before).toEqual(expect.arrayContaining(['thea-harness/sim: createWorld', 'thea recover: -y, --yes']));
  expect(before.filter((each) => !today.includes(each))).toEqual([]);
});

test('the programs type-check', async () => {
  const { stdout, failure } = await run('tsc', '-p', PROGRAMS, '--pretty', 'false');
  expect(stdout.split('\n').filter((line) => /^\S/.test(line))).toEqual([]);
  expect(failure).toBeUndefined();
});

test.each(['names', 'library', 'commands', 'wrapper', 'simulation'])('%s.ts prints what it did', async (name) => {
  expect(await run('jiti', join(PROGRAMS, `${name}.ts`))).toEqual({ stdout: released(`${name}.out.txt`) });
});

/** Wrong results of the release: a failure that reached the model as a success, and a halt that was missing. */
const CORRECTED = [
  [/^postHooks \w+ false/, '[true,null]', '[false,"blocked_by_hook"]'],
  [/^evaluator \w+ failure/, '[true,null]', '[false,"evaluation_failed"]'],
  [/^evaluator \w+ process/, '"after"', '"halt","after"'],
] as const;

describe('machines.ts prints what it did', () => {
  const byLabel = (text: string) =>
    Object.fromEntries(
      text
        .trim()
        .split('\n')
        .map((line) => line.split(': ')),
    );
  let today;
  beforeAll(async () => {
    const { stdout, failure } = await run('jiti', join(PROGRAMS, 'machines.ts'));
    if (failure) throw new Error(failure);
    today = byLabel(stdout);
  });

  test.each(Object.entries(byLabel(released('machines.out.txt'))))('%s', (label, line) => {
    const [, wrong, right] = CORRECTED.find(([labels]) => labels.test(label)) ?? [undefined, '', ''];
    expect(today[label]).toBe(line.replace(wrong, right));
  });
});
