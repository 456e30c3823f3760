/** At most this many characters. It never leaves half a surrogate pair, which providers refuse. */
export function clip(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return `${text.slice(0, Math.max(0, maxChars - 1)).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

/** On one line, so that it cannot pose as a heading or as another entry. */
export function oneLine(text: string, maxChars = Infinity): string {
  return clip(text.replaceAll(/[\s\p{Cc}]+/gu, ' ').trim(), maxChars);
}
