import { AbstractTransport } from 'roslib';
import { WebSocket } from 'ws';

const PINGS_PER_TIMEOUT = 5;

/** roslib's own transport waits for ever on a link that has gone silent, as Wi-Fi does. */
export class WatchedSocket extends AbstractTransport {
  /** Why it closed. */
  why = 'the connection was closed';
  readonly #socket: WebSocket;

  constructor(url: string, timeoutMs: number) {
    super();
    const socket = (this.#socket = new WebSocket(url, { handshakeTimeout: timeoutMs, perMessageDeflate: false }));
    let silent = 0;
    // Counted in ticks, so that a stall of our own is not taken for the robot's silence.
    const timer = setInterval(() => {
      if (!this.isOpen()) return;
      if (++silent <= PINGS_PER_TIMEOUT) return socket.ping();
      this.drop(`it was silent for ${timeoutMs / 1000} s`);
    }, timeoutMs / PINGS_PER_TIMEOUT);
    socket.on('open', () => this.emit('open', undefined));
    socket.on('pong', () => (silent = 0));
    socket.on('message', (data: Buffer, binary) => {
      silent = 0;
      this.handleRawMessage(binary ? new Uint8Array(data).buffer : data.toString());
    });
    socket.on('error', (error: NodeJS.ErrnoException) => (this.why = error.code ?? error.message));
    socket.on('close', () => {
      clearInterval(timer);
      this.emit('close', undefined);
    });
  }

  send(message: object): void {
    if (this.isOpen()) this.#socket.send(JSON.stringify(message));
  }

  close(): void {
    this.#socket.close();
    setTimeout(() => this.#socket.terminate(), 500).unref();
  }

  /** At once, so that the bridge drops whatever it has queued from this socket. */
  drop(why: string): void {
    this.why = why;
    this.#socket.terminate();
  }

  isConnecting(): boolean {
    return this.#socket.readyState === WebSocket.CONNECTING;
  }

  isOpen(): boolean {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  isClosing(): boolean {
    return this.#socket.readyState === WebSocket.CLOSING;
  }

  isClosed(): boolean {
    return this.#socket.readyState === WebSocket.CLOSED;
  }
}
