/**
 * The live processes of one robot. Each listens on a socket of its own, so the kernel says which of them live.
 * A stop loads this before all else, so it imports only from Node.
 */
import { randomBytes } from 'node:crypto';
import { mkdir, mkdtemp, open, readdir, rename, rm, rmdir, stat, symlink, unlink } from 'node:fs/promises';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { codeOf, ifPresent } from '../../protocols/errors.ts';
import type { Obey, RobotCommand, StopAnswer } from '../../protocols/index.ts';
import { parseJson } from '../../text/json.ts';

const VERSION = 1;
const PEER_ID = /^\d+-[0-9a-f]{12}$/;
/** macOS allows 103. Node cuts a longer path short without an error. */
const MAX_SOCKET_PATH_BYTES = 100;
const MAX_MESSAGE_CHARS = 16_384;
const MAX_REASON_CHARS = 1000;

/** A process that is still proving its halt says so with a space, and gets this much longer each time, up to a limit. */
const SIGN_OF_LIFE = { everyMs: 500, buysMs: 2000, mostMs: 20_000 };

const COMMANDS = ['stop', 'resume', 'recover', 'ping'];
const STATUSES = ['heard', 'confirmed', 'no_driver', 'unconfirmed', 'latched'];

interface Request {
  version: number;
  /** A process sends `ping` to itself, to hear whatever was sent before. */
  command: RobotCommand | 'ping';
  reason?: string;
}

export const pidOf = (peer: string): number => Number.parseInt(peer, 10);

export class Peers {
  /** Never used again, so what bears the name of a dead process can be removed with no race. */
  readonly id: string;
  readonly dir: string;
  readonly #callers = new Set<Socket>();
  /** One standing connection to each peer that has been asked after. It ends when that process does. */
  readonly #lines = new Map<string, Promise<Socket | 'dead' | 'busy'>>();
  #server?: Server;

  constructor(dir: string, id = `${process.pid}-${randomBytes(6).toString('hex')}`) {
    this.id = id;
    this.dir = dir;
  }

