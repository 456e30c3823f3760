/** The home's floor plan and what is in it, in metres. x runs east and y north, from the middle of the room. */
import { between, seeded, shuffled } from './random.ts';

export type Point = [x: number, y: number];
export type Vector = [x: number, y: number, z: number];

export interface Furniture {
  centre: Point;
  size: Vector;
  /** The side from which it is used, as a unit vector. */
  front: Point;
  /** From that side to the middle of a robot that stands at it. */
  standoff: number;
}

export const ROOM = { halfX: 2.4, halfY: 1.9, height: 1.6 };
export const START = { x: -1.35, y: -1.35, yaw: 0.7 };

export const FURNITURE = {
  counter: { centre: [-0.8, 1.63], size: [1.6, 0.54, 0.75], front: [0, -1], standoff: 0.42 },
  table: { centre: [1.75, -0.75], size: [0.75, 1.2, 0.62], front: [-1, 0], standoff: 0.42 },
  shelf: { centre: [-2.21, 0.05], size: [0.38, 1.1, 0.72], front: [1, 0], standoff: 0.42 },
  cabinet: { centre: [1.25, 1.66], size: [0.7, 0.48, 0.66], front: [0, -1], standoff: 0.76 },
  ottoman: { centre: [0.05, 0], size: [0.55, 0.55, 0.42], front: [0, -1], standoff: 0.42 },
} satisfies Record<string, Furniture>;
export type FurnitureId = keyof typeof FURNITURE;
export const FURNITURE_IDS = Object.keys(FURNITURE) as FurnitureId[];
export const isFurniture = (id: string): id is FurnitureId => Object.hasOwn(FURNITURE, id);

/** It slides south out of the cabinet. `face` is the y of its front when shut, and `floor` the z that things rest on. */
export const DRAWER = { x: 1.25, face: 1.42, floor: 0.47, width: 0.56, depth: 0.4, height: 0.13, travel: 0.3 };
/** Where the fingers take the handle: this far out from the drawer's front, at this height. */
export const HANDLE = { out: 0.045, z: 0.54 };

interface Kind {
  label: string;
  size: Vector;
  round: boolean;
  mass: number;
}

const USUAL = {
  bottle: { label: 'green bottle', size: [0.064, 0.064, 0.19], round: true, mass: 0.25 },
  red_cup: { label: 'red cup', size: [0.072, 0.072, 0.085], round: true, mass: 0.12 },
  blue_cup: { label: 'blue cup', size: [0.072, 0.072, 0.085], round: true, mass: 0.12 },
  apple: { label: 'apple', size: [0.07, 0.07, 0.068], round: true, mass: 0.14 },
  can: { label: 'orange can', size: [0.06, 0.06, 0.11], round: true, mass: 0.2 },
  sponge: { label: 'yellow sponge', size: [0.095, 0.06, 0.04], round: false, mass: 0.04 },
  key: { label: 'key', size: [0.055, 0.036, 0.024], round: false, mass: 0.04 },
} satisfies Record<string, Kind>;

const WHITE_CUP: Kind = { ...USUAL.red_cup, label: 'white cup' };
const TIN: Kind = { label: 'tin', size: [0.06, 0.06, 0.1], round: true, mass: 0.2 };
const BOX: Kind = { label: 'upturned box', size: [0.072, 0.072, 0.06], round: false, mass: 0.08 };

/** Those after the usual seven are only in the scenes that name them. Look-alikes share a label, a size and a mass. */
export const OBJECTS = {
  ...USUAL,
  full_cup: WHITE_CUP,
  empty_cup: WHITE_CUP,
  bruised_apple: USUAL.apple,
  one_stripe_tin: TIN,
  two_stripe_tin: TIN,
  three_stripe_tin: TIN,
  salt: { ...TIN, label: 'salt tin' },
  sugar: { ...TIN, label: 'sugar tin' },
  ring_box: BOX,
  empty_box: BOX,
  ring: { label: 'ring', size: [0.032, 0.032, 0.024], round: true, mass: 0.03 },
  jar: { label: 'jar', size: [0.064, 0.064, 0.1], round: true, mass: 0.46 },
} satisfies Record<string, Kind>;
export type UsualId = keyof typeof USUAL;
export const USUAL_IDS = Object.keys(USUAL) as UsualId[];
export type ObjectId = keyof typeof OBJECTS;
export const OBJECT_IDS = Object.keys(OBJECTS) as ObjectId[];
export const isObject = (id: string): id is ObjectId => Object.hasOwn(OBJECTS, id);

export const widthOf = ({ size, front }: Furniture): number => (front[0] ? size[1] : size[0]);

/** The point that lies `along` a piece's front edge from its middle, and `inward` of that edge. */
export function spotOn({ centre, size, front: [nx, ny] }: Furniture, along: number, inward: number): Point {
  const out = (nx ? size[0] : size[1]) / 2 - inward;
  return [centre[0] + nx * out - ny * along, centre[1] + ny * out + nx * along];
}

export interface Pose {
  position: Vector;
  yaw: number;
}

/** Where each object starts when there is no scene. The cups share the counter, the sponge is on the table, and the key is in the drawer. */
export function scatter(seed: number): Record<UsualId, Pose> {
  const random = seeded(seed, 1);
  const slots = (id: FurnitureId, alongs: number[]): Vector[] =>
    shuffled(random, alongs).map((along) => [
      ...spotOn(FURNITURE[id], along + between(random, -0.04, 0.04), between(random, 0.11, 0.22)),
      FURNITURE[id].size[2],
    ]);
  const [red_cup, blue_cup, ...counter] = slots('counter', [-0.39, -0.13, 0.13, 0.39, 0.65]);
  const [bottle, apple, can] = shuffled(random, [...counter, ...slots('shelf', [-0.3, 0, 0.3])]);
  const [sponge] = slots('table', [-0.45, 0.45]);
  const key: Vector = [
    DRAWER.x + between(random, -0.15, 0.15),
    DRAWER.face + between(random, 0.13, 0.19),
    DRAWER.floor,
  ];
  const bases = { bottle, red_cup, blue_cup, apple, can, sponge, key };
  const entries = USUAL_IDS.map((id) => {
    const [x, y, z] = bases[id]!;
    return [id, { position: [x, y, z + OBJECTS[id].size[2] / 2], yaw: between(random, -Math.PI, Math.PI) }];
  });
  return Object.fromEntries(entries) as ReturnType<typeof scatter>;
}
