import type { AnyActorRef } from 'xstate';
import { sleep, within } from '../../actors/timing.ts';
import type { Awaitable, TheaEvent, Visual } from '../../protocols/index.ts';
import { obey } from '../../runtime/obey.ts';
import type { Watched } from '../../runtime/recording/source.ts';
import { Trace } from '../../runtime/recording/trace.ts';
import type { HeaderLine } from '../../store/run-log/format.ts';
import type { Feed, Live, Run } from './feed.ts';
import type { PictureStore } from './picture-store.ts';
import type { Button, LiveStatus } from './wire.ts';

export interface AttachOptions {
  /** Names the session in the page's list. */
  label?: string;
  /** A picture of the whole scene. It is called only while a page shows it, one call at a time. */
  liveView?: () => Awaitable<Visual>;
  /** Removed from what the page shows, besides the configured keys and variables named like `*_KEY` or `*_SECRET`. */
  secrets?: readonly (string | undefined)[];
}

const MAX_RUNS = 20;
const MAX_CHARS = 64 * 2 ** 20;
const VIEW_TIMEOUT_MS = 10_000;
const SHORTEST_VIEW_REST_MS = 50;

/** The latest Tasks of a running session, and its controls. */
export class LiveFeed implements Feed {
  readonly label: string;
  readonly runs: (Run & { chars: number })[] = [];
  live?: Live;
  readonly #source: Watched;
  readonly #pictures: PictureStore;
  readonly #onChange: () => void;
  readonly #stops: (() => void)[];
  #root?: AnyActorRef;
  #paused = false;
  #view?: Promise<Visual>;
  #rested: Promise<void> = Promise.resolve();

  constructor(
    source: Watched,
    options: AttachOptions & { label: string },
    pictures: PictureStore,
    onChange: () => void,
  ) {
    const { label, liveView, secrets } = options;
    this.label = label;
    this.#source = source;
    this.#pictures = pictures;
    this.#onChange = onChange;
    const sink = {
      begin: (header: HeaderLine) => this.#begin(header),
      line: (json: string) => this.#add(json),
      image: (file: string, base64: string) => void pictures.set(file, base64),
    };
    const trace = new Trace(source, sink, secrets);
    const notePause = (event: TheaEvent): void => {
      if (event.type === 'done') this.#paused = false;
      else if (event.type === 'pause' && event.status !== 'requested') this.#paused = event.status === 'paused';
    };
    this.#stops = [() => trace.stop(), source.onRoot((root) => (this.#root = root)), source.outbox.onEvent(notePause)];
    this.live = {
      status: () => ({ ...this.#status(), paused: this.#paused, hasView: Boolean(liveView) }),
      command: (command) => this.#command(command),
      view: () => liveView && (this.#view ??= this.#render(liveView)),
      onFrame: (listener) =>
        source.outbox.onDetail((detail) => detail.type === 'frame' && listener(detail.observation.visuals ?? []), {
          frames: true,
        }),
    };
  }

  image(file: string): Buffer | undefined {
    const base64 = this.#pictures.get(file);
    return base64 === undefined ? undefined : Buffer.from(base64, 'base64');
  }

  /** What it has shown stays, as a recording. */
  detach(): void {
    for (const stop of this.#stops.splice(0)) stop();
    this.live = undefined;
    this.#root = undefined;
    this.#onChange();
  }

  #begin({ title, time }: HeaderLine): void {
    const id = (this.runs.at(-1)?.id ?? -1) + 1;
    // Run 0 only shows the charts until the first Task.
    if (id === 1) this.runs.pop();
    this.runs.push({ id, title, time, lines: [], chars: 0 });
    const chars = (): number => this.runs.reduce((sum, run) => sum + run.chars, 0);
    while (this.runs.length > MAX_RUNS || chars() > MAX_CHARS) this.runs.shift();
  }

  #add(json: string): void {
    const run = this.runs.at(-1)!;
    if (run.chars <= MAX_CHARS) {
      run.chars += json.length;
      const reason = 'This Task has outgrown the live page. The controls still work, and its run log has the rest.';
      run.lines.push(run.chars > MAX_CHARS ? JSON.stringify({ type: 'log_gap', reason }) : json);
    }
    this.#onChange();
  }

  #status(): Omit<LiveStatus, 'paused' | 'hasView'> {
    const { status, value, context } = this.#root?.getSnapshot() ?? {};
    const { status: robot, proof } = this.#source.robot;
    if (status !== 'active') return { busy: false, pausing: false, robot, proof };
    return 'pace' in context
      ? { busy: true, pausing: context.pace !== 'run', robot, proof }
      : { busy: value === 'running', pausing: context.pausing, robot, proof };
  }

  #command(type: Button): void {
    const root = this.#root;
    const send = (sent: object): void => (root?.getSnapshot().status === 'active' ? root.send(sent) : undefined);
    const target = { robot: this.#source.robot, busy: this.#status().busy, send };
    const reason = 'someone pressed Stop in the inspector';
    void obey(target, type === 'stop' ? { type, reason } : { type }).then(this.#onChange);
    this.#onChange();
  }

  /** However many pages ask, the renderer rests at least as long as it works: the robot may need it too. */
  async #render(liveView: () => Awaitable<Visual>): Promise<Visual> {
    await this.#rested;
    const startedAt = performance.now();
    try {
      return await within(VIEW_TIMEOUT_MS, null, liveView);
    } finally {
      this.#rested = sleep(Math.max(SHORTEST_VIEW_REST_MS, Math.min(performance.now() - startedAt, 1000)));
      this.#view = undefined;
    }
  }
}
