import { mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import { atomic } from '../../files/atomic.ts';
import { decodeText } from '../../files/text-file.ts';
import { ConfigError, firstIssue, isMissing, messageOf } from '../../protocols/index.ts';
import { type SavedGraph, savedGraphSchema } from './schema.ts';

/** A file that cannot be read is left as it is, and nothing is written over it. */
export function readGraph(file: string): SavedGraph | undefined {
  try {
    return savedGraphSchema.parse(JSON.parse(decodeText(readFileSync(file), file, { lenient: true }).text));
  } catch (error) {
    if (isMissing(error)) return undefined;
    const cause = error instanceof z.ZodError ? firstIssue(error) : messageOf(error);
    throw new ConfigError(`${file} is not a version 1 Scene Graph (${cause}). Move it away to start an empty one.`);
  }
}

/** A crash leaves the old file or the new one, never a part of either. */
export function writeGraph(file: string, graph: SavedGraph): void {
  mkdirSync(dirname(file), { recursive: true });
  atomic.sync(file, JSON.stringify(graph), { mode: 0o600 });
}