  /** Starts to listen, unless that is done already. */
  async join(listener: Obey): Promise<void> {
    const path = join(this.dir, this.id);
    if (this.#server && (await stat(path).catch(() => undefined))) return;
    this.#server?.close();
    this.#server = undefined;
    await mkdir(this.dir, { recursive: true, mode: 0o700 });
    const server = createServer((socket) => this.#serve(socket, listener)).unref();
    try {
      // A socket that is bound but does not listen yet looks dead, so it gets its real name afterwards.
      await this.#at(
        `${this.id}.new`,
        (address) =>
          new Promise<void>((resolve, reject) =>
            server.on('error', reject).listen({ path: address, exclusive: true }, resolve),
          ),
      );
      await rename(`${path}.new`, path);
    } catch (error) {
      server.close();
      throw error;
    }
    this.#server = server;
  }

  async others(): Promise<string[]> {
    const names = (await ifPresent(readdir(this.dir))) ?? [];
    return names.filter((name) => PEER_ID.test(name) && name !== this.id);
  }

  /** A connection, which ends when that process does. `dead` only on the kernel's word; in any doubt, `busy`. */
  async #reach(peer: string): Promise<Socket | 'dead' | 'busy'> {
    if (!PEER_ID.test(peer)) return 'dead';
    return this.#at(
      peer,
      (address) =>
        new Promise<Socket | 'dead' | 'busy'>((resolve) => {
          const socket: Socket = connect(address, () => resolve(socket));
          socket.on('error', (error) => resolve(['ECONNREFUSED', 'ENOENT'].includes(codeOf(error)) ? 'dead' : 'busy'));
        }),
    ).catch(() => 'busy');
  }

  /** Probes would fill the backlog of a frozen process, and macOS then refuses a connection as it does for a dead one. */
  async lives(peer: string): Promise<boolean> {
    let line = this.#lines.get(peer);
    if (!line) {
      this.#lines.set(peer, (line = this.#reach(peer)));
      const forget = (): void => void this.#lines.delete(peer);
      void line.then((socket) => (typeof socket === 'string' ? forget() : socket.unref().resume().on('close', forget)));
    }
    return (await line) !== 'dead';
  }

  async deadAmong(peers: string[]): Promise<string[]> {
    const lives = await Promise.all(peers.map(async (peer) => peer === this.id || this.lives(peer)));
    return peers.filter((_, index) => !lives[index]);
  }

  /** With no time to wait, it only delivers: a blocked process reads the command when it wakes. */
  async send(peer: string, command: Request['command'], reason?: string, waitMs = 0): Promise<StopAnswer | 'dead'> {
    const socket = await this.#reach(peer);
    if (typeof socket === 'string') return socket === 'dead' && !this.#lines.has(peer) ? 'dead' : { status: 'silent' };
    const request = JSON.stringify({ version: VERSION, command, reason: reason?.slice(0, MAX_REASON_CHARS) });
    const answered = readMessage<StopAnswer>(socket, ({ status }) => STATUSES.includes(status));
    await new Promise((resolve) => socket.write(`${request}\n`, resolve));
    const dueAt = performance.now() + waitMs;
    let timer = setTimeout(() => socket.destroy(), waitMs);
    socket.on('data', () => {
      const lateMs = performance.now() + SIGN_OF_LIFE.buysMs - dueAt;
      if (!waitMs || lateMs <= 0 || lateMs > SIGN_OF_LIFE.mostMs) return;
      clearTimeout(timer);
      timer = setTimeout(() => socket.destroy(), SIGN_OF_LIFE.buysMs);
    });
    const answer = await answered;
    clearTimeout(timer);
    socket.destroy();
    return answer ?? { status: 'silent' };
  }

  /** Removes what dead processes left behind. */
  async sweep(): Promise<void> {
    for (const peer of await this.deadAmong(await this.others())) await this.#remove(peer);
  }

  async leave(): Promise<void> {
    for (const line of this.#lines.values()) void line.then((socket) => typeof socket === 'object' && socket.destroy());
    if (!this.#server) return;
    this.#server.close();
    this.#server = undefined;
    for (const socket of this.#callers) socket.destroySoon();
    await this.#remove(this.id).catch(() => {});
  }

  async #remove(peer: string): Promise<void> {
    for (const name of await readdir(this.dir))
      if (name.startsWith(`${peer}.`)) await rm(join(this.dir, name), { recursive: true, force: true });
    await rm(join(this.dir, peer), { force: true });
  }

  #serve(socket: Socket, listener: Obey): void {
    this.#callers.add(socket.unref());
    socket.on('close', () => this.#callers.delete(socket)).on('error', () => {});
    const answer = (reply: StopAnswer): void =>
      void socket.end(`${JSON.stringify({ ...reply, reason: reply.reason?.slice(0, MAX_REASON_CHARS) })}\n`);
    const known = ({ version, command }: Request): boolean => version === VERSION && COMMANDS.includes(command);
    void readMessage(socket, known).then((request) => {
      if (!request) socket.destroy();
      else if (request.command === 'ping') answer({ status: 'heard' });
      else {
        const signs = setInterval(() => socket.write(' '), SIGN_OF_LIFE.everyMs).unref();
        void listener(request.command, request.reason).then((reply) => (clearInterval(signs), answer(reply)));
      }
    });
  }

  /** Gives `use` an address that is short enough for a socket, however long the folder's path is. */
  async #at<T>(name: string, use: (address: string) => Promise<T>): Promise<T> {
    const direct = join(this.dir, name);
    if (Buffer.byteLength(direct) <= MAX_SOCKET_PATH_BYTES) return use(direct);
    if (process.platform === 'linux') {
      const folder = await open(this.dir, 'r');
      return use(`/proc/self/fd/${folder.fd}/${name}`).finally(() => folder.close());
    }
    const short = await mkdtemp('/tmp/thea-');
    try {
      await symlink(this.dir, join(short, 'at'));
      return await use(join(short, 'at', name));
    } finally {
      await unlink(join(short, 'at')).catch(() => {});
      await rmdir(short).catch(() => {});
    }
  }
}

/** The first line, or nothing if it is malformed, too long, or the connection ends before it. */
function readMessage<T extends { reason?: string }>(
  socket: Socket,
  valid: (message: T) => boolean,
): Promise<T | undefined> {
  return new Promise((resolve) => {
    let text = '';
    socket.on('close', () => resolve(undefined));
    socket.setEncoding('utf8').on('data', (chunk: string) => {
      text += chunk;
      if (text.length > MAX_MESSAGE_CHARS) return void socket.destroy();
      if (!text.includes('\n')) return;
      const message = parseJson(text) as T | undefined;
      resolve(message && valid(message) && typeof (message.reason ?? '') === 'string' ? message : undefined);
    });
  });
}
