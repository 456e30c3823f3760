import { type FileHandle, mkdir, open, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../../protocols/index.ts';
import { imagesOf, openLogs, trimRunLogs } from './folder.ts';

/** What may wait for a slow disk. */
const MAX_QUEUED_BYTES = 64 * 2 ** 20;
/** Pictures stop at this share of the cap, so that a long Task keeps its lines. */
const PICTURE_SHARE = 0.75;
/** Frames stop at this share, and the oldest give their room back when a line or another picture needs it. */
const FRAME_SHARE = 0.5;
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
  /** The size of each picture that only frames show, oldest first. */
  readonly #frames = new Map<string, number>();
  #evicted: string[] = [];
  #bytes = 0;
  #evictedBytes = 0;
  #writtenBytes = 0;
  #picturesStopped = false;
  #framesStopped = false;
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
    this.#evictFrames(bytes, 1);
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
    this.#frames.delete(file);
    if (this.#ended || this.#picturesStopped || this.#stored.has(file)) return;
    const bytes = Buffer.byteLength(base64, 'base64');
    this.#evictFrames(bytes, PICTURE_SHARE);
    const problem = this.#refusal(bytes, PICTURE_SHARE);
    if (problem) {
      this.#picturesStopped = true;
      return this.#gap(`Later pictures were not kept: ${problem}.`);
    }
    this.#bytes += bytes;
    this.#stored.add(file);
    this.#images.push([file, base64]);
  }

  /** Keeps a frame's line with all its pictures, or nothing of it. */
  frame(json: string, images: Map<string, string>): void {
    if (this.#ended || this.#framesStopped) return;
    const fresh = [...images].filter(([file]) => !this.#stored.has(file));
    const sizes = fresh.map(([, base64]) => Buffer.byteLength(base64, 'base64'));
    const bytes = sizes.reduce((sum, size) => sum + size, Buffer.byteLength(json));
    const problem = this.#refusal(bytes, FRAME_SHARE);
    if (problem) {
      this.#framesStopped = true;
      const reason = `Later frames were not kept, and earlier ones may make way for other pictures: ${problem}.`;
      return this.line(JSON.stringify({ type: 'log_gap', reason }));
    }
    fresh.forEach(([file, base64], index) => {
      this.image(file, base64);
      if (this.#stored.has(file)) this.#frames.set(file, sizes[index]!);
    });
    this.line(json);
  }

  end(): void {
    this.#ended = true;
    this.#wake();
  }

  #fits(bytes: number, share: number): boolean {
    return this.#bytes - this.#evictedBytes + bytes + 2 * GAP_LINE_BYTES <= share * this.#maxBytes;
  }

  #evictFrames(bytes: number, share: number): void {
    for (const [file, size] of this.#frames) {
      if (this.#fits(bytes, share)) return;
      this.#frames.delete(file);
      this.#stored.delete(file);
      this.#images = this.#images.filter(([queued]) => queued !== file);
      this.#evicted.push(file);
      this.#evictedBytes += size;
    }
  }

  #refusal(bytes: number, share: number): string | undefined {
    if (!this.#fits(bytes, share)) return 'the log reached its size cap';
    const total = this.#bytes + bytes + 2 * GAP_LINE_BYTES;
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
    for (const file of this.#evicted.splice(0)) await rm(join(imagesOf(this.path), file), { force: true });
    if (images.length) await mkdir(imagesOf(this.path), { recursive: true, mode: 0o700 });
    for (const [file, base64] of images)
      await writeFile(join(imagesOf(this.path), file), base64, { encoding: 'base64', mode: 0o600 });
    if (lines.length) await handle.appendFile(`${lines.join('\n')}\n`);
    this.#writtenBytes = bytes;
  }
}
