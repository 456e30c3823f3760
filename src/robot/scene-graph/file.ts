/** The Scene Graph's file, which several processes may change at once. */
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { decodeText } from '../../files/text-file.ts';
import { firstIssue } from '../../protocols/errors.ts';
import { ConfigError, isMissing, messageOf } from '../../protocols/index.ts';
import { type SavedGraph, savedGraphSchema } from './schema.ts';

/** How long another writer gets to finish. The wait blocks this process, and no write's safety depends on it. */
const PATIENCE_MS = 100;
const MAX_ATTEMPTS = 20;
const DRAFT = /^[\da-f-]{36}\.draft$/;

export class GraphFile {
  readonly #path: string;
  /** What the file held when it was last read or written. */
  #known?: Buffer;

  constructor(path: string) {
    this.#path = path;
  }

  /** The graph, unless the file is absent or as this process last saw it. One that cannot be read is left as it is. */
  readIfChanged(): SavedGraph | undefined {
    const path = this.#path;
    try {
      const bytes = fs.readFileSync(path);
      if (this.#known?.equals(bytes)) return undefined;
      const graph = savedGraphSchema.parse(JSON.parse(decodeText(bytes, path)));
      this.#known = bytes;
      return graph;
    } catch (error) {
      if (isMissing(error)) return undefined;
      const cause = error instanceof z.ZodError ? firstIssue(error) : messageOf(error);
      throw new ConfigError(`${path} is not a version 1 Scene Graph (${cause}). Move it away to start an empty one.`);
    }
  }

  /**
   * Replaces the file with what `change` returns, provided that nobody has written it since `change` began. Otherwise
   * it calls `change` again. Each writer makes a draft, deletes all other drafts, reads, and renames its draft onto the
   * file. So the rename of an overtaken writer fails, and one that has died or frozen holds nobody up.
   */
  update(change: () => SavedGraph): void {
    fs.mkdirSync(dirname(this.#path), { recursive: true });
    const path = fs.existsSync(this.#path) ? fs.realpathSync(this.#path) : this.#path;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      waitForOthers(path);
      const draft = `${path}.${randomUUID()}.draft`;
      fs.writeFileSync(draft, '', { flag: 'wx', mode: 0o600 });
      try {
        for (const other of draftsOf(path)) if (basename(other) !== basename(draft)) fs.rmSync(other, { force: true });
        const bytes = Buffer.from(JSON.stringify(change()));
        this.#known = undefined;
        // `r+` does not make a deleted draft anew.
        fs.writeFileSync(draft, bytes, { flag: 'r+', flush: true });
        fs.renameSync(draft, path);
        this.#known = bytes;
        return;
      } catch (error) {
        fs.rmSync(draft, { force: true });
        if (!isMissing(error)) throw error;
      }
    }
    throw new Error(`${path} could not be written, because other processes kept writing it`);
  }
}

function draftsOf(path: string): string[] {
  const start = `${basename(path)}.`;
  const names = fs.readdirSync(dirname(path));
  return names
    .filter((name) => name.startsWith(start) && DRAFT.test(name.slice(start.length)))
    .map((name) => join(dirname(path), name));
}

/** The pauses are uneven, so that two writers do not keep overtaking each other. */
function waitForOthers(path: string): void {
  const until = process.hrtime.bigint() + BigInt(PATIENCE_MS * 1e6);
  while (draftsOf(path).length && process.hrtime.bigint() < until)
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1 + Math.random() * 4);
}
