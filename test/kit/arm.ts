import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { onTestFinished } from 'vitest';
import { createHarness } from '../../src/index.ts';
import { PYTHON, scratch, until } from '../mcp/servers.ts';
import { scripted } from '../support/rig.ts';

/** KIT_PYTHON tries another version of Python, or of the SDK. */
export const KIT_PYTHON = process.env.KIT_PYTHON ?? PYTHON;

/** One copy of arm.py, and what it has written down. */
export function arm(name = 'arm', more: object = {}) {
  const file = join(scratch(), 'record');
  const all = (): any[] =>
    existsSync(file)
      ? readFileSync(file, 'utf8')
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line))
      : [];
  const noted = (what: string) => all().filter((entry) => entry.what === what);
  return {
    entry: { name, command: KIT_PYTHON, args: [resolve('test/kit/arm.py'), file], startup_timeout_sec: 50, ...more },
    all,
    noted,
    until: (what: string, count = 1) => until(() => noted(what).length >= count),
    unplug: (part: string) => writeFileSync(`${file}.${part}`, ''),
  };
}

export const configOf = (entry: any, more: any = {}) => ({
  ...more,
  servers: [entry],
  robot: { mcp: { server: entry.name }, ...more.robot },
});

export async function open(config: object, responses: any[] = [], parts: object = {}) {
  const model = scripted(...responses);
  const harness = await createHarness(config, { model, ...parts });
  onTestFinished(() => harness.close());
  const events: any[] = [];
  harness.onEvent((event) => events.push(event));
  const of = (type: string) => events.filter((event) => event.type === type);
  return { harness, model, of, results: () => of('tool_result').map(({ result }) => result) };
}
