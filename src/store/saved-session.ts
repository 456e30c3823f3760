import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { redactor } from '../config/secrets.ts';
import { atomic } from '../files/atomic.ts';
import { fileNameOf } from '../files/file-name.ts';
import { ConfigError, isMissing, type Message, messageOf, type TheaEvent } from '../protocols/index.ts';
import { jsonLines, parseJson } from '../text/json.ts';

const VERSION = 1;
/** How many replaced sessions of one key are kept. */
const MAX_EARLIER = 20;

const content = z.string();
const toolCall = z.looseObject({ id: z.string(), name: z.string(), input: z.record(z.string(), z.unknown()) });
const message = z.discriminatedUnion('role', [
  z.looseObject({ role: z.literal('user'), content }),
  z.looseObject({ role: z.literal('assistant'), content, tool_calls: z.array(toolCall).optional() }),
  z.looseObject({
    role: z.literal('tool'),
    content,
    tool_call_id: z.string(),
    name: z.string(),
    is_error: z.boolean(),
  }),
]);
const lineSchema = z.discriminatedUnion('type', [
  // `one_off_from` is the number of messages before those of a one-off instruction.
  z.object({ type: z.literal('session'), version: z.number(), key: z.string(), one_off_from: z.number().optional() }),
  z.object({ type: z.literal('message'), message }),
  z.object({ type: z.literal('done') }),
]);

type Line = Exclude<z.output<typeof lineSchema>, { type: 'message' }> | { type: 'message'; message: Message };

interface HasHistory {
  readonly history: {
    readonly messages: readonly Message[];
    replace(messages: readonly Message[]): void;
    onChange(listener: () => void): () => void;
  };
  onEvent(listener: (event: TheaEvent) => void): () => void;
}

export interface KeepOptions {
  /** The state folder. */
  dir: string;
  /** Whose session it is. Any text will do. */
  key: string;
  /** Restores the last session of this key. Without it, that session moves to `sessions/earlier/` once the history changes. */
  resume?: boolean;
  /** Unless it resumes, this session is saved after the last conversation, in place of any earlier one-off. */
  oneOff?: boolean;
  /** Told once when saving starts to fail. By default that is a process warning. */
  onError?: (message: string) => void;
}

export interface KeptHistory {
  /** How many messages were restored. */
  restored: number;
  /** Whether the restored session ended in the middle of a Task. */
  interrupted: boolean;
  close(): void;
}

/** Saves a harness's history as it changes. Call it before the first Task. It starts no Task and runs no Tool. */
export function keepHistory(harness: HasHistory, options: KeepOptions): KeptHistory {
  const { dir, key, resume = false, oneOff = false, onError = (text) => process.emitWarning(text) } = options;
  const path = join(dir, 'sessions', `${fileNameOf(key)}.jsonl`);
  const lines = resume ? readLines(path) : [];
  const messages = messagesIn(lines);
  if (messages.length) harness.history.replace(messages);

  const file = new SessionFile(path, key, {
    oneOff: oneOff && !resume,
    restored: resume ? versionOf(path) : undefined,
  });
  let failing = false;
  let closed = false;
  const save = (done: boolean): void => {
    if (closed) return;
    try {
      file.save(harness.history.messages, done);
      failing = false;
    } catch (error) {
      file.close();
      if (!failing) onError(`The session cannot be saved to ${path}, so it may not resume: ${messageOf(error)}`);
      failing = true;
    }
  };
  const subscriptions = [
    harness.history.onChange(() => save(false)),
    harness.onEvent((event) => (event.type === 'done' ? save(true) : undefined)),
  ];
  const last = messages.at(-1);
  const reported = last?.role === 'assistant' && !last.tool_calls?.length;
  return {
    restored: messages.length,
    interrupted: last !== undefined && !reported && lines.at(-1)?.type !== 'done',
    close() {
      closed = true;
      for (const unsubscribe of subscriptions) unsubscribe();
      file.close();
    },
  };
}

const messagesIn = (lines: Line[]): Message[] =>
  lines.flatMap((line) => (line.type === 'message' ? [line.message] : []));

/** Differs once the file has grown or been replaced. Undefined if there is none. */
function versionOf(path: string): string | undefined {
  if (!fs.existsSync(path)) return undefined;
  const { ino, size } = fs.statSync(path);
  return `${ino} ${size}`;
}

/** The saved messages without those of a one-off instruction. Undefined if they cannot be read. */
function conversationIn(path: string): Message[] | undefined {
  try {
    const lines = readLines(path);
    return messagesIn(lines).slice(0, lines[0]?.type === 'session' ? lines[0].one_off_from : 0);
  } catch {
    return undefined;
  }
}

