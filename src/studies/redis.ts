/** The queue's connection and messages. BullMQ is an optional peer, and is loaded only here. */
import { createRequire } from 'node:module';
import type * as BullMq from 'bullmq';
import { z } from 'zod';
import { within } from '../actors/timing.ts';
import { ConfigError, messageOf } from '../protocols/index.ts';
import { resultSchema } from './attempt.ts';
import type { Plan } from './plan.ts';
import type { Episode } from './suite-schema.ts';

/** The number is the version of the messages. */
export const QUEUE = 'thea-episodes-1';
const CONNECT_TIMEOUT_MS = 15_000;

export interface EpisodeJob {
  plan: Plan;
  episode: Episode;
}

export const deliverySchema = z.object({ result: resultSchema, files: z.record(z.string(), z.string()) });

export interface Redis {
  bullmq: typeof BullMq;
  connection: BullMq.RedisOptions;
  queue: BullMq.Queue<EpisodeJob>;
  /** Without the password. */
  address: string;
}

function loadBullMq(): typeof BullMq {
  // BullMQ finds its Redis client with `require`, which only its CommonJS build has.
  const load = createRequire(import.meta.url);
  for (const name of ['bullmq', 'ioredis'])
    try {
      load.resolve(name);
    } catch {
      throw new ConfigError(`A queue needs the package ${name}. Beside Thea, run: npm install bullmq@6 ioredis`);
    }
  return load('bullmq') as typeof BullMq;
}

/** The first connection must succeed. One that is lost later is made again. */
export async function connectRedis(url: string, signal: AbortSignal): Promise<Redis> {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed?.hostname || !['redis:', 'rediss:'].includes(parsed.protocol))
    throw new ConfigError('--queue needs the address of a Redis server, such as redis://127.0.0.1:6379.');
  const address = `${parsed.protocol}//${parsed.host}`;
  const bullmq = loadBullMq();
  let connected = false;
  let cause: unknown;
  const connection = { url, retryStrategy: (times: number) => (connected ? Math.min(times * 200, 2000) : null) };
  const queue = new bullmq.Queue<EpisodeJob>(QUEUE, { connection });
  queue.on('error', (error) => (cause ??= error));
  try {
    await within(CONNECT_TIMEOUT_MS, signal, () => queue.getWaitingCount());
  } catch (error) {
    void queue.close().catch(() => {});
    signal.throwIfAborted();
    throw new ConfigError(
      `Redis at ${address} cannot be used: ${messageOf(cause ?? error)}\nStart it, or correct --queue.`,
    );
  }
  connected = true;
  return { bullmq, connection, queue, address };
}
