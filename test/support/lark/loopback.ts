/** A Lark on 127.0.0.1 for the real SDK. It refuses what the documented service refuses, and notes each such call. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { cardProblem, nodesOf } from './card-schema.ts';
import { APP, chatOf, clickEvent, messageEvent, type MessageOptions } from './events.ts';
import { CLIENT_CONFIG, LongConnection } from './long-connection.ts';

export interface Call {
  api: string;
  token?: string;
  body: any;
}
/** `lost` carries the call out, and then cuts the connection before the answer. */
export type Fault = { status: number; body?: object; headers?: Record<string, string> } | 'lost' | 'hang';
type Reply = Exclude<Fault, string>;

const ROUTES: [api: string, pattern: RegExp][] = [
  ['discover', /^POST \/callback\/ws\/endpoint$/],
  ['token', /^POST \/open-apis\/auth\/v3\/tenant_access_token\/internal$/],
  ['bot', /^GET \/open-apis\/bot\/v3\/info$/],
  ['send', /^POST \/open-apis\/im\/v1\/messages\?receive_id_type=chat_id$/],
  ['reply', /^POST \/open-apis\/im\/v1\/messages\/(om_[\w-]+)\/reply$/],
  ['get', /^GET \/open-apis\/im\/v1\/messages\/(om_[\w-]+)\?card_msg_content_type=user_card_content$/],
  ['patch', /^PATCH \/open-apis\/im\/v1\/messages\/([\w-]+)$/],
  ['upload', /^POST \/open-apis\/im\/v1\/images$/],
  ['download', /^GET \/open-apis\/im\/v1\/messages\/[\w-]+\/resources\/([\w-]+)\?type=image$/],
];

const ok = (body: object): Reply => ({ status: 200, body: { code: 0, msg: 'ok', ...body } });

/** The SDK's uploads name no file, and a part without one would be read as text. */
function formIn(raw: Buffer, type: string): Promise<FormData> {
  const named = raw.toString('latin1').replace('name="image"\r', 'name="image"; filename="image"\r');
  return new Response(Buffer.from(named, 'latin1'), { headers: { 'content-type': type } }).formData();
}

export class Message {
  readonly id = `om_${randomUUID()}`;
  readonly at = Date.now();
  readonly chat: string;
  readonly type: string;
  readonly versions: any[];
  topic?: string;

  constructor(chat: string, type: string, content: unknown) {
    this.chat = chat;
    this.type = type;
    this.versions = [content];
  }

  /** What a reader sees now. */
  get text(): string {
    const now = this.versions.at(-1);
    if (this.type === 'text') return now.text;
    return nodesOf(now)
      .flatMap(({ content }) => content ?? [])
      .join('\n');
  }

  all(tag: string): any[] {
    return nodesOf(this.versions.at(-1)).filter((node) => node.tag === tag);
  }

  /** The value of the button with this label. */
  button(label: string): any {
    return this.all('button').find(({ text }) => text.content.includes(label))?.behaviors[0].value;
  }
}

