import { randomUUID } from 'node:crypto';
import { Ros, Topic } from 'roslib';
import type { RosConfig } from '../../config/ros-config.ts';
import { messageOf } from '../../protocols/errors.ts';
import { WatchedSocket } from './socket.ts';

const RETRY_MS = 500;
const SHORTEST_RENEWAL_MS = 2000;
const LONGEST_RENEWAL_MS = 16_000;

export type Message = Record<string, unknown>;

/** How a goal or a service call ended. `error` is the bridge's word; `lost` means that nobody knows. */
export type Ending = { values: unknown; status?: number } | { error: string } | { lost: string };

/** How a topic is subscribed to. */
export interface Feed {
  type: string;
  throttleMs?: number;
  compression?: 'cbor';
}

export interface Request {
  ended: Promise<Ending>;
  /** Asks the action server to cancel. A service cannot be. */
  cancel(): void;
  /** Stops listening for the answer. */
  forget(): void;
  /** Closes its connection. A bridge that works through a client's messages in turn would else run it later. */
  abandon(): void;
}

/** One connection to rosbridge. It reconnects by itself, and never keeps a command to send later, as roslib would. */
export class Link {
  /** How every message names it. It leaves out what a URL may hold besides the host. */
  readonly label: string;
  readonly #config: RosConfig;
  readonly #setups: ((ros: Ros) => void)[] = [];
  #ros?: Ros;
  #socket?: WatchedSocket;
  #why = 'it has not answered';
  #retry?: ReturnType<typeof setTimeout>;
  #closed = false;

  constructor(config: RosConfig) {
    this.#config = config;
    this.label = `rosbridge at ${new URL(config.url).host}`;
  }

  /** Why nothing can be sent, while that is so. */
  get down(): string | undefined {
    return this.#socket?.isOpen() ? undefined : `there is no connection to ${this.label} (${this.#why})`;
  }

  /** Subscriptions and publishers are made again on each new connection. */
  start(): void {
    const socket = (this.#socket = new WatchedSocket(this.#config.url, this.#config.link_timeout_sec * 1000));
    const ros = (this.#ros = new Ros({ transportFactory: async () => socket }));
    ros.on('connection', () => this.#setups.forEach((setup) => setup(ros)));
    ros.on('close', () => {
      this.#why = socket.why;
      if (!this.#closed) this.#retry = setTimeout(() => this.start(), RETRY_MS);
    });
    void ros.connect(this.#config.url);
  }

  subscribe(name: string, type: string, hear: (message: Message) => void): void {
    this.#setUp((ros) => topicOn(ros, name, { type }).subscribe(hear));
  }

  /**
   * For a topic that should never be quiet. rosbridge fixes a subscription's QoS by the publishers that it knows of
   * then, and so never hears a best-effort sensor that starts later. Subscribing again, ever more slowly, cures that.
   */
  follow(name: string, feed: Feed, hear: (message: Message) => void): void {
    const firstMs = Math.max(SHORTEST_RENEWAL_MS, this.#config.max_age_sec * 2000);
    this.#setUp((ros) => {
      const topic = topicOn(ros, name, feed);
      let heard = false;
      let timer: ReturnType<typeof setTimeout>;
      const listener = (message: Message): void => {
        heard = true;
        hear(message);
      };
      const check = (waitMs: number): void => {
        timer = setTimeout(() => {
          if (!heard) {
            topic.unsubscribe(listener);
            topic.subscribe(listener);
          }
          check(heard ? firstMs : Math.min(waitMs * 2, Math.max(firstMs, LONGEST_RENEWAL_MS)));
          heard = false;
        }, waitMs);
      };
      topic.subscribe(listener);
      check(firstMs);
      ros.on('close', () => clearTimeout(timer));
    });
  }

  /** Advertised at once, because DDS loses what is published before the two ends have met. */
  publisher(name: string, type: string): (message: Message) => void {
    let topic: Topic<Message>;
    this.#setUp((ros) => {
      topic = topicOn(ros, name, { type });
      topic.advertise();
    });
    return (message) => (this.down ? undefined : topic.publish(message));
  }

  callService(service: string, type: string | undefined, args: Message, timeoutSec: number): Request {
    return this.#request({ op: 'call_service', service, type, args, timeout: timeoutSec });
  }

  /** roslib's Action hides the status of a goal, and says nothing when the socket drops. */
  sendGoal(action: string, action_type: string, args: Message, onFeedback: (values: unknown) => void): Request {
    return this.#request({ op: 'send_action_goal', action, action_type, args, feedback: true }, onFeedback);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#retry);
    const socket = this.#socket;
    if (!socket || socket.isClosed()) return;
    socket.close();
    await new Promise((resolve) => socket.once('close', resolve));
  }

  #setUp(setup: (ros: Ros) => void): void {
    this.#setups.push(setup);
    if (!this.down) setup(this.#ros!);
  }

  #request(message: Message, onFeedback?: (values: unknown) => void): Request {
    const { down } = this;
    if (down) return { ended: Promise.resolve({ lost: down }), cancel: () => {}, forget: () => {}, abandon: () => {} };
    const [ros, socket] = [this.#ros!, this.#socket!];
    const id = `thea:${randomUUID()}`;
    let end: (ending: Ending) => void;
    const ended = new Promise<Ending>((resolve) => (end = resolve));
    const onClose = (): void => end({ lost: `the connection to ${this.label} was lost (${socket.why})` });
    const forget = (): void => void ros.off('close', onClose).off(id).off(`status:${id}`);
    ros.on('close', onClose);
    ros.on(id, (reply: object) => {
      const { op, values, result, status } = reply as Message;
      if (op === 'action_feedback') return onFeedback?.(values);
      end(result === true ? { values, status: status as number | undefined } : { error: messageOf(values) });
    });
    ros.on(`status:${id}`, (reply: object) => {
      const { level, msg } = reply as Message;
      if (level === 'error') end({ error: messageOf(msg) });
    });
    void ended.then(forget);
    socket.send({ ...message, id });
    const { action } = message;
    return {
      ended,
      forget,
      abandon: () => socket.drop('a request on it was given up'),
      cancel: () => (action ? socket.send({ op: 'cancel_action_goal', id, action }) : undefined),
    };
  }
}

/** With no queue, the bridge drops what comes too soon instead of delivering it late. */
function topicOn(ros: Ros, name: string, { type, throttleMs = 0, compression }: Feed): Topic<Message> {
  return new Topic({
    ros,
    name,
    messageType: type,
    compression,
    throttle_rate: throttleMs,
    queue_length: 0,
    reconnect_on_close: false,
  });
}
