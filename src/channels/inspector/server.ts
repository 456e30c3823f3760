import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { sleep } from '../../actors/timing.ts';
import { ConfigError, messageOf } from '../../protocols/index.ts';
import type { Harness } from '../../runtime/harness.ts';
import { sourceOf, type Watched } from '../../runtime/recording/source.ts';
import { type Feed, recordedFeed } from './feed.ts';
import { isAllowed, serve } from './http.ts';
import { type AttachOptions, LiveFeed } from './live-feed.ts';
import { pictureStore } from './picture-store.ts';
import { Viewer } from './viewer.ts';

export interface InspectorOptions {
  /** By default, a free one. The address is always 127.0.0.1. */
  port?: number;
}

export interface Inspector {
  /** The page, with its token. Whoever has it can read the runs, and pause and stop the robot. */
  readonly url: string;
  /** Shows a harness, or an embedded Task, from now on. Returns the function that ends that. */
  attach(target: Harness | { source: Watched }, options?: AttachOptions): () => void;
  /** Shows a run log, or a counterexample from `thea model-check`. */
  open(log: string): Promise<void>;
  close(): Promise<void>;
}

const MAX_VIEWERS = 32;
const MAX_CLOSED_SESSIONS = 8;
/** Lines are sent in batches this far apart, outside the charts' own work. */
const BATCH_MS = 25;
const LAST_BATCH_MS = 100;

/** Serves the inspector's page on loopback. */
export async function startInspector({ port = 0 }: InspectorOptions = {}): Promise<Inspector> {
  const { WebSocketServer } = await import('ws');
  const token = randomBytes(16).toString('hex');
  const feeds = new Map<number, Feed>();
  const viewers = new Set<Viewer>();
  const pictures = pictureStore();
  const detachers = new Set<() => void>();
  let added = 0;
  let batch: NodeJS.Timeout | undefined;

  const onChange = (): void => {
    if (batch || !viewers.size) return;
    batch = setTimeout(() => {
      batch = undefined;
      for (const viewer of viewers) viewer.catchUp();
    }, BATCH_MS);
  };

  const sockets = new WebSocketServer({ noServer: true, maxPayload: 1024 });
  const server = createServer(serve(token, feeds)).on('upgrade', (request, socket, head) => {
    socket.on('error', () => socket.destroy());
    const refusal = !isAllowed(request, token, { needsOrigin: true })
      ? '403 Forbidden'
      : viewers.size >= MAX_VIEWERS && '503 Service Unavailable';
    if (refusal) return void socket.end(`HTTP/1.1 ${refusal}\r\nConnection: close\r\n\r\n`, () => socket.destroy());
    sockets.handleUpgrade(request, socket, head, (page) => {
      const viewer = new Viewer(page, feeds);
      viewers.add(viewer);
      page.on('close', () => viewers.delete(viewer));
    });
  });
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    throw new ConfigError(`The inspector cannot listen on port ${port}: ${messageOf(error)}. Choose another.`);
  }
  // A failure to accept a connection must not end a process that may have a motion open.
  server.on('error', () => {});

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,

    attach(target, options = {}) {
      const id = ++added;
      const source = 'source' in target ? target.source : sourceOf(target);
      const feed = new LiveFeed(source, { ...options, label: options.label ?? `Session ${id}` }, pictures, onChange);
      const detach = (): void => {
        if (!detachers.delete(detach)) return;
        feed.detach();
        const closed = [...feeds].filter(([, each]) => each instanceof LiveFeed && !each.live);
        for (const [old] of closed.slice(0, -MAX_CLOSED_SESSIONS)) feeds.delete(old);
      };
      feeds.set(id, feed);
      detachers.add(detach);
      // A session that has died still ends its Task, and its robot can still be stopped, so only a close detaches.
      if ('actor' in target) target.actor.subscribe({ complete: () => setImmediate(detach), error: () => {} });
      return detach;
    },

    async open(log) {
      const feed = await recordedFeed(log);
      feeds.set(++added, feed);
      onChange();
    },

    async close() {
      for (const detach of detachers) detach();
      // An open page keeps showing the run, so it should have the end of it.
      if (viewers.size) await sleep(LAST_BATCH_MS);
      clearTimeout(batch);
      for (const page of sockets.clients) page.terminate();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
