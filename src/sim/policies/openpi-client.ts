import type { WebSocket } from 'ws';
import { within } from '../../actors/timing.ts';
import { ConfigError, messageOf } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { isNdArray, rowsOf } from '../bridge/nd-array.ts';

export interface OpenpiOptions {
  /** Such as `ws://127.0.0.1:8000`. */
  url: string;
  apiKey?: string;
  /** The deadline of connecting, and of one inference. Default 120 s. */
  timeoutMs?: number;
}

const MAX_REPLY_BYTES = 64 * 1024 * 1024;

/**
 * A client of openpi's policy server. Replies carry no id, so a request that is given up takes its connection with
 * it: a late reply can then never be taken for the next one's.
 */
export class OpenpiClient {
  readonly #options: OpenpiOptions;
  /** Without a password or a query, for messages. */
  readonly #address: string;
  readonly #closed = new AbortController();
  #socket?: WebSocket;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(options: OpenpiOptions) {
    const url = URL.canParse(options.url) ? new URL(options.url) : undefined;
    if (url?.protocol !== 'ws:' && url?.protocol !== 'wss:')
      throw new ConfigError('The address of the openpi server must be a WebSocket one, such as ws://127.0.0.1:8000.');
    this.#options = options;
    this.#address = `${url.protocol}//${url.host}`;
  }

  /** Connects now, to learn early that the server is not there. `infer` connects by itself. */
  async connect(): Promise<void> {
    await this.#use(undefined, async () => {});
  }

  /** The chunk of actions for one observation, whose arrays are `NdArray`s. */
  infer(observation: Record<string, unknown>, { signal }: { signal?: AbortSignal } = {}): Promise<number[][]> {
    return this.#use(signal, async (socket) => {
      const { pack, unpack, unpackArray } = await import('./openpi-codec.ts');
      socket.send(pack(observation));
      const reply = unpack(await nextMessage(socket));
      const actions = unpackArray(isMapping(reply) ? reply.actions : undefined);
      if (!isNdArray(actions) || actions.shape.length !== 2 || !actions.data.length)
        throw new Error('its reply has no `actions` array of steps by values');
      return rowsOf(actions);
    });
  }

  close(): void {
    this.#closed.abort(new Error('the client is closed'));
    this.#drop();
  }

  #use<T>(given: AbortSignal | undefined, work: (socket: WebSocket) => Promise<T>): Promise<T> {
    const outer = AbortSignal.any([this.#closed.signal, given ?? this.#closed.signal]);
    const result = this.#queue.then(() =>
      within(this.#options.timeoutMs ?? 120_000, outer, async (signal) => work(await this.#connected(signal))).catch(
        (cause: unknown) => {
          this.#drop();
          given?.throwIfAborted();
          throw new Error(`the openpi server at ${this.#address}: ${messageOf(cause)}`, { cause });
        },
      ),
    );
    this.#queue = result.catch(() => {});
    return result;
  }

  async #connected(signal: AbortSignal): Promise<WebSocket> {
    const { WebSocket } = await import('ws');
    signal.throwIfAborted();
    if (this.#socket?.readyState === WebSocket.OPEN) return this.#socket;
    const { url, apiKey } = this.#options;
    const headers = apiKey ? { Authorization: `Api-Key ${apiKey}` } : undefined;
    this.#drop();
    const socket = new WebSocket(url, { headers, perMessageDeflate: false, maxPayload: MAX_REPLY_BYTES });
    this.#socket = socket.on('error', () => {});
    // The server speaks first, with its metadata.
    await nextMessage(socket);
    return socket;
  }

  #drop(): void {
    this.#socket?.terminate();
    this.#socket = undefined;
  }
}

function nextMessage(socket: WebSocket): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const settle = (outcome: Buffer | Error): void => {
      socket.off('message', onMessage).off('close', onClose).off('error', onError);
      if (outcome instanceof Error) reject(outcome);
      else resolve(outcome);
    };
    const onMessage = (data: Buffer, binary: boolean): void =>
      settle(binary ? data : new Error(`it raised:\n${data.toString().trim().slice(-4000)}`));
    const onClose = (code: number): void => settle(new Error(`the connection closed with code ${code}`));
    const onError = (error: NodeJS.ErrnoException): void => settle(new Error(error.message || error.code));
    socket.on('message', onMessage).on('close', onClose).on('error', onError);
  });
}
