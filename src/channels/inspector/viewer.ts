import type { WebSocket } from 'ws';
import { z } from 'zod';
import type { Visual } from '../../protocols/index.ts';
import { parseJson } from '../../text/json.ts';
import type { Feed, Live, Run } from './feed.ts';
import { BUTTONS, type PageMessage, type ServerMessage } from './wire.ts';

const BATCH_CHARS = 256 * 1024;

const pageMessage: z.ZodType<PageMessage> = z.union([
  z.object({ type: z.literal('watch'), session: z.number(), run: z.number().optional() }),
  z.object({ type: z.literal('command'), session: z.number(), command: z.enum(BUTTONS) }),
]);

/** One open page. It has a place in a run and at most one message on its way, so a slow page only falls behind. */
export class Viewer {
  readonly #socket: WebSocket;
  readonly #feeds: ReadonlyMap<number, Feed>;
  #wanted?: { session: number; run?: number };
  #place?: { run: Run; next: number };
  #sessionsSent = '';
  #frame?: Visual[];
  #frames?: { live: Live; stop: () => void };
  #sending = false;

  constructor(socket: WebSocket, feeds: ReadonlyMap<number, Feed>) {
    this.#socket = socket;
    this.#feeds = feeds;
    socket.on('message', (data: Buffer) => this.#receive(data.toString()));
    socket.on('error', () => socket.terminate());
    socket.on('close', () => this.#listenTo(undefined));
    this.catchUp();
  }

  catchUp(): void {
    if (this.#sending || this.#socket.readyState !== this.#socket.OPEN) return;
    const message = this.#sessions() ?? this.#lines() ?? this.#latestFrame();
    if (!message) return;
    this.#sending = true;
    this.#socket.send(message, () =>
      setImmediate(() => {
        this.#sending = false;
        this.catchUp();
      }),
    );
  }

  #receive(text: string): void {
    const message: PageMessage | undefined = pageMessage.safeParse(parseJson(text)).data;
    if (!message) return this.#socket.close(1008, 'That is not a message of the inspector.');
    const live = this.#feeds.get(message.session)?.live;
    if (message.type === 'command') return live?.command(message.command);
    this.#wanted = message;
    this.#place = undefined;
    this.#listenTo(message.run === undefined ? live : undefined);
    this.catchUp();
  }

  #listenTo(live: Live | undefined): void {
    if (live === this.#frames?.live) return;
    this.#frames?.stop();
    this.#frame = undefined;
    const keep = (visuals: Visual[]): void => {
      this.#frame = visuals;
      this.catchUp();
    };
    this.#frames = live && { live, stop: live.onFrame(keep) };
  }

  #sessions(): string | undefined {
    const sessions = [...this.#feeds].map(([id, { label, runs, live }]) => ({
      id,
      label,
      runs: runs.map(({ id, title, time }) => ({ id, title, time })),
      live: live?.status(),
    }));
    const text = JSON.stringify({ type: 'sessions', sessions } satisfies ServerMessage);
    return text === this.#sessionsSent ? undefined : (this.#sessionsSent = text);
  }

  #lines(): string | undefined {
    const { session, run: id } = this.#wanted ?? {};
    const runs = session === undefined ? undefined : this.#feeds.get(session)?.runs;
    const run = runs?.find((each) => each.id === id) ?? runs?.at(-1);
    if (!run) return undefined;
    if (this.#place?.run !== run) this.#place = { run, next: 0 };
    const from = this.#place.next;
    let to = from;
    for (let chars = 0; to < run.lines.length && chars < BATCH_CHARS; to++) chars += run.lines[to]!.length;
    if (to === from) return undefined;
    this.#place.next = to;
    const head = JSON.stringify({ type: 'lines', session, run: run.id, from, more: to < run.lines.length });
    return `${head.slice(0, -1)},"lines":[${run.lines.slice(from, to).join(',')}]}`;
  }

  #latestFrame(): string | undefined {
    const views = this.#frame?.map(({ name, mime_type, data }) => ({ name, src: `data:${mime_type};base64,${data}` }));
    this.#frame = undefined;
    return views && JSON.stringify({ type: 'frame', views } satisfies ServerMessage);
  }
}
