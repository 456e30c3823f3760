/** A folder with a suite in it, and the readers of a study's files. */
import { stringify } from 'yaml';
import type { Attempt } from '../../src/studies/attempt.ts';
import type { Summary } from '../../src/studies/summary.ts';
import { folder } from '../cli/launch.ts';
import { KEY } from '../support/loopback-openai.ts';

export const SLOW = { timeout: 240_000 };
export const PATIENT = { timeout: 200_000 };
export const EVAL = ['eval', 'suite.yaml'];
export const WITH_KEY = { OPENAI_API_KEY: KEY };

export const BOTTLE = { name: 'bottle', instruction: 'put the bottle on the table', goal: { bottle: 'table' } };
/** The sponge starts on the table, so an episode succeeds without a motion. */
export const SPONGE = { name: 'sponge', instruction: 'leave the sponge where it is', goal: { sponge: 'table' } };

export const served = (server: { url: string }) => ({
  provider: 'openai',
  model: 'loopback',
  base_url: server.url,
  max_retries: 0,
});

export function study(suite: object, files: Record<string, string> = {}) {
  const text = (changes = {}) =>
    stringify({ version: 1, seeds: [1], tasks: [BOTTLE], variants: [{ name: 'thea' }], ...suite, ...changes });
  const place = folder({ 'suite.yaml': text(), ...files });
  const result = (name: string) => place.read(`studies/suite/${name}`);
  return {
    ...place,
    result,
    change: (changes: object) => place.write('suite.yaml', text(changes)),
    summary: (): Summary => JSON.parse(result('summary.json')),
    attempts: (): Attempt[] =>
      result('episodes.jsonl')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
  };
}
