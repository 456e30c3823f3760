/** Text from a model, a Tool or a file stays text: it cannot move the cursor, set a title or reorder a line. */
import { oneLine } from './clip.ts';
import { asPointText } from './point-text.ts';

const ESCAPE = String.fromCharCode(27);
/** Colours and cursor moves go whole. Of any other sequence only the control characters go, which disarms it. */
const SEQUENCE = new RegExp(`${ESCAPE}\\[[0-?]{0,64}[@-~]`, 'g');
const UNSAFE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

export function plain(text: string): string {
  return text.replace(SEQUENCE, '').replace(UNSAFE, '').replaceAll('\t', '  ');
}

export const plainLine = (text: string, maxChars = 400): string => oneLine(plain(text), maxChars);

/** `1,200 Turns`. Not with `toLocaleString`, whose first call would slow the start. */
export const counted = (count: number, noun: string): string =>
  `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${noun}${count === 1 ? '' : 's'}`;

/** JSON that loses nothing, and holds no raw control character. */
export function safeJson(value: unknown): string {
  const json = JSON.stringify(value) ?? 'null';
  return json.replace(UNSAFE, (code) => `\\u${code.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** `target=cup_1 at=front:223,101 speed=0.2`, exactly: a person may be about to approve it. */
export function showArguments(input: Record<string, unknown>): string {
  const word = (value: unknown): string =>
    typeof value === 'string' && /^[a-z_][\w.-]*$/i.test(value) && !/^(true|false|null)$/.test(value)
      ? value
      : safeJson(value);
  const words = (value: unknown): string[] => {
    const points = [value].flat().map(asPointText);
    if (!points.length || points.includes(undefined)) return [word(value)];
    return points.map((text) => (/^[\w.,:-]+$/.test(text!) ? text! : safeJson(text)));
  };
  return Object.entries(input)
    .flatMap(([key, value]) => words(value).map((each) => `${word(key)}=${each}`))
    .join(' ');
}
