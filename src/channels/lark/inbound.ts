/** Reads Lark's two events, as the SDK's dispatcher flattens them. */
import { z } from 'zod';
import type { Place } from './api.ts';
import { readContent } from './content.ts';

/** What our buttons send back. `user` is the only one who may press it, and `id` names what it was made for. */
const click = z.discriminatedUnion('do', [
  z.object({ do: z.literal('command'), name: z.enum(['stop', 'status', 'help', 'skill', 'cancel', 'reset']) }),
  z.object({ do: z.literal('cancel'), user: z.string(), id: z.string() }),
  z.object({ do: z.literal('answer'), user: z.string(), id: z.string(), choice: z.number().int() }),
  z.object({ do: z.literal('approval'), user: z.string(), id: z.string(), approved: z.boolean() }),
]);
export type Click = z.output<typeof click>;

export interface PictureRef {
  messageId: string;
  key: string;
}

export interface Inbound {
  /** The same for every delivery of it. */
  id: string;
  userId: string;
  place: Place;
  /** The message that it quotes. In a topic, Lark gives the first one here. */
  parentId?: string;
  /** By Lark's clock. */
  sentAt: number;
  text: string;
  pictures: PictureRef[];
  /** The type of a message that the channel cannot read, such as `audio`. */
  unreadable?: string;
  click?: Click;
  /** The card that was clicked. */
  cardId?: string;
}

export interface Toast {
  toast: { type: 'info' | 'error'; content: string };
}

const id = z.string().regex(/^[\w.:-]{1,128}$/);
const optionalId = id.optional().catch(undefined);
/** Messages count in milliseconds, and clicks in microseconds. */
const time = z.coerce.number().transform((value) => (value > 1e14 ? Math.floor(value / 1000) : value));
const mention = z.object({
  key: z.string(),
  name: z.string().nullish(),
  id: z.object({ open_id: z.string().nullish() }),
});

const messageEvent = z.object({
  sender: z.object({ sender_type: z.string().default('user'), sender_id: z.object({ open_id: id }) }),
  message: z.object({
    message_id: id,
    chat_id: id,
    chat_type: z.string(),
    thread_id: optionalId,
    parent_id: optionalId,
    create_time: time,
    message_type: z.string(),
    content: z.string(),
    mentions: z.array(mention).nullish(),
  }),
});

const clickEvent = z.object({
  event_id: id,
  create_time: time,
  operator: z.object({ open_id: id }),
  context: z.object({ open_chat_id: id, open_message_id: optionalId }),
  action: z.object({ value: click }),
});

/** Nothing, for a message that is not meant for the bot. Throws for an event of another shape. */
export function readMessage(event: unknown, botOpenId: string | undefined): Inbound | undefined {
  const { sender, message } = messageEvent.parse(event);
  const mentions = message.mentions ?? [];
  const isBot = ({ id }: z.output<typeof mention>): boolean => botOpenId !== undefined && id.open_id === botOpenId;
  if (sender.sender_type !== 'user' || (message.chat_type !== 'p2p' && !mentions.some(isBot))) return undefined;
  const names = new Map(mentions.map((each) => [each.key, isBot(each) ? '' : `@${each.name ?? ''}`]));
  const body = readContent(message.message_type, message.content, names);
  return {
    id: message.message_id,
    userId: sender.sender_id.open_id,
    // A plain quote has a `root_id` too, and to reply in its thread would open a topic.
    place: {
      chatId: message.chat_id,
      group: message.chat_type !== 'p2p',
      topic: message.thread_id && message.message_id,
    },
    parentId: message.parent_id,
    sentAt: message.create_time,
    text: body?.text ?? '',
    pictures: (body?.keys ?? []).map((key) => ({ messageId: message.message_id, key })),
    ...(!body && { unreadable: message.message_type }),
  };
}

export function readClick(event: unknown): Inbound {
  const { event_id, create_time, operator, context, action } = clickEvent.parse(event);
  const from = { userId: operator.open_id, place: { chatId: context.open_chat_id }, cardId: context.open_message_id };
  return { id: event_id, ...from, sentAt: create_time, text: '', pictures: [], click: action.value };
}
