/** The manifests: for each language, a command or a declared none for every check. */
import { readFileSync } from 'node:fs';
import { extname } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';

export const CHECKS = ['format', 'lint', 'compile', 'test'] as const;

const words = z.string().regex(/^\S.*$/);
const marker = z.string().transform((pattern) => new RegExp(pattern, 'm'));
const check = z.union([
  z.strictObject({ none: words }),
  z.strictObject({ run: words }),
  z.strictObject({ run: words, needs: z.record(words, marker), none: words, inputs: z.array(words).default([]) }),
]);
const language = z.strictObject({
  extensions: z.array(z.string().regex(/^\w+$/)).min(1),
  format: check,
  lint: check,
  compile: check,
  test: check,
});

export type Check = z.infer<typeof check>;

export const manifestsSchema = z.strictObject({
  version: z.literal(1),
  /** How to install each program. */
  install: z.record(words, words).transform((hints) => new Map(Object.entries(hints))),
  languages: z.record(words, language),
});

export const MANIFESTS = manifestsSchema.parse(
  parse(readFileSync(new URL('../../assets/languages.yaml', import.meta.url), 'utf8'), { merge: true }),
);

/** The name of the file's manifest, by its extension. The file need not exist. */
export function languageOf(file: string): string | undefined {
  const extension = extname(file).slice(1);
  return Object.entries(MANIFESTS.languages).find(([, { extensions }]) => extensions.includes(extension))?.[0];
}
