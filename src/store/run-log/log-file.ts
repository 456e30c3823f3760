import { type FileHandle, mkdir, open, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../../protocols/index.ts';
import { imagesOf, openLogs, trimRunLogs } from './folder.ts';

/** What may wait for a slow disk. */
const MAX_QUEUED_BYTES = 64 * 2 ** 20;
/** Pictures stop at this share of the cap, so that a long Task keeps its lines. */
const PICTURE_SHARE = 0.75;
const TRIMS_PER_CAP = 20;
const GAP_LINE_BYTES = 200;

/** The log of one Task. Its methods only queue: the disk is never waited for, and its errors go to `onProblem`. */
export class LogFile {
  readonly path: string;
  /** Resolves once the log has ended and is on disk, or has failed. */
  readonly closed: Promise<void>;
  readonly #maxBytes: number;
  readonly #stored = new Set<string>();
  #lines: string[] = [];
  #images: [file: string, base64: string][] = [];
  #bytes = 0;
  #writtenBytes = 0;
  #picturesStopped = false;
  #ended = false;
  #wake = (): void => {};

  constructor(path: string, maxBytes: number, onProblem: (message: string) => void) {
    this.path = path;
    this.#maxBytes = maxBytes;
    openLogs.add(path);
    this.closed = this.#write()
      .catch((error) => onProblem(`The run log ${path} could not be written: ${messageOf(error)}. The Task goes on.`))
      .finally(() => {
        this.#ended = true;
        this.#lines = [];
        this.#images = [];
        openLogs.delete(path);
      });
  }

  line(json: string): void {
    if (this.#ended) return;
    const bytes = Buffer.byteLength(json) + 1;
    const problem = this.#refusal(bytes, 1);
    if (problem) {
      this.#gap(`The rest of this Task was not recorded: ${problem}.`);
      return this.end();
    }
    this.#bytes += bytes;
    this.#lines.push(json);
    this.#wake();
  }

  image(file: string, base64: string): void {
    if (this.#ended || this.#picturesStopped || this.#stored.has(file)) return;
    const bytes = Buffer.byteLength(base64, 'base64');
    const problem = this.#refusal(bytes, PICTURE_SHARE);
    if (problem) {
      this.#picturesStopped = true;
      return this.#gap(`Later pictures were not kept: ${problem}.`);
    }
    this.#bytes += bytes;
    this.#stored.add(file);
    this.#images.push([file, base64]);
  }

  end(): void {
    this.#ended = true;
    this.#wake();
  }

  #refusal(bytes: number, share: number): string | undefined {
    const total = this.#bytes + bytes + 2 * GAP_LINE_BYTES;
    if (total > share * this.#maxBytes) return 'the log reached its size cap';
    return total - this.#writtenBytes > share * MAX_QUEUED_BYTES ? 'the disk could not keep up' : undefined;
  }

  #gap(reason: string): void {
    this.#lines.push(JSON.stringify({ type: 'log_gap', reason }));
  }

  async #write(): Promise<void> {
    const dir = dirname(this.path);
    await mkdir(dir, { recursive: true, mode: 0o700 });
    const handle = await open(this.path, 'ax', 0o600);
    let trimmedAt = 0;
    try {
      while (!this.#ended || this.#lines.length) {
        if (!this.#lines.length) await new Promise<void>((resolve) => (this.#wake = resolve));
        await this.#drain(handle);
        if (this.#writtenBytes - trimmedAt < this.#maxBytes / TRIMS_PER_CAP) continue;
        trimmedAt = this.#writtenBytes;
        await trimRunLogs(this.path, this.#maxBytes);
      }
    } finally {
      await handle.close();
      await trimRunLogs(this.path, this.#maxBytes);
    }
  }

  async #drain(handle: FileHandle): Promise<void> {
    const [lines, images, bytes] = [this.#lines.splice(0), this.#images.splice(0), this.#bytes];
    if (images.length) await mkdir(imagesOf(this.path), { recursive: true, mode: 0o700 });
    for (const [file, base64] of images)
      await writeFile(join(imagesOf(this.path), file), base64, { encoding: 'base64', mode: 0o600 });
    if (lines.length) await handle.appendFile(`${lines.join('\n')}\n`);
    this.#writtenBytes = bytes;
  }
}
