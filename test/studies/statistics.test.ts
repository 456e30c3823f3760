import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mcNemar, pairedDifference, wilson } from '../../src/studies/statistics.ts';
import { exactInterval, predictedRate, runStepChain } from './step-chain.ts';
import { seeded } from '../../src/sim/world/random.ts';

const near = (values: number[], digits: number) => values.map((value) => expect.closeTo(value, digits));
const pairs = (both: number, only_second: number, only_first: number, neither: number) => ({
  both,
  only_first,
  only_second,
  neither,
});

test("intervals and tests agree with SciPy's binomtest", () => {
  expect(wilson(81, 263)).toEqual(near([0.25528852, 0.36620958], 7));
  expect(exactInterval(1814, 2000, 0.999)).toEqual(near([0.88382433, 0.92705819], 7));
  expect(exactInterval(2000, 2000, 0.999)).toEqual(near([0.99620676, 1], 7));
  expect(mcNemar(pairs(20, 12, 2, 16))).toBeCloseTo(0.01293945, 7);
  expect(mcNemar(pairs(0, 1400, 1600, 0))).toBeCloseTo(0.00027856, 7);
  expect(mcNemar(pairs(5, 0, 0, 5))).toBe(1);
});

test.each([
  [pairs(36, 12, 2, 0), [0.0569, 0.3404]],
  [pairs(20, 12, 2, 16), [0.0562, 0.3292]],
  [pairs(0, 30, 0, 0), [0.8395, 1]],
  [pairs(30, 0, 0, 24), [-0.0358, 0.0358]],
])("the paired interval of %o is Newcombe's", (table, interval) => {
  expect(pairedDifference(table).interval).toEqual(near(interval, 4));
});

test('a paired interval holds its difference, and stays within ±1', () => {
  const cell = fc.nat(40);
  const holds = fc.property(cell, cell, cell, cell, (...cells) => {
    fc.pre(cells.some(Boolean));
    const { difference, interval } = pairedDifference(pairs(...cells));
    return (
      -1 - 1e-9 <= interval[0] && interval[0] <= difference && difference <= interval[1] && interval[1] <= 1 + 1e-9
    );
  });
  expect(fc.check(holds, { seed: 1, numRuns: 500 }).counterexample).toBeNull();
});

test("the formula gives the paper's two figures", () => {
  const chain = { steps: 5, chance: 0.8, attempts: 5 };
  expect([predictedRate({ ...chain, accuracy: 0.93 }), predictedRate(chain)]).toEqual(near([0.907, 0.328], 3));
});

test.each([undefined, 0.6, 0.93])(
  'at accuracy %s the charts end each episode as a plain loop would',
  async (accuracy) => {
    const chain = { steps: 3, chance: 0.7, attempts: 2, accuracy };
    const plainly = (seed: number) => {
      const [luck, sight] = [seeded(seed, 1), seeded(seed, 2)];
      const step = () => {
        for (let attempt = 0; attempt < chain.attempts; attempt++) {
          const worked = luck() < chain.chance;
          if (accuracy === undefined || worked === sight() < accuracy) return worked;
        }
        return false;
      };
      return step() && step() && step();
    };
    const seeds = Array.from({ length: 60 }, (_, at) => 1_000_000 + at);
    const measured = [];
    for (const seed of seeds) measured.push(await runStepChain(chain, seed));
    expect(measured).toEqual(seeds.map(plainly));
    expect(new Set(measured).size).toBe(2);
  },
);
