/** The whole scene as MJCF. The name of a top-level body is what a camera takes its geoms for. */
import { blob, body, box, BRASS, cylinder, SIDES, WALNUT, WHITE } from './geoms.ts';
import {
  DRAWER,
  FURNITURE,
  FURNITURE_IDS,
  type FurnitureId,
  HANDLE,
  type ObjectId,
  ROOM,
  type Vector,
} from './layout.ts';
import { objectModel } from './object-models.ts';
import { MOTORS, ROBOT } from './robot-model.ts';

export const TIMESTEP_SEC = 0.004;
const [OAK, SAGE, WALL] = ['#d9a66b', '#7fa69a', '#efe7da'];
const BOOKS = ['#c8553d', '#2d6a8e', '#f2c14e', '#588b6b', '#f1ece2', '#7a5c99'];

function room(): string[] {
  const { halfX, halfY, height } = ROOM;
  const wall = (axis: 0 | 1, side: number): string[] => {
    const size = (thick: number, tall: number): Vector =>
      axis ? [2 * halfX + 0.2, thick, tall] : [thick, 2 * halfY, tall];
    const at = (z: number): Vector => (axis ? [0, side * (halfY + 0.05), z] : [side * (halfX + 0.05), 0, z]);
    return [box('fixed', at(height / 2), size(0.1, height), WALL)];
  };
  const leaves = [0, 1, 2, 3, 4, 5].map((index) =>
    blob(
      [2.12 + 0.09 * Math.cos(index * 2.1), 1.62 + 0.09 * Math.sin(index * 2.1), 0.52 + index * 0.09],
      [0.26, 0.26, 0.3],
      index % 2 ? '#4f9160' : '#3d7a52',
    ),
  );
  return [
    body('floor', [0, 0, 0], [box('fixed', [0, 0, -0.05], [2 * halfX + 0.2, 2 * halfY + 0.2, 0.1], '#dcc09a')]),
    body('near_walls', [0, 0, 0], [...wall(0, 1), ...wall(1, -1)]),
    body('far_walls', [0, 0, 0], [...wall(0, -1), ...wall(1, 1)]),
    body(
      'decor',
      [0, 0, 0],
      [
        cylinder('look', [0.05, 0, 0.001], 0.85, 0.004, '#c9d6dc'),
        cylinder('look', [0.05, 0, 0.002], 0.76, 0.004, '#e4ebec'),
        box('look', [-0.8, halfY, 1.2], [1.2, 0.03, 0.58], WHITE),
        ...SIDES.map((side) => box('look', [-0.8 + side * 0.29, halfY, 1.2], [0.54, 0.036, 0.5], '#b5dcf2')),
        box('look', [-halfX, 0.05, 1.22], [0.03, 0.66, 0.44], WALNUT),
        box('look', [-halfX, 0.05, 1.22], [0.036, 0.6, 0.38], '#f6e7c8'),
        blob([-halfX, 0.14, 1.26], [0.06, 0.16, 0.16], '#e58a55'),
        box('look', [-halfX, 0.05, 1.09], [0.042, 0.6, 0.12], SAGE),
        cylinder('fixed', [2.12, 1.62, 0.19], 0.16, 0.38, '#c9795a'),
        ...leaves,
      ],
    ),
  ];
}

