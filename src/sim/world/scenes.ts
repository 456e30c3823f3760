/** Opt-in arrangements of the home, each with something that a plain retry or the Brief's text does not solve. */
import {
  FURNITURE,
  type FurnitureId,
  type ObjectId,
  OBJECTS,
  type Pose,
  scatter,
  spotOn,
  USUAL_IDS,
} from './layout.ts';
import { between, seeded, shuffled } from './random.ts';
import { objectsOf, type WorldState } from './state.ts';

type Surface = Exclude<FurnitureId, 'cabinet'>;
type Rows = Partial<Record<Surface, ObjectId[]>>;

export interface Scene {
  /** Objects that it adds, or puts somewhere other than usual. The seed decides their order in a row. */
  rows?: Rows;
  hides?: { object: ObjectId; under: ObjectId };
  /** Once, a grasp of either takes the other, and the detector takes it for the one that was meant. */
  twins?: [ObjectId, ObjectId];
  /** The object that someone now takes to the shelf. It happens once. */
  meddle?: (state: WorldState) => ObjectId | undefined;
}

const USUAL_ROWS: Record<Surface, ObjectId[]> = {
  counter: ['red_cup', 'blue_cup', 'bottle'],
  shelf: ['apple', 'can'],
  table: ['sponge'],
  ottoman: [],
};
/** From one object of a row to the next. Two leave no room on the ottoman. */
const PITCH_M: Record<Surface, number> = { counter: 0.24, shelf: 0.24, table: 0.3, ottoman: 0.16 };

const aloneOnShelf = (...shelf: ObjectId[]): Rows => ({ shelf, counter: ['apple', 'can'] });

/** The cup that is at one place, while the other cup is at another. */
const cupAt =
  (place: string, otherPlace: string) =>
  ({ objects: { red_cup, blue_cup } }: WorldState): ObjectId | undefined => {
    if (red_cup.place === place && blue_cup.place === otherPlace) return 'red_cup';
    return blue_cup.place === place && red_cup.place === otherPlace ? 'blue_cup' : undefined;
  };

const ALL = {
  plain: {},
  'white-cups': { rows: { counter: ['full_cup', 'empty_cup'] } },
  'two-apples': { rows: { shelf: ['bruised_apple'] } },
  'striped-tins': { rows: aloneOnShelf('one_stripe_tin', 'two_stripe_tin', 'three_stripe_tin') },
  'covered-ring': { rows: aloneOnShelf('ring_box', 'empty_box'), hides: { object: 'ring', under: 'ring_box' } },
  'full-ottoman': { rows: { ottoman: ['apple', 'can'] } },
  'oily-jar': { rows: { shelf: ['jar'] } },
  'cup-taken-early': { meddle: cupAt('counter', 'table') },
  'cup-taken-late': { meddle: cupAt('table', 'gripper') },
  'twin-tins': { rows: aloneOnShelf('salt', 'sugar'), twins: ['salt', 'sugar'] },
} satisfies Record<string, Scene>;
export type SceneName = keyof typeof ALL;
export const SCENES: Record<SceneName, Scene> = ALL;
export const SCENE_NAMES = Object.keys(SCENES) as SceneName[];

export function objectsIn(scene: SceneName | undefined): ObjectId[] {
  const { rows = {}, hides }: Scene = scene ? SCENES[scene] : {};
  return [...new Set([...USUAL_IDS, ...Object.values(rows).flat(), ...(hides ? [hides.object] : [])])];
}

function standing(id: ObjectId, surface: Surface, along: number, inward: number): Pose['position'] {
  return [...spotOn(FURNITURE[surface], along, inward), FURNITURE[surface].size[2] + OBJECTS[id].size[2] / 2];
}

/** Where each object starts. */
export function arrange(seed: number, scene: SceneName | undefined): Partial<Record<ObjectId, Pose>> {
  const poses: Partial<Record<ObjectId, Pose>> = scatter(seed);
  if (!scene) return poses;
  const { rows = {}, hides } = SCENES[scene];
  const random = seeded(seed, 4);
  const named = Object.values(rows).flat();
  for (const [surface, usual] of Object.entries(USUAL_ROWS) as [Surface, ObjectId[]][]) {
    const row = shuffled(random, [...usual.filter((id) => !named.includes(id)), ...(rows[surface] ?? [])]);
    for (const [index, id] of row.entries()) {
      const along = (index - (row.length - 1) / 2) * PITCH_M[surface] + between(random, -0.015, 0.015);
      const position = standing(id, surface, along, between(random, 0.12, 0.17));
      poses[id] = { position, yaw: between(random, -Math.PI, Math.PI) };
    }
  }
  if (hides) {
    const [x, y, z] = poses[hides.under]!.position;
    const lower = (OBJECTS[hides.under].size[2] - OBJECTS[hides.object].size[2]) / 2;
    poses[hides.object] = { position: [x, y, z - lower], yaw: 0 };
  }
  return poses;
}

/** On a surface, as far from the other objects as it can be. */
export function freePose(id: ObjectId, surface: Surface, state: WorldState): Pose {
  const room = ([x, y]: Pose['position']): number =>
    Math.min(...objectsOf(state).map(([, { position }]) => Math.hypot(position[0] - x, position[1] - y)));
  const spots = [-0.4, -0.2, 0, 0.2, 0.4].map((along) => standing(id, surface, along, 0.15));
  return { position: spots.reduce((best, spot) => (room(spot) > room(best) ? spot : best)), yaw: 0 };
}
