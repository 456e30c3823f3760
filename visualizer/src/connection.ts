import type { Button, PageMessage, ServerMessage, SessionInfo } from '../../src/channels/inspector/wire.ts';
import { Run } from './run/run.ts';

export type View = { name: string; src: string };

const TOKEN = encodeURIComponent(new URLSearchParams(location.search).get('token') ?? '');

/** The page's link to Thea, and what has come over it. */
export class Connection {
  state: 'connecting' | 'open' | 'refused' | 'lost' = 'connecting';
  sessions: SessionInfo[] = [];
  watched?: { session: number; run?: number };
  run?: Run;
  /** The cameras in the motion that is running. */
  frame?: View[];
  onChange = (): void => {};
  #socket!: WebSocket;

  constructor() {
    this.connect();
  }

  get session(): SessionInfo | undefined {
    return this.sessions.find(({ id }) => id === this.watched?.session);
  }

  connect(): void {
    const socket = (this.#socket = new WebSocket(`ws://${location.host}/?token=${TOKEN}`));
    socket.addEventListener('open', () => {
      this.state = 'open';
      if (this.watched) this.#send({ type: 'watch', ...this.watched });
    });
    socket.addEventListener('message', ({ data }) => {
      this.#receive(JSON.parse(data) as ServerMessage);
      this.onChange();
    });
    socket.addEventListener('close', () => {
      this.state = this.state === 'connecting' || this.state === 'refused' ? 'refused' : 'lost';
      this.onChange();
    });
  }

  watch(session: number, run?: number): void {
    this.watched = { session, run };
    this.run = undefined;
    this.frame = undefined;
    this.#send({ type: 'watch', session, run });
    this.onChange();
  }

  command(command: Button): void {
    if (this.watched) this.#send({ type: 'command', session: this.watched.session, command });
  }

  /** The address of a stored picture, or of `view`, the live one. */
  pictureUrl(name: string): string {
    return `/sessions/${this.watched?.session}/${encodeURIComponent(name)}?token=${TOKEN}`;
  }

  #send(message: PageMessage): void {
    if (this.state === 'open') this.#socket.send(JSON.stringify(message));
  }

  #receive(message: ServerMessage): void {
    if (message.type === 'frame') {
      this.frame = message.views;
    } else if (message.type === 'sessions') {
      this.sessions = message.sessions;
      const best = this.sessions.findLast(({ live }) => live?.busy) ?? this.sessions.at(-1);
      if (!this.session && best) this.watch(best.id);
    } else if (message.session === this.watched?.session) {
      if (message.from === 0) this.run = new Run(message.run);
      if (this.run?.id !== message.run || this.run.lines.length !== message.from) return;
      this.run.complete ||= !message.more;
      for (const line of message.lines) this.run.add(line);
      if (message.lines.some(({ type }) => type === 'sensed')) this.frame = undefined;
    }
  }
}
