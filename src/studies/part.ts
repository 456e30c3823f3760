/** The episodes that `--task`, `--variant` and `--seed` choose. They keep their numbers, and the study stays one. */
import { ConfigError } from '../protocols/errors.ts';
import { type Episode, episodesOf, type Suite } from './suite-schema.ts';

export type Part = Partial<Record<'task' | 'variant' | 'seed', string[]>>;

const MAX_LISTED = 30;

export function partOf(suite: Suite, part: Part): Episode[] {
  const all = episodesOf(suite);
  const valueOf = (episode: Episode, key: keyof Part): string =>
    String(key === 'seed' ? (episode.seed ?? episode.initial_state) : episode[key]);
  const keys = (['task', 'variant', 'seed'] as const).filter((key) => part[key]);
  for (const key of keys) {
    const known = [...new Set(all.map((episode) => valueOf(episode, key)))];
    const stray = part[key]!.find((value) => !known.includes(value));
    const listed = `${known.slice(0, MAX_LISTED).join(', ')}${known.length > MAX_LISTED ? ', …' : ''}`;
    if (stray !== undefined) throw new ConfigError(`--${key}: the suite has no "${stray}". It has: ${listed}.`);
  }
  return all.filter((episode) => keys.every((key) => part[key]!.includes(valueOf(episode, key))));
}
