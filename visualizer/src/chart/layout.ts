import ELK, { type ElkExtendedEdge, type ElkNode, type ElkPoint } from 'elkjs/lib/elk-api.js';
import workerUrl from 'elkjs/lib/elk-worker.min.js?url';
import type { Chart, ChartState } from '../../../src/store/run-log/format.ts';
import { type Arrow, arrowsOf, topOf } from './arrows.ts';
import { textWidth } from './text-width.ts';

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  /** Outer states come before those inside them. `title` is the middle of the name, from the state's corner. */
  states: (Box & { state: ChartState; name: string; title: ElkPoint; nests: boolean })[];
  lines: { arrow: Arrow; points: ElkPoint[]; label: Box }[];
  exits: { arrow: Arrow; label: Box; inside: boolean }[];
  general: Arrow[];
}

/** In pixels, as in chart.css. */
const STATE_FONT = 13;
const LABEL_FONT = 12;
const LINE_HEIGHT = 14;
const STATE_HEIGHT = 24;
export const EXIT_ARROW = 15;
/** A wider chart would have to shrink too far on a laptop. */
const WIDEST = 660;
const TALLEST = 820;
const SMALL_CHART_STATES = 10;

const spacing = (betweenLayers: number): Record<string, string> => ({
  'elk.layered.spacing.nodeNodeBetweenLayers': `${betweenLayers}`,
  'elk.layered.spacing.edgeNodeBetweenLayers': `${betweenLayers}`,
  'elk.layered.spacing.edgeEdgeBetweenLayers': '5',
  'elk.spacing.nodeNode': '12',
  'elk.spacing.edgeNode': '8',
  'elk.spacing.edgeEdge': '6',
  'elk.spacing.labelNode': '0',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
});

const elk = new ELK({ workerUrl });
const layouts = new Map<string, Promise<Layout>>();

const parentPath = (path: string): string => path.split('.').slice(0, -1).join('.');
const nameOf = (path: string): string => path.split('.').at(-1)!;
export const exitName = ({ from, to }: Arrow): string => (from === to ? 'again' : nameOf(to));
const exitWidth = (arrow: Arrow): number =>
  EXIT_ARROW + textWidth(exitName(arrow), LABEL_FONT, 600) + textWidth(` ${arrow.label}`, LABEL_FONT) + 3;
const boxOf = ({ x = 0, y = 0, width = 0, height = 0 }: Partial<Box>): Box => ({ x, y, width, height });

export function layOut(chart: Chart): Promise<Layout> {
  const key = JSON.stringify(chart);
  if (!layouts.has(key)) layouts.set(key, fitted(chart));
  return layouts.get(key)!;
}

/**
 * If the chart comes out too tall, its last state that leads anywhere is set apart. If too wide, states that share a row
 * with others are made narrow.
 */
async function fitted(chart: Chart): Promise<Layout> {
  const whole = await compute(chart, new Set());
  const apart = whole.height > TALLEST ? topOf(chart.edges.at(-1)!.from) : undefined;
  const roomy = apart ? await compute(chart, new Set(), apart) : whole;
  if (roomy.width <= WIDEST) return roomy;
  const leaves = roomy.states.filter(({ nests }) => !nests);
  const crowded = leaves.filter(
    (a) => parentPath(a.state.path) || leaves.some((b) => a !== b && a.y < b.y + b.height && b.y < a.y + a.height),
  );
  return compute(chart, new Set(crowded.map(({ state }) => state.path)), apart);
}

