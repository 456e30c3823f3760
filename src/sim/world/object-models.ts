/** The things that can be picked up, as MJCF. A look-alike's marks go all round it, so that any side shows them. */
import { blob, body, box, BRASS, cylinder, SIDES, WALNUT, WHITE } from './geoms.ts';
import { type ObjectId, OBJECTS } from './layout.ts';

const cup = (colour: string, inside: string) => (): string[] => [
  cylinder('thing', [0, 0, 0], 0.036, 0.085, colour),
  cylinder('look', [0, 0, 0.042], 0.03, 0.002, inside),
  box('look', [0.056, 0, 0], [0.008, 0.012, 0.052], colour),
  ...SIDES.map((side) => box('look', [0.046, 0, side * 0.022], [0.024, 0.012, 0.008], colour)),
];

/** Its flat underside is a hidden cylinder, without which it would roll for ever. */
const apple = (): string[] => [
  cylinder('thing', [0, 0, -0.004], 0.033, 0.06, '#9bc53d', 'group="3"'),
  blob([0, 0, 0], [0.072, 0.072, 0.068], '#9bc53d'),
  cylinder('look', [0, 0, 0.038], 0.003, 0.016, WALNUT),
];

const bruises = (): string[] =>
  [0, 1.4, 2.5, 3.9, 5].map((angle, index) => {
    const [out, up] = index % 2 ? [0.0225, 0.009] : [0.017, 0.016];
    return blob([out * Math.cos(angle), out * Math.sin(angle), up], [0.028, 0.028, 0.028], '#5e3a1c');
  });

const tin = (lid: string, stripes: number[]) => (): string[] => [
  cylinder('thing', [0, 0, 0], 0.03, 0.1, WHITE),
  cylinder('look', [0, 0, 0.049], 0.0304, 0.004, lid),
  ...stripes.map((z) => cylinder('look', [0, 0, z], 0.0304, 0.012, '#1f4fc4')),
];

/** Four walls and a top. */
const upturnedBox = (): string[] => [
  box('thing', [0, 0, 0.027], [0.072, 0.072, 0.006], '#b9834f'),
  ...SIDES.flatMap((side) => [
    box('thing', [side * 0.033, 0, -0.003], [0.006, 0.072, 0.054], '#a87442'),
    box('thing', [0, side * 0.033, -0.003], [0.06, 0.006, 0.054], '#a87442'),
  ]),
];

/** Each is drawn about its centre. */
const THINGS: Record<ObjectId, () => string[]> = {
  bottle: () => [
    cylinder('thing', [0, 0, -0.028], 0.032, 0.134, '#2f9e5b'),
    blob([0, 0, 0.039], [0.064, 0.064, 0.055], '#2f9e5b'),
    cylinder('thing', [0, 0, 0.067], 0.012, 0.056, '#2f9e5b'),
    cylinder('look', [0, 0, 0.088], 0.014, 0.016, WHITE),
    cylinder('look', [0, 0, -0.025], 0.0326, 0.05, WHITE),
  ],
  red_cup: cup('#e03c3c', '#7d1a1a'),
  blue_cup: cup('#2f6fe0', '#16367a'),
  apple,
  can: () => [
    cylinder('thing', [0, 0, 0], 0.03, 0.11, '#f58a1f'),
    cylinder('look', [0, 0, 0.053], 0.0304, 0.006, '#cfd4da'),
    cylinder('look', [0, 0, 0], 0.0304, 0.025, WHITE),
  ],
  sponge: () => [
    box('thing', [0, 0, 0], OBJECTS.sponge.size, '#f7d84a'),
    box('look', [0, 0, -0.013], [0.097, 0.062, 0.013], '#3d7a52'),
  ],
  key: () => [
    box('thing', [0, 0, 0], OBJECTS.key.size, '#2b303a'),
    box('look', [0.05, 0, 0], [0.05, 0.012, 0.004], BRASS),
    ...[0.055, 0.069].map((x) => box('look', [x, 0.009, 0], [0.007, 0.01, 0.004], BRASS)),
  ],
  full_cup: cup('#e9edf2', '#3b2213'),
  empty_cup: cup('#e9edf2', '#b9c0c9'),
  bruised_apple: () => [...apple(), ...bruises()],
  one_stripe_tin: tin('#aeb6c2', [-0.004]),
  two_stripe_tin: tin('#aeb6c2', [-0.018, 0.01]),
  three_stripe_tin: tin('#aeb6c2', [-0.032, -0.004, 0.024]),
  salt: tin('#2f6fe0', []),
  sugar: tin('#e0559a', []),
  ring_box: upturnedBox,
  empty_box: upturnedBox,
  ring: () => [
    cylinder('thing', [0, 0, 0], 0.016, 0.024, '#f2c21b'),
    cylinder('look', [0, 0, 0.012], 0.012, 0.001, '#5c4708'),
  ],
  // Its friction overrules that of the fingers. It is too little for a normal grip, and enough for a firm one.
  jar: () => [
    cylinder('thing', [0, 0, 0], 0.032, 0.1, '#c99a2e', 'priority="2" condim="4" friction="0.1 0.01 0.0001"'),
    cylinder('look', [0, 0, 0.045], 0.0326, 0.012, '#2b303a'),
  ],
};

export function objectModel(id: ObjectId, index: number): string {
  const { mass, size } = OBJECTS[id];
  const inertia = (mass * Math.max(...size) ** 2) / 10;
  return body(
    id,
    [index * 0.3, -1, 1],
    [
      `<inertial pos="0 0 ${-size[2] / 8}" mass="${mass}" diaginertia="${inertia} ${inertia} ${inertia}"/>`,
      `<freejoint name="${id}"/>`,
      ...THINGS[id](),
    ],
  );
}
