/** From the user's words to refs of the Brief: by looking, where none fits, and by asking, where two do. */
import { fitsLabel, isAnything, isPlural, isPronoun, type Phrase, wordsOf } from './language.ts';
import { isContainer, isFurniture, type Move, type Moves } from './moves.ts';
import type { Known, Situation } from './situation.ts';

const ORDINALS = ['first', 'second', 'third'];
const QUESTIONS = 3;

function fits({ ref, label }: Known, word: string): boolean {
  return word === ref || fitsLabel(label, word);
}

export function resolve(phrase: Phrase, moves: Moves, situation: Situation): Known[] | Move {
  const { things } = moves;
  const { words } = phrase;
  const sought = words.join(' ');
  if (isPronoun(phrase)) {
    const meant = things.filter(({ ref }) => ref === (moves.holding ?? situation.lastHandled));
    return meant.length ? meant : { stuck: `I do not know what "${sought}" is.` };
  }
  const handled = ({ ref }: Known): boolean =>
    ref === moves.holding || moves.calls('pick_object', { target: ref }).length > 0;
  let found = things.filter((thing) =>
    words.every((word) => (isAnything(word) ? !isFurniture(thing) : fits(thing, word))),
  );
  if (phrase.from) {
    const sources = resolve(phrase.from, moves, situation);
    if (!Array.isArray(sources)) return sources;
    const source = sources[0]!;
    found = found.filter(
      (thing) => thing.support === source.ref || (handled(thing) && wasTakenFrom(thing, source, moves)),
    );
    const absent = `I found no ${sought} ${isContainer(source) ? 'in' : 'on'} the ${source.label}.`;
    const look = !found.some(handled) && moves.inspect(source, sought);
    if (look || !found.length) return look || { stuck: absent };
  }
  if (!found.length) return moves.search(sought) ?? { stuck: `I looked all over the room and found no ${sought}.` };
  if (isPlural(phrase) || found.length === 1) return found;
  return choose(sought, found, moves, situation);
}

/** Whether the robot's last stop before it picked the thing up was at that place, or at the thing itself. */
function wasTakenFrom(thing: Known, place: Known, moves: Moves): boolean {
  const [pick] = moves.calls('pick_object', { target: thing.ref });
  const stop = pick && moves.steps.slice(0, moves.steps.indexOf(pick)).findLast(({ name }) => name === 'navigate_to');
  return [place.ref, thing.ref].includes(String(stop?.input.target));
}

function choose(sought: string, options: Known[], moves: Moves, situation: Situation): Known[] | Move {
  const opening = `Which ${sought} do you mean`;
  const asked = moves.calls('query_user').filter(({ input }) => String(input.question).startsWith(opening));
  const answer = wordsOf(asked.at(-1)?.answer ?? '');
  const offered = (asked.at(-1)?.input.candidate_refs ?? []) as string[];
  const scores = options.map((option) => {
    const place = offered.indexOf(option.ref);
    return answer.filter((word) => fits(option, word) || word === ORDINALS[place] || word === String(place + 1)).length;
  });
  const best = options.filter((_, index) => scores[index] === Math.max(...scores));
  if (best.length === 1 && !answer.includes('not')) return best;
  // One that was the only fit when the robot took it stays the one.
  const begun = options.filter(({ ref }) => moves.calls('pick_object', { target: ref }).length);
  if (!asked.length && begun.length === 1 && begun[0]!.ref === moves.holding) return begun;
  const names = options.map(({ label }) => `the ${label}`).join(' or ');
  if (!situation.tools.has('query_user') || asked.length >= QUESTIONS)
    return { stuck: `I cannot tell whether you mean ${names}. Please name one.` };
  const input = { question: `${opening}: ${names}?`, candidate_refs: options.map(({ ref }) => ref) };
  return { name: 'query_user', input, text: `More than one ${sought} fits.` };
}
