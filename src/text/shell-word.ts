export const singleQuoted = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** A path as one word of a shell command, which is never taken for an option. */
export function shellWord(path: string): string {
  const word = path.startsWith('-') ? `./${path}` : path;
  return /^[\w./-]+$/.test(word) ? word : singleQuoted(word);
}
