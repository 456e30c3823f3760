/** The words and pictures in the body of a message. */
import { z } from 'zod';
import { isMapping, parseJson } from '../../text/json.ts';

export interface Content {
  text: string;
  /** Of its pictures. */
  keys: string[];
}

const MAX_CARD_DEPTH = 24;

const optionalText = z.string().nullish();
const node = z.object({
  tag: z.string(),
  text: optionalText,
  href: optionalText,
  user_id: optionalText,
  image_key: optionalText,
  emoji_type: optionalText,
});
const post = z.object({ title: optionalText, content: z.array(z.array(node)) });

/** Nothing, for a type that cannot be read. `names` gives the words for each mention's key, such as `@_user_1`. */
export function readContent(type: string, json: string, names: Map<string, string>): Content | undefined {
  const content = readBody(type, parseJson(json));
  if (!content) return undefined;
  const text = content.text.replace(/@_user_\d+/g, (key) => names.get(key) ?? key);
  return { ...content, text: text.replace(/^[\s\u200b]+/, '').trimEnd() };
}

/** What a reader of the card sees, without its buttons. */
export function wordsOfCard(part: unknown, depth = 0): string[] {
  if (typeof part !== 'object' || !part || depth > MAX_CARD_DEPTH) return [];
  if (isMapping(part) && part.tag === 'button') return [];
  return Object.entries(part).flatMap(([key, value]: [string, unknown]) => {
    if (typeof value !== 'string') return wordsOfCard(value, depth + 1);
    return value && ['title', 'text', 'content'].includes(key) ? [value] : [];
  });
}

function readBody(type: string, body: unknown): Content | undefined {
  const { text, image_key } = z.object({ text: optionalText, image_key: optionalText }).safeParse(body).data ?? {};
  if (type === 'text' && typeof text === 'string') return { text, keys: [] };
  if (type === 'image' && image_key) return { text: '', keys: [image_key] };
  if (type !== 'post') return undefined;
  // A post may also come wrapped in its language, as it is when sent.
  const rich = post.safeParse(body).data ?? post.safeParse(Object.values(body ?? {})[0]).data;
  if (!rich) return undefined;
  const rows = rich.content.map((row) => row.map(wordsOf).join(''));
  return {
    text: [rich.title, ...rows].filter(Boolean).join('\n'),
    keys: rich.content.flat().flatMap(({ tag, image_key: key }) => (tag === 'img' && key ? [key] : [])),
  };
}

function wordsOf({ tag, text, href, user_id, emoji_type }: z.output<typeof node>): string {
  if (tag === 'at') return user_id ?? '';
  if (tag === 'img' || tag === 'hr') return '';
  if (href && href !== text) return `${text ?? ''} (${href})`;
  return text ?? (emoji_type ? `[emoji ${emoji_type}]` : `[${tag} that cannot be shown]`);
}
