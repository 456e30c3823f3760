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
    expect(await page.locator('img, b, script').count()).toBe(0);
    expect(await page.locator('h2').allTextContents()).toEqual(
      expect.arrayContaining(['All tasks', '@sponge', markup]),
    );
    expect(await page.locator('svg').first().textContent()).toContain('50.0% (1 of 2)');
    expect(await page.textContent('details')).toContain(formula);
    expect(asked).toEqual([url]);
  },
);