/** Copies are numbered, not dated, so that a wrong clock cannot make the latest look the oldest. */
function keepCopy(path: string): void {
  const dir = join(dirname(path), 'earlier', basename(path, '.jsonl'));
  fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
  const numbers = fs.readdirSync(dir).flatMap((name) => (/^\d+\.jsonl$/.test(name) ? [parseInt(name)] : []));
  const next = Math.max(0, ...numbers) + 1;
  fs.copyFileSync(path, join(dir, `${next}.jsonl`));
  for (const old of numbers) if (old <= next - MAX_EARLIER) fs.rmSync(join(dir, `${old}.jsonl`), { force: true });
}

function readLines(path: string): Line[] {
  const refuse = (problem: string): never => {
    throw new ConfigError(`The saved session ${path} ${problem}. Move it away, or start without --resume.`);
  };
  let text = '';
  try {
    text = fs.readFileSync(path, 'utf8');
  } catch (error) {
    if (!isMissing(error)) refuse(`cannot be read (${messageOf(error)})`);
  }
  const rows = text.trim() ? text.trim().split('\n') : [];
  return rows.flatMap((row, index) => {
    const line = parseLine(row);
    if (index === 0 && line?.type !== 'session') return refuse('does not start as a saved session does');
    if (line?.type === 'session' && line.version !== VERSION)
      return refuse(`has version ${line.version}, and this Thea reads version ${VERSION}`);
    // A crash can tear the last line, and no other.
    return line ? [line] : index === rows.length - 1 ? [] : refuse(`is damaged at line ${index + 1}`);
  });
}

function parseLine(row: string): Line | undefined {
  const line = parseJson(row);
  // Not zod's copy: a provider may have signed the bytes, and so the order of the keys.
  return lineSchema.safeParse(line).success ? (line as Line) : undefined;
}

/** Only the model's own messages reach the history unredacted. What a provider has signed must stay as it is. */
function withoutSecrets(said: Message): Message {
  if (said.role !== 'assistant') return said;
  return { ...said, ...redactor()({ content: said.content, tool_calls: said.tool_calls }) };
}

/** Writes synchronously, because nothing waits for a listener: only so is a response on disk before its Tool runs. */
class SessionFile {
  readonly #path: string;
  readonly #key: string;
  readonly #oneOff: boolean;
  /** The version of the file whose messages this session has restored, and so may replace. */
  #restored?: string;
  #fd?: number;
  #saved: Message[] = [];

  constructor(path: string, key: string, { oneOff, restored }: { oneOff: boolean; restored?: string }) {
    this.#oneOff = oneOff;
    this.#restored = restored;
    this.#path = path;
    this.#key = key;
  }

  save(messages: readonly Message[], done: boolean): void {
    // With no link left, another process has put its own session in this place. The last to speak is resumed.
    const ours = this.#fd !== undefined && fs.fstatSync(this.#fd).nlink > 0;
    const grown = ours && this.#saved.every((saved, index) => saved === messages[index]);
    const added = grown ? messages.slice(this.#saved.length) : messages;
    const lines = added.map((each): Line => ({ type: 'message', message: withoutSecrets(each) }));
    if (done) lines.push({ type: 'done' });
    if (grown) {
      fs.writeFileSync(this.#fd!, jsonLines(lines));
      if (added.some((each) => each.role === 'assistant' && each.tool_calls?.length)) fs.fdatasyncSync(this.#fd!);
    } else {
      this.#startOver(lines, ours);
    }
    this.#saved = [...messages];
  }

  close(): void {
    const fd = this.#fd;
    this.#fd = undefined;
    if (fd !== undefined) fs.close(fd, () => {});
  }

  #startOver(lines: Line[], ours: boolean): void {
    this.close();
    fs.mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    const before = this.#oneOff ? conversationIn(this.#path) : undefined;
    const found = versionOf(this.#path);
    if (found && !ours && !before && found !== this.#restored) keepCopy(this.#path);
    const one_off_from = this.#oneOff ? (before?.length ?? 0) : undefined;
    const header: Line = { type: 'session', version: VERSION, key: this.#key, one_off_from };
    const carried = (before ?? []).map((each): Line => ({ type: 'message', message: each }));
    atomic.sync(this.#path, jsonLines([header, ...carried, ...lines]), { mode: 0o600 });
    this.#restored = undefined;
    this.#fd = fs.openSync(this.#path, 'a');
  }
}