/** Each is drawn about the middle of its footprint. */
const PIECES: Record<FurnitureId, (size: Vector) => string[]> = {
  counter: ([x, y, z]) => [
    box('fixed', [0, 0, (z - 0.04) / 2], [x - 0.02, y - 0.02, z - 0.04], '#5f867b'),
    box('fixed', [0, 0, z - 0.02], [x, y, 0.04], WHITE),
    ...[-0.585, -0.195, 0.195, 0.585].flatMap((along, index) => [
      box('look', [along, 0.008 - y / 2, 0.39], [0.37, 0.016, 0.6], SAGE),
      box('look', [along + (index % 2 ? -0.14 : 0.14), -y / 2, 0.58], [0.014, 0.014, 0.11], BRASS),
    ]),
    box('look', [-0.62, 0.04, z], [0.26, 0.34, 0.004], '#3a3f47'),
    ...[-0.04, 0.12].map((back) => cylinder('look', [-0.62, back, z], 0.06, 0.008, '#6b727d')),
  ],
  table: ([x, y, z]) => [
    box('fixed', [0, 0, z - 0.02], [x, y, 0.04], OAK),
    box('fixed', [0, 0, z - 0.07], [x - 0.03, y - 0.03, 0.06], WALNUT),
    ...SIDES.flatMap((a) =>
      SIDES.map((b) =>
        box('fixed', [a * (x / 2 - 0.05), b * (y / 2 - 0.05), z / 2 - 0.03], [0.055, 0.055, z - 0.06], WALNUT),
      ),
    ),
  ],
  shelf: ([x, y, z]) => [
    box('fixed', [0, 0, z - 0.015], [x, y, 0.03], OAK),
    box('fixed', [0, 0, 0.04], [x, y - 0.06, 0.08], OAK),
    box('fixed', [0, 0, 0.38], [x, y - 0.06, 0.03], OAK),
    box('look', [0.01 - x / 2, 0, z / 2], [0.02, y - 0.06, z - 0.06], WALNUT),
    ...SIDES.map((side) => box('fixed', [0, side * (y / 2 - 0.015), z / 2 - 0.015], [x, 0.03, z - 0.03], OAK)),
    ...BOOKS.flatMap((colour, index) => {
      const tall = 0.19 + ((index * 5) % 4) * 0.02;
      return SIDES.map((side) =>
        box(
          'look',
          [0.04, side * (0.48 - index * 0.066), (side > 0 ? 0.08 : 0.395) + tall / 2],
          [0.22, 0.06, tall],
          colour,
        ),
      );
    }),
  ],
  cabinet: ([x, y, z]) => [
    box('fixed', [0, 0, z - 0.02], [x, y, 0.04], OAK),
    box('fixed', [0, 0, 0.22], [x, y, 0.44], WALNUT),
    box('fixed', [0, y / 2 - 0.02, 0.53], [x - 0.1, 0.04, 0.18], WALNUT),
    ...SIDES.flatMap((side) => [
      box('fixed', [side * (x / 2 - 0.025), 0, 0.53], [0.05, y, 0.18], WALNUT),
      box('look', [side * 0.155, -y / 2, 0.235], [0.29, 0.012, 0.36], '#a4714a'),
    ]),
  ],
  ottoman: ([x, y, z]) => [
    box('fixed', [0, 0, (z - 0.1) / 2], [x, y, z - 0.1], '#46688c'),
    box('fixed', [0, 0, z - 0.05], [x, y, 0.1], '#5b80a8'),
  ],
};

function drawer(): string {
  const { x, face, floor, width, depth, height, travel } = DRAWER;
  const lining = '#ead9bd';
  return body(
    'drawer',
    [x, face, floor],
    [
      '<inertial pos="0 0.2 0" mass="1.5" diaginertia="0.02 0.02 0.02"/>',
      `<joint name="drawer" type="slide" axis="0 -1 0" range="0 ${travel + 0.02}" damping="6" frictionloss="3"/>`,
      box('fixed', [0, 0.008, 0.06], [width + 0.05, 0.02, 0.19], WHITE),
      box('fixed', [0, depth / 2, -0.01], [width, depth, 0.02], lining),
      box('fixed', [0, depth, height / 2], [width, 0.015, height], lining),
      ...SIDES.map((side) => box('fixed', [(side * width) / 2, depth / 2, height / 2], [0.015, depth, height], lining)),
      box('fixed', [0, -0.037, HANDLE.z - floor], [0.024, 0.074, 0.024], BRASS),
      box('fixed', [0, -0.078, HANDLE.z - floor], [0.06, 0.012, 0.03], BRASS),
    ],
  );
}

/** `padFriction` is all that holds a grasped object up. */
export function homeModel(padFriction: number, objects: ObjectId[]): string {
  const furniture = FURNITURE_IDS.map((id) => body(id, [...FURNITURE[id].centre, 0], PIECES[id](FURNITURE[id].size)));
  const touches = objects.flatMap((id) => ['left', 'right'].map((pad) => `<contact geom1="${pad}" body2="${id}"/>`));
  return `<mujoco model="home">
<compiler angle="radian" inertiafromgeom="false"/>
<option timestep="${TIMESTEP_SEC}" integrator="implicitfast" cone="elliptic" impratio="10"><flag sleep="enable"/></option>
<default>
  <geom solref="0.01 1" friction="0.7 0.005 0.0001"/>
  <default class="fixed"><geom contype="1" conaffinity="0"/></default>
  <default class="look"><geom contype="0" conaffinity="0" group="1"/></default>
  <default class="thing"><geom contype="1" conaffinity="3"/></default>
  <default class="robot"><geom contype="2" conaffinity="1" group="2"/>
    <default class="pad"><geom condim="4" priority="1" friction="${padFriction} ${padFriction / 60} 0.0001"/></default>
  </default>
</default>
<worldbody>${[...room(), ...furniture, drawer(), ...objects.map(objectModel), ROBOT].join('\n')}</worldbody>
<actuator>${MOTORS}</actuator>
<sensor><contact geom1="base"/>${touches.join('')}</sensor>
</mujoco>`;
}
