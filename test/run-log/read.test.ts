import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readRunLog } from '../../src/store/run-log/read.ts';
import { scripted } from '../support/rig.ts';
import { recorded, scratch } from './scratch.ts';

function fileOf(content: string | Buffer) {
  const path = join(scratch(), 'run.jsonl');
  writeFileSync(path, content);
  return path;
}

it('loses only the line that a crash tore', async () => {
  const { log, events } = await recorded({ model: scripted() });
  const read = await readRunLog(fileOf(readFileSync(log).subarray(0, -20)));
  expect(read.events).toEqual(events.slice(0, -1));
  expect(read.damaged).toEqual([read.lines.length + 1]);
});

it.each(['utf8', 'utf16le'] as const)(
  'reads bare events saved as %s with a byte-order mark and CRLF',
  async (encoding) => {
    const { events } = await recorded({ model: scripted() });
    const text = `\uFEFF${events.map((event) => JSON.stringify(event)).join(' \r\n')}\r\n`;
    expect(await readRunLog(fileOf(Buffer.from(text, encoding)))).toMatchObject({ events, damaged: [] });
  },
);

it.each([
  ['', /is not a run log/],
  ['llm:\n  provider: mock\n', /is not a run log/],
  ['{"type":"run_log","version":2}\n', /version 2.*Upgrade/],
])('refuses %j, and says why', async (content, message) => {
  await expect(readRunLog(fileOf(content))).rejects.toMatchObject({
    name: 'ConfigError',
    message: expect.stringMatching(message),
  });
});
