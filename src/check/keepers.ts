/** The two ends of a keeper, beside a Thea that may open a motion, fall silent or die at any point. */
import type { Local, Note } from './chart-model.ts';
import { Composition, keyOf, type Locals } from './composition.ts';
import { type Bounds, type Input, limitsOf, type Op, timerOf } from './environment.ts';
import type { Model, Watch } from './model.ts';
import type { Violation } from './properties.ts';
import { type Charts, KEEPER, KEEPER_LINK, type ChartSlot, SLOTS } from './slots.ts';

export interface KeeperState {
  locals: Locals;
  /** What is really so: a motion is open, Thea has died, and a halt has been confirmed since either last changed. */
  truth: { open: boolean; gone: boolean; confirmed: boolean };
}

const input = (tag: string, words: string, ...ops: Op[]): Input => ({
  tag,
  words,
  ops,
  kind: 'choice',
  happenings: [],
});
const toBoth = (type: string): Op[] => [KEEPER_LINK, KEEPER].map((slot) => ({ slot, send: { type } }));

const FROM_THEA = [
  input('guard', 'a motion opens', ...toBoth('guard')),
  input('rest', 'the motion is over', ...toBoth('rest')),
  input('alive', 'Thea gives a sign of life', { slot: KEEPER, send: { type: 'alive' } }),
  input('gone', 'Thea dies', { slot: KEEPER, send: { type: 'gone' } }),
];
const EXITED = input('exited', "the keeper's process exits", { slot: KEEPER_LINK, send: { type: 'exited' } });
const ANSWERS: Record<string, Input[]> = {
  reminder: [input('reminder', 'a reminder comes', { slot: KEEPER, leaf: 'reminder', reply: { type: 'remind' } })],
  drain: [input('drained', 'nothing waits in the pipe', { slot: KEEPER, leaf: 'drain', output: undefined })],
  insist: [input('confirmed', 'a halt is confirmed', { slot: KEEPER, leaf: 'insist', output: undefined })],
  start: [
    input('started', 'the keeper starts', { slot: KEEPER_LINK, leaf: 'start', output: undefined }),
    input('failed', 'the keeper fails to start', { slot: KEEPER_LINK, leaf: 'start', rejects: true }),
  ],
};

const stateOf = (locals: Locals, { index }: ChartSlot): string =>
  JSON.stringify(locals[index]?.snapshot.value ?? 'left');

export class Keepers implements Model<KeeperState> {
  readonly initial: KeeperState;
  readonly #charts: Composition;

  constructor(charts: Charts, bounds: Bounds) {
    this.#charts = new Composition(charts, limitsOf(bounds), 'keeper');
    const locals = this.#charts.run([], [{ restart: true }], { note: () => {} });
    this.initial = { locals, truth: { open: false, gone: false, confirmed: false } };
  }

  keyOf({ locals, truth }: KeeperState): string {
    return keyOf(0, locals) + Object.values(truth).join();
  }

  owesEnd(): boolean {
    return false;
  }

  actors({ locals }: KeeperState): [string, Local][] {
    return locals.flatMap((local, index) => (local ? [[SLOTS[index]!.name, local] as [string, Local]] : []));
  }

  inputs({ locals, truth }: KeeperState): Input[] {
    const own = (truth.gone ? [KEEPER] : [KEEPER, KEEPER_LINK]).flatMap((slot) => {
      const { leaves = [], timers = [], snapshot } = locals[slot.index] ?? {};
      return [
        ...leaves.flatMap((leaf) => ANSWERS[leaf]!),
        ...timers.map((each) => timerOf(slot, each, snapshot!.machine)),
      ];
    });
    if (truth.gone) return own;
    return [...own, ...FROM_THEA, ...(stateOf(locals, KEEPER_LINK) === '"running"' ? [EXITED] : [])];
  }

  judge({ locals, truth: { open, gone, confirmed } }: KeeperState): Violation[] {
    const { leaves = [], timers = [] } = locals[KEEPER.index] ?? {};
    const link = locals[KEEPER_LINK.index]!;
    const busy = leaves.length + timers.length > 0;
    return violations([
      [!gone && !locals[KEEPER.index], 'the keeper has left before Thea'],
      [open && !gone && !confirmed && !busy, 'a motion is open, and the keeper neither listens nor halts'],
      [!open && busy, 'the keeper is at work with no motion open'],
      [
        gone && locals[KEEPER.index] && !timers.some((timer) => timer.includes('outlive')),
        'the keeper may stay for ever',
      ],
      [
        (link.snapshot.context as { guarding: boolean }).guarding !== open,
        'Thea is wrong about whether a motion is open',
      ],
      [open && stateOf(locals, KEEPER_LINK) === '"down"', 'a motion is open, and no keeper runs or will be started'],
      [!open && link.timers.length, 'a keeper is to be started again with no motion open'],
    ]);
  }

  apply(before: KeeperState, { tag, ops }: Input, watch: Watch = {}): { state: KeeperState; violations: Violation[] } {
    const notes: Note[] = [];
    const locals = this.#charts.run(before.locals, ops, { note: (note) => void notes.push(note), step: watch.step });
    if (watch.note) notes.forEach(watch.note);
    const did = (name: string): boolean => notes.some((note) => note.name === name);
    const open = tag === 'guard' || (before.truth.open && tag !== 'rest');
    const confirmed = tag === 'confirmed' || (before.truth.confirmed && !['guard', 'rest', 'gone'].includes(tag));
    const truth = { open, gone: before.truth.gone || tag === 'gone', confirmed };
    const mustHalt = tag === 'drained' || tag === 'reminder' || (tag === 'gone' && open);
    const [was, is] = [before.locals, locals].map((each) => stateOf(each, KEEPER));
    const heard = ['alive', 'guard'].includes(tag) && was === '"draining"';
    const mustStart =
      (tag === 'guard' || tag === 'restart fires') && !/running|starting/.test(stateOf(before.locals, KEEPER_LINK));
    return {
      state: { locals, truth },
      violations: violations([
        [mustHalt !== did('call halt()'), mustHalt ? 'the keeper sent no halt' : 'the keeper halted with no cause'],
        [
          (tag === 'drained' || (tag === 'exited' && open)) !== did('reported'),
          'Thea was not told truly of its keeper',
        ],
        [heard && is !== '"guarding"', 'a sign of life was not heeded'],
        [tag === 'silence fires' && !did('start drain'), 'a silence was not heeded'],
        [tag === 'reminder times out' && !did('start insist'), 'the halts ceased, though none was confirmed'],
        [
          is === '"left"' && was !== is && open && !['confirmed', 'outlive fires'].includes(tag),
          'the keeper left too soon',
        ],
        [truth.gone && tag === 'confirmed' && is !== '"left"', 'the keeper stays after its halt was confirmed'],
        [mustStart && !did('start start'), 'no keeper was started'],
        [
          tag === 'started' && stateOf(locals, KEEPER_LINK) !== '"running"',
          'a keeper that has started is not counted on',
        ],
        [
          ['failed', 'exited'].includes(tag) && !/down|restarting/.test(stateOf(locals, KEEPER_LINK)),
          'a keeper that has gone is counted on',
        ],
      ]),
    };
  }
}

const violations = (faults: [found: unknown, message: string][]): Violation[] =>
  faults.flatMap(([found, message]) => (found ? [{ property: 'keeper_halts' as const, message }] : []));
