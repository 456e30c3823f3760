import { randomUUID } from 'node:crypto';
import { type FileHandle, mkdir, open, rename, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import foxglove from '@foxglove/schemas/jsonschema.js';
import { McapWriter } from '@mcap/core';
import { ConfigError, isMissing } from '../../protocols/errors.ts';
import { nanosecondsOf } from './time.ts';

const LIBRARY = 'thea-harness';
/** After the magic, the header's opcode and length, its empty profile, and the length of `library`. */
const LIBRARY_OFFSET = 25;
const MAX_TOPICS = 1000;

const text = { type: 'string' };
const number = { type: 'number' };
const SCHEMAS = {
  'foxglove.CompressedImage': foxglove.CompressedImage,
  'foxglove.Log': foxglove.Log,
  'foxglove.PoseInFrame': foxglove.PoseInFrame,
  'foxglove.SceneUpdate': foxglove.SceneUpdate,
  'thea.Event': {
    title: 'thea.Event',
    description: 'One event of a Task. Each type has further fields of its own.',
    type: 'object',
    properties: { type: text, seq: number, time: text, task_id: text, turn: number, name: text, status: text },
  },
};

export interface Message {
  topic: string;
  schema: keyof typeof SCHEMAS;
  body: object;
  /** When it was made, if that was before Thea had it. */
  publishedMs?: number;
}

export type AddMessage = (message: Message, ms: number) => Promise<void>;

/** The path may be a slip for the log itself, or for the ROS bag that the export is to lie beside. */
async function refuseToReplace(path: string): Promise<void> {
  const info = await stat(path).catch((error: unknown) => (isMissing(error) ? undefined : Promise.reject(error)));
  if (!info) return;
  if (info.isFile()) {
    const file = await open(path);
    const start = file.read(Buffer.alloc(LIBRARY.length), 0, LIBRARY.length, LIBRARY_OFFSET);
    if (String((await start.finally(() => file.close())).buffer) === LIBRARY) return;
  }
  throw new ConfigError(`${path} exists and is not an earlier export, so it was left as it is. Choose another name.`);
}

async function writeTo(file: FileHandle, fill: (add: AddMessage) => Promise<void>): Promise<void> {
  let position = 0n;
  const write = (bytes: Uint8Array): Promise<void> => {
    position += BigInt(bytes.length);
    return file.writeFile(bytes);
  };
  const writer = new McapWriter({ writable: { write, position: () => position } });
  const schemas = new Map<string, number>();
  const channels = new Map<string, { id: number; sequence: number }>();

  const openChannel = async ({ topic, schema: name }: Message): Promise<void> => {
    if (channels.size >= MAX_TOPICS) throw new Error(`the log names more than ${MAX_TOPICS} cameras and charts`);
    const data = Buffer.from(JSON.stringify(SCHEMAS[name]));
    if (!schemas.has(name)) schemas.set(name, await writer.registerSchema({ name, encoding: 'jsonschema', data }));
    const channel = { topic, schemaId: schemas.get(name)!, messageEncoding: 'json', metadata: new Map() };
    channels.set(topic, { id: await writer.registerChannel(channel), sequence: 0 });
  };

  await writer.start({ profile: '', library: LIBRARY });
  await fill(async (message, ms) => {
    if (!channels.has(message.topic)) await openChannel(message);
    const channel = channels.get(message.topic)!;
    await writer.addMessage({
      channelId: channel.id,
      sequence: ++channel.sequence,
      logTime: nanosecondsOf(ms),
      publishTime: nanosecondsOf(message.publishedMs ?? ms),
      data: Buffer.from(JSON.stringify(message.body)),
    });
  });
  await writer.end();
  await file.sync();
}

/** Writes the messages that `fill` adds, with an index and a summary. The file appears whole, or not at all. */
export async function writeMcap(path: string, fill: (add: AddMessage) => Promise<void>): Promise<void> {
  await refuseToReplace(path);
  await mkdir(dirname(path), { recursive: true });
  const partial = `${path}.${randomUUID().slice(0, 8)}.partial`;
  const file = await open(partial, 'wx', 0o600);
  try {
    await writeTo(file, fill).finally(() => file.close());
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}
