import type { Said } from '../../protocols/index.ts';
import type { Place } from './api.ts';
import type { Language } from './words.ts';

/** A message for the model. */
export interface Request extends Said {
  id: string;
  place: Place;
  language: Language;
}
