import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { listRunLogs, nextLogPath, trimRunLogs } from '../../src/store/run-log/folder.ts';
import { scratch } from './scratch.ts';

it.each([
  ['is in the past', '20260301T000000000Z', ['1970', '1970']],
  ['was in the future', '20990101T000000000Z', ['2026', '2027']],
  ['jumps about', '20260301T000000000Z', ['2099', '1970']],
])('case K2: when the clock %s, the latest logs are listed last and removed last', async (_, first, years) => {
  const dir = scratch();
  const logs = [join(dir, `${first}-0123456789ab.jsonl`)];
  writeFileSync(logs[0], '0123456789');
  for (const year of years) {
    logs.push(nextLogPath(dir, new Date(year).toISOString(), '0123456789ab'));
    writeFileSync(logs.at(-1)!, '0123456789');
  }
  await trimRunLogs(logs[2], 20);
  expect(await listRunLogs(dir)).toEqual(logs.slice(1));
});