/** A state in `narrow` has its exits inside it, and brief labels. */
async function compute(chart: Chart, narrow: Set<string>, apart?: string): Promise<Layout> {
  const arrows = arrowsOf(chart, apart);
  const briefly = (arrow: Arrow): Arrow => ({ ...arrow, label: arrow.brief });
  const lines = arrows.lines.map((each) => (narrow.has(each.from) || narrow.has(each.to) ? briefly(each) : each));
  const exitsOf = (path: string): Arrow[] =>
    arrows.exits.filter(({ from }) => from === path).map((each) => (narrow.has(path) ? briefly(each) : each));
  const options = spacing(chart.states.length <= SMALL_CHART_STATES ? 14 : 7);
  const place = (path: string): number => chart.states.findIndex((state) => state.path === path);
  // Charts are written in the order in which they run, so a line that goes back is laid out as if it went forward.
  const goesBack = ({ from, to }: Arrow): boolean => place(to) < place(from);

  const nodeOf = (id: string): ElkNode => {
    const children = chart.states.filter(({ path }) => parentPath(path) === id).map(({ path }) => nodeOf(path));
    const exits = { width: Math.max(0, ...exitsOf(id).map(exitWidth)), height: exitsOf(id).length * LINE_HEIGHT };
    const width = textWidth(nameOf(id), STATE_FONT, 600) + (chart.states[place(id)]?.initial ? 36 : 22);
    if (children.length) {
      const padding = `[top=20,left=8,right=8,bottom=${8 + exits.height}]`;
      return { id, children, layoutOptions: { ...options, 'elk.padding': padding } };
    }
    if (!exits.height) return { id, width, height: STATE_HEIGHT };
    if (narrow.has(id)) return { id, width: Math.max(width, exits.width + 8), height: STATE_HEIGHT + exits.height };
    const layoutOptions = { 'elk.nodeLabels.placement': 'OUTSIDE H_RIGHT V_CENTER' };
    return { id, width, height: Math.max(STATE_HEIGHT, exits.height), labels: [{ text: id, ...exits }], layoutOptions };
  };

  const edges = lines.map((arrow, index): ElkExtendedEdge => {
    const [source, target] = goesBack(arrow) ? [arrow.to, arrow.from] : [arrow.from, arrow.to];
    const size = { width: textWidth(arrow.label, LABEL_FONT) + 6, height: LINE_HEIGHT };
    const label = { text: arrow.label, ...size, layoutOptions: { 'elk.edgeLabels.inline': 'true' } };
    return { id: `#${index}`, sources: [source], targets: [target], labels: [label] };
  });

  const column = (aside: boolean): Promise<ElkNode> =>
    elk.layout<ElkNode>({
      id: '#root',
      children: nodeOf('').children!.filter(({ id }) => (id === apart) === aside),
      edges: edges.filter(({ sources }) => (topOf(sources[0]!) === apart) === aside),
      layoutOptions: {
        ...options,
        'elk.algorithm': 'layered',
        'elk.direction': 'DOWN',
        'elk.hierarchyHandling': 'INCLUDE_CHILDREN',
        'elk.json.shapeCoords': 'ROOT',
        'elk.json.edgeCoords': 'ROOT',
        'elk.padding': '[top=5,left=5,right=5,bottom=5]',
      },
    });
  const graph = apart ? beside(await column(false), await column(true)) : await column(false);

  const routed = graph.edges!.map(({ id, sections = [], labels }) => {
    const arrow = lines[Number(id.slice(1))]!;
    const points = sections.flatMap(({ startPoint, bendPoints = [], endPoint }) => [
      startPoint,
      ...bendPoints,
      endPoint,
    ]);
    return { arrow, points: goesBack(arrow) ? points.reverse() : points, label: boxOf(labels![0]!) };
  });
  const flat = (node: ElkNode): ElkNode[] => (node.children ?? []).flatMap((child) => [child, ...flat(child)]);
  const states = flat(graph).map((node) => {
    const [box, name, nests] = [boxOf(node), nameOf(node.id), Boolean(node.children?.length)];
    const middle = { x: box.width / 2, y: (narrow.has(node.id) ? STATE_HEIGHT : box.height) / 2 };
    const title = nests ? clearOfLines(box, textWidth(name, STATE_FONT, 600), routed) : middle;
    return { ...box, state: chart.states[place(node.id)]!, name, title, nests };
  });
  const exits = states.flatMap(({ state: { path }, x, y, width, height, nests }) =>
    exitsOf(path).map((arrow, row, { length }) => {
      const free = height - length * LINE_HEIGHT;
      const inside = nests || narrow.has(path);
      const corner = inside ? { x: x + 4, y: y + free - 3 } : { x: x + width, y: y + free / 2 };
      const size = { width: exitWidth(arrow), height: LINE_HEIGHT };
      return { arrow, inside, label: { x: corner.x, y: corner.y + row * LINE_HEIGHT, ...size } };
    }),
  );
  return { width: graph.width!, height: graph.height!, states, lines: routed, exits, general: arrows.general };
}

/** Two graphs as one, with the second at the lower right. */
function beside(main: ElkNode, side: ElkNode): ElkNode {
  const moved = JSON.stringify(side, (key, value: number) =>
    key === 'x' ? value + main.width! : key === 'y' ? value + main.height! - side.height! : value,
  );
  const { children = [], edges = [] } = JSON.parse(moved) as ElkNode;
  const width = main.width! + side.width!;
  return { ...main, width, children: [...main.children!, ...children], edges: [...main.edges!, ...edges] };
}

/** A place for the name of a state that nests others, between the lines that enter it. */
function clearOfLines(box: Box, width: number, lines: Layout['lines']): ElkPoint {
  const y = 11;
  const crossings = lines.flatMap(({ points }) =>
    points.slice(1).flatMap((to, index) => (points[index]!.y < box.y + y !== to.y < box.y + y ? [to.x - box.x] : [])),
  );
  const starts = [8, ...crossings.map((x) => x + 5)]
    .filter((x) => x >= 8 && x + width < box.width)
    .sort((a, b) => a - b);
  const start = starts.find((left) => crossings.every((x) => x < left - 2 || x > left + width + 2)) ?? 8;
  return { x: start + width / 2, y };
}
