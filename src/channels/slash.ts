/** What is typed with a slash, on every channel. */

export interface Slash {
  /** As it was typed, since it may name a Tool. */
  name: string;
  /** In lower case. */
  command: string;
  rest: string;
}

/** Chinese keyboards type a wide slash, and people in a hurry add "!". A path such as /dev/tty is no command. */
export function parseSlash(text: string): Slash | undefined {
  const [, typed, rest = ''] =
    /^[/／](?: (?=(?:stop|cancel)\b))?([\w\uff21-\uff5a-]+(?:\.\w+)*(?![\w/-])|[?？]?$)([^]*)$/i.exec(text) ?? [];
  if (typed === undefined) return undefined;
  const name = typed.normalize('NFKC').replace(/^\??$/, 'help');
  return { name, command: name.toLowerCase().replace(/^(stop|cancel)\..*/, '$1'), rest: rest.trim() };
}
