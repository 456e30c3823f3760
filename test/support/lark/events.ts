/** Lark's events and webhook requests, as its reference gives them. */
import { createCipheriv, createHash, randomBytes, randomUUID } from 'node:crypto';

export const APP = { id: 'cli_0123456789abcdef', secret: 'app-secret-of-the-loopback', bot: 'ou_bot' };
export const TOKEN = 'verification-token-of-the-loopback';
export const GROUP = 'oc_group';

export const chatOf = (user: string) => user.replace('ou_', 'oc_');

export interface MessageOptions {
  id?: string;
  at?: number;
  type?: string;
  group?: boolean;
  /** Open ids, for `@_user_1` and so on. */
  mentions?: string[];
  /** The message that it quotes or, in a topic, the first one. */
  parent?: string;
  topic?: string;
}

function envelope(event_type: string, create_time: number, event: object) {
  const header = { event_id: randomUUID(), event_type, create_time: String(create_time), token: TOKEN, app_id: APP.id };
  return { schema: '2.0', header, event };
}

export function messageEvent(user: string, content: string | object, options: MessageOptions = {}) {
  const { id = `om_${randomUUID()}`, at = Date.now(), type = 'text', group, mentions, parent, topic } = options;
  return envelope('im.message.receive_v1', at, {
    sender: { sender_id: { open_id: user }, sender_type: 'user' },
    message: {
      message_id: id,
      create_time: String(at),
      chat_id: group ? GROUP : chatOf(user),
      chat_type: group ? 'group' : 'p2p',
      thread_id: topic,
      root_id: parent,
      parent_id: parent,
      message_type: type,
      content: JSON.stringify(typeof content === 'string' ? { text: content } : content),
      mentions: mentions?.map((open_id, index) => ({
        key: `@_user_${index + 1}`,
        id: { open_id },
        name: open_id.slice(3),
      })),
    },
  });
}

export function clickEvent(user: string, card: { id: string; chat: string }, value: unknown) {
  return envelope('card.action.trigger', Date.now() * 1000, {
    operator: { open_id: user },
    token: `c-${randomUUID()}`,
    action: { tag: 'button', value },
    host: 'im_message',
    context: { open_message_id: card.id, open_chat_id: card.chat },
  });
}

/** The body has spaces that re-serialising would lose, so only a hash of the raw bytes matches. */
export function encrypted(event: unknown, key: string): string {
  const iv = randomBytes(16);
  const cipher = createCipheriv('aes-256-cbc', createHash('sha256').update(key).digest(), iv);
  const bytes = Buffer.concat([iv, cipher.update(JSON.stringify(event)), cipher.final()]);
  return `{ "encrypt": "${bytes.toString('base64')}" }`;
}

export function signed(body: string, key: string, at = Date.now()) {
  const [timestamp, nonce] = [String(Math.floor(at / 1000)), randomUUID()];
  const signature = createHash('sha256').update(`${timestamp}${nonce}${key}${body}`).digest('hex');
  return { 'x-lark-request-timestamp': timestamp, 'x-lark-request-nonce': nonce, 'x-lark-signature': signature };
}
