import edits from 'damerau-levenshtein';

const distance = (a: string, b: string): number => edits(a, b).steps;

/** The known word that is closest to a mistyped one. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const typed = word.toLowerCase().slice(0, 100);
  return known.toSorted((a, b) => distance(typed, a) - distance(typed, b))[0];
}

/** The known word that this one is a slip of the fingers away from, if any. */
export function misspelt(word: string, known: readonly string[], most = 2): string | undefined {
  const meant = nearest(word, known);
  return meant && distance(word.toLowerCase(), meant) <= (meant.length > 5 ? most : 1) ? meant : undefined;
}
