/** The motions that dead processes left open, from when the journal closes them until a model has been told. */
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { writeFileAtomic } from '../../files/text-file.ts';
import type { Intent } from '../../protocols/index.ts';
import { parseJson } from '../../text/json.ts';

const VERSION = 1;
const FILE = 'untold.json';
const MAX_INTENTS = 20;

export async function readUntold(robotDir: string): Promise<Intent[]> {
  const text = await readFile(join(robotDir, FILE), 'utf8').catch(() => '');
  return (parseJson(text) as { intents?: Intent[] } | undefined)?.intents ?? [];
}

export async function writeUntold(robotDir: string, intents: Intent[]): Promise<void> {
  const path = join(robotDir, FILE);
  if (!intents.length) return rm(path, { force: true });
  await writeFileAtomic(path, JSON.stringify({ version: VERSION, intents: intents.slice(-MAX_INTENTS) }), {
    mode: 0o600,
  });
}
