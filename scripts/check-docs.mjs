// Type-checks every TypeScript block of the docs and every example against the built package, parses every
// configuration block, and follows every link between pages.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { parse } from 'yaml';
import { configSchema } from '../dist/config/schema.js';
import { parseConfig } from '../dist/config/parse-config.js';

// Inside the package, so that `thea-harness` resolves to it.
const SCRATCH = '.thea/doc-blocks';
const pages = ['README.md', ...readdirSync('docs').flatMap((file) => (file.endsWith('.md') ? `docs/${file}` : []))];
const problems = [];
const anchorsOf = (page) =>
  [...readFileSync(page, 'utf8').matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

rmSync(SCRATCH, { recursive: true, force: true });
mkdirSync(SCRATCH, { recursive: true });
for (const page of pages) {
  const text = readFileSync(page, 'utf8');
  for (const { 1: language, 2: code, index } of text.matchAll(/^```(ts|yaml)\n([^]*?)^```/gm)) {
    const line = text.slice(0, index).split('\n').length;
    // The blank lines make tsc's line numbers those of the page.
    if (language === 'ts')
      writeFileSync(join(SCRATCH, `${basename(page)}-${line}.ts`), `${'\n'.repeat(line)}${code}\nexport {};\n`);
    else
      try {
        const value = parse(code);
        if (Object.keys(value ?? {}).every((key) => key in configSchema.shape)) parseConfig(value);
      } catch (error) {
        problems.push(`${page}:${line}: ${error.message}`);
      }
  }
  for (const [, path, anchor] of text.matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)/g)) {
    const target = path ? join(dirname(page), path) : page;
    if (!existsSync(target) || (anchor && !anchorsOf(target).includes(anchor)))
      problems.push(`${page}: the link to ${path}${anchor ? `#${anchor}` : ''} leads nowhere`);
  }
}

const compilerOptions = { noEmit: true, declaration: false, rootDir: '../..' };
const include = ['.', '../../examples', '../../assets'];
writeFileSync(
  join(SCRATCH, 'tsconfig.json'),
  JSON.stringify({ extends: '../../tsconfig.json', compilerOptions, include }),
);
if (spawnSync('npx', ['tsc', '-p', SCRATCH], { stdio: 'inherit' }).status !== 0)
  problems.push('Some examples do not type-check.');
rmSync(SCRATCH, { recursive: true });

console.log(problems.join('\n') || `${pages.length} pages are sound.`);
process.exitCode = problems.length ? 1 : 0;
