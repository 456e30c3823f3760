import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { replay } from '../cli/launch.ts';
import { launchChromium } from '../support/chromium.ts';
import { BOTTLE, EVAL, SLOW, SPONGE, study } from './study.ts';

test(
  'names and reports stay text in the page, the CSV and the terminal, and the page needs no other file',
  SLOW,
  async () => {
    const [markup, formula] = ['<img src=x.png><b>&amp;', '=SUM(1,2) "sic"'];
    const { run, dir, result } = study(
      {
        name: `</title>${markup}`,
        llm: { provider: 'mock', replay_path: 'replay.jsonl' },
        tasks: [
          { ...SPONGE, name: '@sponge' },
          { ...BOTTLE, name: markup },
        ],
        variants: [{ name: '-one\u001b[31m' }, { name: markup }],
      },
      { 'replay.jsonl': replay({ text: formula }) },
    );
    const { code, stdout, stderr } = await run(EVAL);
    expect(code).toBe(0);
    expect(stdout + stderr).not.toContain('\u001b');
    const [heading, row] = result('episodes.csv').split('\r\n');
    expect(heading).toMatch(/,worker,log,counted,true_claims,false_claims,scored_by,/);
    expect(row).toContain(",'@sponge,'-one");
    expect(row).toContain(`,"'=SUM(1,2) ""sic""",`);

    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    const asked: string[] = [];
    page.on('request', (request) => asked.push(request.url()));
    const url = pathToFileURL(join(dir, 'studies/suite/report.html')).href;
    await page.goto(url);
    expect(await page.textContent('h1')).toBe(`</title>${markup}`);
    expect(await page.locator('img:not([src^="data:image/jpeg"]), b, script').count()).toBe(0);
    expect(await page.locator('table').first().locator('tr').allInnerTexts()).toEqual([
      expect.stringContaining(markup),
      expect.stringMatching(/^@sponge[^]*1 of 1\t1 of 1$/),
      expect.stringMatching(/0 of 1\t0 of 1$/),
      expect.stringContaining('1 of 2'),
    ]);
    expect(await page.locator('svg').first().textContent()).toContain('50.0% (1 of 2)');
    expect(await page.textContent('details')).toContain(formula);
    expect(asked.filter((each) => !each.startsWith('data:'))).toEqual([url]);
  },
);

test('failures are grouped by cause, and lead to their steps and their last pictures', SLOW, async () => {
  const miss = { tool_calls: [{ name: 'pick_object', input: { target: 'nothing_1' } }] };
  const { run, dir } = study(
    { llm: { provider: 'mock', replay_path: 'replay.jsonl' }, seeds: [1, 2], tasks: [BOTTLE, SPONGE] },
    { 'replay.jsonl': replay(miss, { text: 'I cannot.' }) },
  );
  await run(EVAL);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(pathToFileURL(join(dir, 'studies/suite/report.html')).href);
  expect(await page.locator('.causes tr').allInnerTexts()).toEqual([
    expect.any(String),
    expect.stringMatching(/^It ended without the job done, after pick_object had failed[^]*nothing_1[^]*\t2\t1, 2$/),
  ]);
  await page.click('.causes a:text("2")');
  const episode = page.locator('#episode-2');
  expect(await episode.innerText()).toMatch(/pick_object target=nothing_1[^]*thea inspect logs\/2/);
  expect(await episode.isVisible()).toBe(true);
  expect(await episode.locator('img').evaluate((image: any) => image.naturalWidth)).toBe(256);
});

test("a judge's mistakes are counted only where it is not the scorer", SLOW, async () => {
  const variants = [{ name: 'exact' }, { name: 'stamp', evaluator: 'always_pass' }];
  const { run, result } = study({ llm: { provider: 'planner' }, variants });
  expect((await run([...EVAL, '--variant', 'exact'])).stdout).not.toContain('False failures');
  expect(result('report.html')).not.toContain('<th>False failures');
  expect((await run(EVAL)).stdout).toMatch(/False failures\nexact .*–\nstamp .*0 of \d/);
});
