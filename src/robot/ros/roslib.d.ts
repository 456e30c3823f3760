/** The part of roslib 2.1 that we use. Its own types do not resolve under NodeNext: their entry has no extension. */
declare module 'roslib' {
  class Emitter {
    on(event: string, listener: (message: object) => void): this;
    once(event: string, listener: (message: object) => void): this;
    off(event: string, listener?: (message: object) => void): this;
    emit(event: string, message: unknown): boolean;
  }
  export abstract class AbstractTransport extends Emitter {
    protected handleRawMessage(data: unknown): void;
  }
  export class Ros extends Emitter {
    constructor(options: { transportFactory: (url: string) => Promise<AbstractTransport> });
    connect(url: string): Promise<void>;
  }
  export class Topic<Message> {
    constructor(options: {
      ros: Ros;
      name: string;
      messageType: string;
      throttle_rate?: number;
      compression?: string;
      queue_length?: number;
      reconnect_on_close?: boolean;
    });
    subscribe(listener: (message: Message) => void): void;
    unsubscribe(listener: (message: Message) => void): void;
    advertise(): void;
    publish(message: Message): void;
  }
}
