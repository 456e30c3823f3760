import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { distance, match } from '../../src/robot/scene-graph/geometry.ts';
import { nextLogPath, trimRunLogs } from '../../src/store/run-log/folder.ts';

vi.mock('node:fs/promises', { spy: true });

test('case D8: with 20,000 old run logs, a later Task looks only at its own, and the oldest still go', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'thea-logs-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const add = (n) => {
    const log = nextLogPath(dir, new Date(n * 1000).toISOString(), '0123456789ab');
    return (writeFileSync(log, '0123456789'), log);
  };
  const logs = Array.from({ length: 20_000 }, (_, n) => add(n));
  await trimRunLogs(logs.at(-1), 200_000);
  vi.mocked(lstat).mockClear();
  await trimRunLogs(add(20_000), 200_000);
  expect(lstat).toHaveBeenCalledTimes(1);
  const left = readdirSync(dir).sort();
  expect([left.length, left[0]]).toEqual([20_000, basename(logs[1])]);
});

test('case D8: 1,000 detections with one label find their objects, with each object asked once whether it may move', () => {
  const cups = (shift) => Array.from({ length: 1000 }, (_, n) => ({ label: 'cup', position: [n + shift, 0, 0], n }));
  const mayHaveMoved = vi.fn(() => true);
  const matched = match(cups(0.3).toReversed(), cups(0), mayHaveMoved);
  expect([...matched].filter(([seen, known]) => seen.n === known.n)).toHaveLength(1000);
  expect(mayHaveMoved).toHaveBeenCalledTimes(1000);
});

test('matching gives the pairs that sorting every pair by distance gives, ties included', () => {
  const place = fc.integer({ min: 0, max: 6 }).map((n) => n / 8);
  const things = fc.array(
    fc.record({ label: fc.constantFrom('cup', 'can'), position: fc.tuple(place, place, place), moves: fc.boolean() }),
  );
  const property = fc.property(things, things, (seen, known) => {
    const pairs = seen
      .flatMap((a) => known.map((b) => ({ a, b, cost: distance(a, b) })))
      .filter(({ a, b, cost }) => a.label === b.label && (cost <= 0.25 || b.moves))
      .sort((x, y) => x.cost - y.cost);
    const expected = new Map();
    for (const { a, b } of pairs) if (!expected.has(a) && ![...expected.values()].includes(b)) expected.set(a, b);
    const found = match(seen, known, ({ moves }) => moves);
    expect(seen.map((a) => known.indexOf(found.get(a)))).toEqual(seen.map((a) => known.indexOf(expected.get(a))));
  });
  fc.assert(property, { seed: 14, numRuns: 300 });
});