export class Loopback {
  readonly messages: Message[] = [];
  readonly calls: Call[] = [];
  /** Calls that broke a documented rule or limit. */
  readonly violations: string[] = [];
  /** By key: what the bot has uploaded, and what users have attached. */
  readonly images = new Map<string, Buffer>();
  /** By id: what users have written, as the events gave it. A test deletes one to recall it. */
  readonly written = new Map<string, any>();
  fault?: (call: Call) => Fault | undefined | false;
  url = '';
  readonly #server = createServer((request, response) => {
    void this.#answer(request).then(
      (reply) => {
        if (reply === 'lost') request.socket.destroy();
        if (typeof reply === 'string') return;
        const binary = Buffer.isBuffer(reply.body);
        response.writeHead(reply.status, {
          'content-type': `application/${binary ? 'octet-stream' : 'json'}`,
          ...reply.headers,
        });
        response.end(binary ? reply.body : JSON.stringify(reply.body ?? {}));
      },
      () => request.socket.destroy(),
    );
  });
  readonly socket = new LongConnection(this.#server);
  readonly #tokens = new Set<string>();
  readonly #byUuid = new Map<string, Message>();
  readonly #recent = new Map<string, number[]>();

  static async start(): Promise<Loopback> {
    const lark = new Loopback();
    await once(lark.#server.listen(0, '127.0.0.1'), 'listening');
    lark.url = `http://127.0.0.1:${(lark.#server.address() as any).port}`;
    return lark;
  }

  get env(): Record<string, string> {
    return { LARK_BASE_URL: this.url, LARK_APP_ID: APP.id, LARK_APP_SECRET: APP.secret };
  }

  /** Resolves on the ack. */
  say(user: string, content: string | object, options?: MessageOptions) {
    return this.socket.push(this.write(user, content, options));
  }

  /** A message of which the bot gets no event. */
  write(user: string, content: string | object, options?: MessageOptions) {
    const event = messageEvent(user, content, options);
    const { message } = event.event as any;
    this.written.set(message.message_id, message);
    return event;
  }

  /** Resolves to the toast. `button` is a label, or a value kept from an earlier version of the card. */
  async click(user: string, card: Message, button: string | object) {
    const value = typeof button === 'string' ? card.button(button) : button;
    if (!value) throw new Error(`No button "${button as string}" on: ${card.text}`);
    return (await this.socket.push(clickEvent(user, card, value))).data?.toast;
  }

  /** The messages of a user's own chat, or of a chat by its id. */
  to(user: string): Message[] {
    return this.messages.filter(({ chat }) => chat === chatOf(user));
  }

  revokeTokens(): void {
    this.#tokens.clear();
  }

  async close(): Promise<void> {
    this.socket.drop();
    this.#server.close().closeAllConnections();
    await once(this.#server, 'close');
  }

  async #answer(request: IncomingMessage): Promise<Fault> {
    const raw = await buffer(request);
    const line = `${request.method} ${request.url}`;
    const [api, pattern] = ROUTES.find(([, each]) => each.test(line)) ?? [];
    if (!api) return this.#refuse(404, `no such route: ${line}`);
    const type = request.headers['content-type'] ?? '';
    const body = type.startsWith('multipart/') ? await formIn(raw, type) : raw.length && JSON.parse(raw.toString());
    const call = { api, body, token: request.headers.authorization?.replace('Bearer ', '') };
    this.calls.push(call);
    const fault = this.fault?.(call);
    if (fault && fault !== 'lost') return fault;
    const reply = await this.#serve(call, pattern!.exec(line)![1]!, raw.length);
    return fault || reply;
  }

  async #serve({ api, body, token }: Call, id: string, bytes: number): Promise<Reply> {
    if (api === 'discover') {
      if (body.AppID !== APP.id || body.AppSecret !== APP.secret)
        return { status: 200, body: { code: 514, msg: 'auth failed' } };
      const URL = `${this.url.replace('http', 'ws')}/ws?device_id=1&service_id=7`;
      return ok({ data: { URL, ClientConfig: CLIENT_CONFIG } });
    }
    if (api === 'token') {
      if (body.app_id !== APP.id || body.app_secret !== APP.secret)
        return { status: 200, body: { code: 10015, msg: 'wrong app secret' } };
      const tenant_access_token = `t-${randomUUID()}`;
      this.#tokens.add(tenant_access_token);
      return ok({ tenant_access_token, expire: 7200 });
    }
    if (!this.#tokens.has(token!)) return { status: 400, body: { code: 99991663, msg: 'Invalid access token' } };
    if (this.#exceeds(api, 50, 1000) || this.#exceeds(api, 1000, 60_000))
      return { ...this.#refuse(99991400, `too many calls to ${api}`), headers: { 'x-ogw-ratelimit-reset': '1' } };
    if (api === 'bot') return ok({ bot: { open_id: APP.bot } });
    if (api === 'download')
      return this.images.has(id)
        ? { status: 200, body: this.images.get(id) }
        : { status: 400, body: { code: 234003, msg: 'File not in message' } };
    if (api === 'upload') {
      const image = Buffer.from(await body.get('image').arrayBuffer());
      if (body.get('image_type') !== 'message') return this.#refuse(234001, 'bad image_type');
      if (!image.length || image.length > 10 * 1024 * 1024) return this.#refuse(234006, 'bad image size');
      const image_key = `img_v3_${randomUUID()}`;
      this.images.set(image_key, image);
      return ok({ data: { image_key } });
    }
    if (api === 'get') return this.#get(id);
    if (api === 'reply') return this.#reply(id, body, bytes);
    return api === 'send' ? this.#send(body, bytes) : this.#patch(id, body, bytes);
  }

  #find(id: string) {
    const own = this.messages.find((each) => each.id === id);
    const content = JSON.stringify(own?.versions.at(-1));
    return own ? { chat_id: own.chat, thread_id: own.topic, message_type: own.type, content } : this.written.get(id);
  }

  #get(id: string): Reply {
    const found = this.#find(id);
    if (!found)
      return { status: 400, body: { code: 230110, msg: 'Action unavailable as the message has been deleted.' } };
    const mentions = found.mentions?.map((each: any) => ({ ...each, id: each.id.open_id, id_type: 'open_id' }));
    return ok({
      data: { items: [{ message_id: id, msg_type: found.message_type, body: { content: found.content }, mentions }] },
    });
  }

  #reply(id: string, body: any, bytes: number): Reply {
    const found = this.#find(id);
    if (!found) return { status: 400, body: { code: 230011, msg: 'The message was withdrawn.' } };
    return this.#send(
      { ...body, receive_id: found.chat_id },
      bytes,
      found.thread_id ?? (body.reply_in_thread && 'omt_new'),
    );
  }

  #send({ receive_id, msg_type, content, uuid }: any, bytes: number, topic?: string): Reply {
    if (uuid?.length > 50) return this.#refuse(230001, 'the uuid is too long');
    let message = uuid && this.#byUuid.get(uuid);
    if (!message) {
      const refusal = this.#check(receive_id, msg_type, content, bytes);
      if (refusal) return refusal;
      message = new Message(receive_id, msg_type, JSON.parse(content));
      message.topic = topic;
      this.messages.push(message);
      this.#byUuid.set(uuid, message);
    }
    return ok({ data: { message_id: message.id, create_time: String(message.at) } });
  }

  #patch(id: string, { content }: any, bytes: number): Reply {
    const message = this.messages.find((each) => each.id === id);
    if (message?.type !== 'interactive') return this.#refuse(230001, 'this message is not a card');
    const refusal = this.#check(id, message.type, content, bytes);
    if (!refusal) message.versions.push(JSON.parse(content));
    return refusal ?? ok({ data: {} });
  }

  #check(target: string, type: string, content: string, bytes: number): Reply | undefined {
    if (!target) return this.#refuse(230001, 'no receive_id');
    if (this.#exceeds(target, 5, 1000)) return this.#refuse(230020, `more than 5 a second to ${target}`);
    if (bytes > (type === 'text' ? 150_000 : 30_000)) return this.#refuse(230025, `${bytes} bytes of ${type}`);
    if (type === 'text') return JSON.parse(content).text ? undefined : this.#refuse(230001, 'empty text');
    const problem = cardProblem(JSON.parse(content), (key) => this.images.has(key));
    return problem ? this.#refuse(230099, problem) : undefined;
  }

  #exceeds(what: string, limit: number, windowMs: number): boolean {
    const key = `${what}/${windowMs}`;
    const times = (this.#recent.get(key) ?? []).filter((time) => time > performance.now() - windowMs);
    this.#recent.set(key, times);
    if (times.length >= limit) return true;
    times.push(performance.now());
    return false;
  }

  #refuse(code: number, msg: string): Reply {
    this.violations.push(`${code} ${msg}`);
    return { status: 400, body: { code, msg } };
  }
}
