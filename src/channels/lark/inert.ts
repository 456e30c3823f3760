/** Lark acts on mentions, links and images in what it is sent. Users' and models' text must stay text. */
import { clip } from '../../text/clip.ts';

/** For a text message, which has no escapes: a zero-width space breaks the markup. */
export function inertText(text: string): string {
  return text.replace(/<(?=\s*\/?\s*[a-z])|\](?=\()/gi, '$&\u200b');
}

/** Keeps emphasis, lists, code and tables. Tags, links, images and the `*` of `2*3*4` are shown as they were typed. */
export function inertMarkdown(text: string): string {
  const markup = /&(?=#?\w+;)|<(?=\s*\/?\s*[a-z])|(?<=\])[(:]|(?<=\w)\*(?=\w)/gi;
  return text.replace(markup, (sign) => `&#${sign.charCodeAt(0)};`);
}

/** At most `max` characters, of at most 4 bytes each once a card is encoded. */
export const fit = (text: string, max: number): string => clip(text.replace(/[^\P{Cc}\n]|\p{Cs}/gu, ' '), max);
