/** How a model says whether it did the job: with a marker in its report, which Thea reads and people are not shown. */

export type Claim = 'done' | 'not_done';

/** Not `[DONE]`, which ends a stream in OpenAI's protocol: some proxies cut a response wherever they see it. */
export const CLAIM_MARKERS: Record<Claim, string> = { done: '[JOB DONE]', not_done: '[JOB NOT DONE]' };

/** Stands in a request where a Task has ended with no report. */
export const CUT_SHORT = '[From the harness] That Task ended there, unfinished. Take it up only if you are asked to.';

const EMPHASIS = '[*_`]{0,3}';
const OPENS = String.raw`\\?[[【［(（<]{1,2}`;
const CLOSES = String.raw`\\?[\]】］)）>]{1,2}`;
const WORDS = String.raw`(?<![a-z])(?<job>job[ _:-]{0,2})?(?<not>not[ _-]?)?done(?![a-z])`;
const CANDIDATE = new RegExp(
  `${EMPHASIS}(?<opens>${OPENS} ?${EMPHASIS})?${WORDS}(?<closes>[.!]?${EMPHASIS} ?${CLOSES})?${EMPHASIS}[.:!。]? ?`,
  'gi',
);
/** The end of a text that is still arriving, from where a marker may have begun. */
const UNFINISHED = new RegExp(String.raw`\n{0,4}${EMPHASIS}(\\|${OPENS}.{0,28}|\bJ(O(B.{0,16})?)?)?$`);
const CANNOT =
  /^[\s*_#]{0,9}((i['’]m |i am )?(sorry|unfortunately|抱歉)\W{0,3}(but )?)?(i can( ?no|['’])t\b|我(无法|不能))/i;

/**
 * Models drop the brackets, the capitals or the word JOB, and add Markdown. With two of those three it is a marker, so
 * that "Done." and a list's "[done]" stay prose. So does a `done` that is part of a sentence, which may well deny it.
 */
function takeMarkers(text: string): { rest: string; claims: Claim[] } {
  const claims: Claim[] = [];
  const rest = text.replace(CANDIDATE, (found: string, ...more: unknown[]) => {
    const { opens, job, not, closes } = more.at(-1) as Record<string, string | undefined>;
    if ([opens && closes, job, found === found.toUpperCase()].filter(Boolean).length < 2) return found;
    const at = more.at(-3) as number;
    const followsWord = /\p{L} +$/u.test(text.slice(Math.max(0, at - 8), at));
    const goesOn =
      !/[.!。]\s?$/.test(found) && /^ *[\p{L},;]/u.test(text.slice(at + found.length, at + found.length + 8));
    if (!not && followsWord && (!closes || goesOn)) return found;
    claims.push(not ? 'not_done' : 'done');
    return '';
  });
  return { rest, claims };
}

/** What a text claims, and its words for people. With no marker, only an opening "I cannot" is a claim. */
export function readClaim(text: string): { words: string; claim?: Claim } {
  const { rest, claims } = takeMarkers(text);
  if (!claims.length) return { words: text, claim: CANNOT.test(text) ? 'not_done' : undefined };
  const claim = claims.includes('not_done') ? 'not_done' : 'done';
  return { words: rest.trim() || (claim === 'done' ? 'Done.' : 'Not done.'), claim };
}

/** A report that states this claim, if there is one. */
export const withClaim = (words: string, claim: Claim | undefined): string =>
  claim ? `${words}\n${CLAIM_MARKERS[claim]}` : words;

/** Passes on a text that arrives in pieces, without its markers. `end` gives what was held back and proved to be none. */
export function hidingMarkers(show: (text: string) => void): { write: (piece: string) => void; end: () => void } {
  let held = '';
  let begun = false;
  const release = (length: number, last: boolean): void => {
    const { rest, claims } = takeMarkers(held.slice(0, length));
    const opened = claims.length && !begun ? rest.trimStart() : rest;
    const shown = claims.length && last ? opened.trimEnd() : opened;
    held = held.slice(length);
    begun ||= shown !== '';
    if (shown) show(shown);
  };
  return {
    write: (piece) => release((held += piece).search(UNFINISHED), false),
    end: () => release(held.length, true),
  };
}
