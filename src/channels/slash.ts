/** What is typed with a slash, on every channel. */
import { isStopWord } from '../protocols/stop-word.ts';

export interface Slash {
  /** As it was typed, since it may name a Tool. */
  name: string;
  /** In lower case. */
  command: string;
  rest: string;
}

/** Chinese keyboards type a wide slash, and people in a hurry add "!". A path such as /dev/tty is no command. A bare stop word is /stop, though a slash before it may name a Tool, such as /halt. */
export function parseSlash(text: string): Slash | undefined {
  if (isStopWord(text) && !/^[/／][a-z]/i.test(text)) return { name: 'stop', command: 'stop', rest: '' };
  const [, typed, rest = ''] =
    /^[/／](?: (?=(?:stop|cancel)\b))?([\w\uff21-\uff5a-]+(?:\.\w+)*(?![\w/-])|[?？]?$)([^]*)$/i.exec(text) ?? [];
  if (typed === undefined) return undefined;
  const name = typed.normalize('NFKC').replace(/^\??$/, 'help');
  return { name, command: name.toLowerCase().replace(/^(stop|cancel)\..*/, '$1'), rest: rest.trim() };
}
