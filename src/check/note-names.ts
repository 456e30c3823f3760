import type { Told, User } from './cast.ts';

/** A fact from a chart, or something that a chart has set going: a leaf actor, an `abort`, or an `emit`. */
export type About = Told | { started: string; user?: User };

/** What the duties call it, such as `start model`, `halt confirmed` or `observation failed`. */
export function nameOf(about: About): string {
  if ('started' in about) {
    const halts = about.started === 'hardware' || about.started === 'firstHalt';
    return halts ? 'call halt()' : `start ${about.started}`;
  }
  const { type, status, ok, success, kind, goesOn, ending } = about.fact as Record<
    string,
    string | boolean | undefined
  >;
  if (type === 'halt_again') return 'call halt()';
  const worked = ok ?? success;
  const result = worked === undefined ? status : worked ? 'ok' : 'failed';
  return [type, result, kind, goesOn && 'goes on', ending === 'returned' && ending].filter(Boolean).join(' ');
}
