/** The long connection. The SDK's own reconnection waits minutes, and gives up for good on most errors. */
import type { EventDispatcher, WSClient } from '@larksuiteoapi/node-sdk';
import { sleep, within } from '../../actors/timing.ts';
import { messageOf } from '../../protocols/index.ts';
import type { Link } from './http.ts';

const PING_TIMEOUT_SEC = 10;
const HANDSHAKE_TIMEOUT_MS = 15_000;
const CONNECT_TIMEOUT_MS = 60_000;
const WATCH_MS = 100;
const MAX_BACK_OFF_MS = 30_000;
/** A link that lasted this long was sound, so the next attempt is prompt again. */
const STEADY_MS = 2000;

/** Resolves after the first attempt, and keeps a connection up until it is closed. */
export async function keepSocket(
  link: Link,
  eventDispatcher: EventDispatcher,
  log: (line: string) => void,
): Promise<{ close(): Promise<void> }> {
  const closing = new AbortController();
  const { signal } = closing;
  let client: WSClient | undefined;

  async function connect(): Promise<void> {
    let cause: unknown;
    const logger = { ...link.options.logger, error: (words: unknown[]) => void (cause ??= words.at(-1)) };
    const opened = (): Promise<void> =>
      new Promise((onReady, onError) => {
        client = new link.sdk.WSClient({
          ...link.options,
          logger,
          agent: link.agent,
          autoReconnect: false,
          handshakeTimeoutMs: HANDSHAKE_TIMEOUT_MS,
          wsConfig: { pingTimeout: PING_TIMEOUT_SEC },
          onReady,
          onError,
        });
        client.start({ eventDispatcher }).catch(onError);
      });
    await within(CONNECT_TIMEOUT_MS, signal, opened).then(
      () => log('Connected to Lark.'),
      (error: unknown) =>
        signal.aborted ||
        log(`Could not connect to Lark, and will try again: ${typeof cause === 'string' ? cause : messageOf(error)}`),
    );
  }

  async function keep(): Promise<void> {
    const connected = (): boolean => !signal.aborted && client?.getConnectionStatus().state === 'connected';
    for (let failures = 0; ; failures++) {
      if (connected()) {
        const since = performance.now();
        // With its own reconnection off, the SDK does not report a drop.
        while (connected()) await sleep(WATCH_MS, signal);
        if (performance.now() - since > STEADY_MS) failures = 0;
        if (!signal.aborted) log('The connection to Lark dropped. Until it is back, /stop cannot arrive.');
      }
      client?.close({ force: true });
      await sleep(Math.min(100 * 2 ** failures, MAX_BACK_OFF_MS), signal);
      if (signal.aborted) return;
      await connect();
    }
  }

  await connect();
  const kept = keep();
  return {
    close() {
      closing.abort();
      return kept;
    },
  };
}
