import type { Chart, ChartEdge } from '../../../src/store/run-log/format.ts';
import { edgeLabel } from '../run/words.ts';

/** Every transition from one state to another, drawn as one. */
export interface Arrow {
  from: string;
  to: string;
  /** Indexes into the chart's edges. */
  edges: number[];
  label: string;
  /** For a crowded place. The selected state lists each of its transitions in full. */
  brief: string;
}

export interface Arrows {
  lines: Arrow[];
  /** Written at their source with the name of their target, as a circuit diagram does with its ground. */
  exits: Arrow[];
  /** Taken from any state. */
  general: Arrow[];
}

const MOST_LINES = 14;
const MANY_SOURCES = 3;
const VERY_MANY_SOURCES = 6;
const FAR_STATES = 4;

export const topOf = (path: string): string => path.split('.')[0]!;

function labelsOf(edges: ChartEdge[]): Pick<Arrow, 'label' | 'brief'> {
  const short = edges.map(({ event, guard }) => ({ event: event.replace(/^after .*/, 'timeout'), guard }));
  const names = [...new Set(short.map((edge) => edge.event || edgeLabel(edge)))];
  names.sort((a, b) => Number(b === 'done') - Number(a === 'done'));
  const counted = names.length > 1 ? `${names[0]} +${names.length - 1}` : names[0]!;
  const { event, guard } = short[0]!;
  if (edges.length > 1) return { label: event ? names.join(', ') : counted, brief: counted };
  return { label: edgeLabel({ event, guard }), brief: guard && event === 'done' ? `[${guard}]` : counted };
}

/**
 * In a big chart, long lines to a state that many lead to would hide the main path, so they become exits.
 * So do the lines to and from the state that is `apart`, which can then stand beside the others.
 */
export function arrowsOf({ states, edges }: Chart, apart?: string): Arrows {
  const merged = new Map<string, number[]>();
  edges.forEach(({ from, to }, index) => merged.set(`${from}>${to}`, [...(merged.get(`${from}>${to}`) ?? []), index]));
  const arrows = [...merged.values()].map((indexes): Arrow => {
    const own = indexes.map((index) => edges[index]!);
    return { from: own[0]!.from, to: own[0]!.to, edges: indexes, ...labelsOf(own) };
  });
  const local = arrows.filter(({ from }) => from);
  const place = (path: string): number => states.findIndex((state) => state.path === path);
  const isExit = (arrow: Arrow): boolean => {
    const distances = local.flatMap(({ from, to }) => (to === arrow.to ? [place(to) - place(from)] : []));
    const distance = place(arrow.to) - place(arrow.from);
    if (distance === 0 || (topOf(arrow.from) === apart) !== (topOf(arrow.to) === apart)) return true;
    if (arrows.length <= MOST_LINES || distances.length < MANY_SOURCES) return false;
    if (distance < 0) return distance <= -FAR_STATES && distances.length >= VERY_MANY_SOURCES;
    const onlyFaults = arrow.edges.every((index) => /^(error|after )/.test(edges[index]!.event));
    return onlyFaults || (distance >= FAR_STATES && distances.some((other) => other > 0 && other < distance));
  };
  return {
    lines: local.filter((arrow) => !isExit(arrow)),
    exits: local.filter(isExit),
    general: arrows.filter(({ from }) => !from),
  };
}
