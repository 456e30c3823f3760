/** Reads Lark's two events, as the SDK's dispatcher flattens them. */
import { z } from 'zod';
import { parseJson } from '../../text/json.ts';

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
  chatId: string;
  /** By Lark's clock. */
  sentAt: number;
  text: string;
  pictures: PictureRef[];
  /** The type of a message that the channel cannot read, such as `audio`. */
  unreadable?: string;
  click?: Click;
}

export interface Toast {
  toast: { type: 'info' | 'error'; content: string };
}

const id = z.string().regex(/^[\w.:-]{1,128}$/);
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
  context: z.object({ open_chat_id: id }),
  action: z.object({ value: click }),
});

const optionalText = z.string().optional();
const node = z.object({
  tag: z.string(),
  text: optionalText,
  href: optionalText,
  user_id: optionalText,
  image_key: optionalText,
});
const post = z.object({ title: z.string().nullish(), content: z.array(z.array(node)) });

/** Nothing, for a message that is not meant for the bot. Throws for an event of another shape. */
export function readMessage(event: unknown, botOpenId: string | undefined): Inbound | undefined {
  const { sender, message } = messageEvent.parse(event);
  const mentions = message.mentions ?? [];
  const isBot = ({ id }: z.output<typeof mention>): boolean => botOpenId !== undefined && id.open_id === botOpenId;
  if (sender.sender_type !== 'user' || (message.chat_type !== 'p2p' && !mentions.some(isBot))) return undefined;
  const body = readContent(message.message_type, parseJson(message.content));
  const text = (body?.text ?? '').replace(/@_user_\d+/g, (key) => {
    const named = mentions.find((each) => each.key === key);
    return !named ? key : isBot(named) ? '' : `@${named.name ?? ''}`;
  });
  return {
    id: message.message_id,
    userId: sender.sender_id.open_id,
    chatId: message.chat_id,
    sentAt: message.create_time,
    text: text.replace(/^[\s\u200b]+/, '').trimEnd(),
    pictures: (body?.keys ?? []).map((key) => ({ messageId: message.message_id, key })),
    ...(!body && { unreadable: message.message_type }),
  };
}

export function readClick(event: unknown): Inbound {
  const { event_id, create_time, operator, context, action } = clickEvent.parse(event);
  const from = { userId: operator.open_id, chatId: context.open_chat_id };
  return { id: event_id, ...from, sentAt: create_time, text: '', pictures: [], click: action.value };
}

function readContent(type: string, content: unknown): { text: string; keys: string[] } | undefined {
  const { text, image_key } = z.object({ text: optionalText, image_key: optionalText }).safeParse(content).data ?? {};
  if (type === 'text' && text !== undefined) return { text, keys: [] };
  if (type === 'image' && image_key) return { text: '', keys: [image_key] };
  if (type !== 'post') return undefined;
  // A post may also come wrapped in its language, as it is when sent.
  const rich = post.safeParse(content).data ?? post.safeParse(Object.values(content ?? {})[0]).data;
  if (!rich) return undefined;
  const rows = rich.content.map((row) => row.map(wordsOf).join(''));
  return {
    text: [rich.title, ...rows].filter(Boolean).join('\n'),
    keys: rich.content.flat().flatMap(({ tag, image_key: key }) => (tag === 'img' && key ? [key] : [])),
  };
}

function wordsOf({ tag, text = '', href, user_id = '' }: z.output<typeof node>): string {
  if (tag === 'at') return user_id;
  return href && href !== text ? `${text} (${href})` : text;
}
