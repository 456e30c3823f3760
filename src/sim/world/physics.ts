/** MuJoCo itself. Its arrays are views of a heap that can move, so none is kept. */
import type { DoubleBuffer, IntBuffer, MainModule, MjData, MjModel } from '@mujoco/mujoco';
import type { BaseClearance } from '../../protocols/index.ts';
import { homeModel, TIMESTEP_SEC } from './home-model.ts';
import { type ObjectId, type Pose, START, type Vector } from './layout.ts';
import type { Shape } from './ray-caster.ts';
import { TUBES } from './robot-model.ts';
import {
  ACTIONS_PER_SEC,
  ARM,
  BASE_RADIUS_M,
  GRIP,
  type Joints,
  restingPlace,
  STOWED,
  type WorldState,
} from './state.ts';

const SUBSTEPS = Math.round(1 / ACTIONS_PER_SEC / TIMESTEP_SEC);
const AT_START: Joints = { ...START, ...STOWED, grip: GRIP.open };
const BEAMS = 720;
/** One scan near the floor, and one where table tops and the open drawer stick out. */
const SCAN_HEIGHTS_M = [0.06, 0.55];
const SOLID_GROUP_ONLY = [1, 0, 0, 0, 0, 0];
const HIDDEN_GROUP = 3;
const KINDS: Record<number, Shape['kind']> = { 4: 'ellipsoid', 5: 'cylinder', 6: 'box' };

export class Physics {
  readonly objects: ObjectId[];
  readonly #mujoco: MainModule;
  readonly #model: MjModel;
  readonly #data: MjData;
  readonly #hits: IntBuffer;
  readonly #ranges: DoubleBuffer;
  readonly #addresses = new Map<string, number>();
  #target = AT_START;
  #bumps = 0;
  #actions = 0;

  constructor(mujoco: MainModule, padFriction: number, objects: ObjectId[]) {
    this.objects = objects;
    this.#mujoco = mujoco;
    this.#model = mujoco.MjModel.from_xml_string(homeModel(padFriction, objects));
    this.#data = new mujoco.MjData(this.#model);
    this.#hits = new mujoco.IntBuffer(BEAMS);
    this.#ranges = new mujoco.DoubleBuffer(BEAMS);
    for (let joint = 0; joint < this.#model.njnt; joint++)
      this.#addresses.set(
        mujoco.mj_id2name(this.#model, mujoco.mjtObj.mjOBJ_JOINT.value, joint),
        this.#model.jnt_qposadr[joint],
      );
  }

  reset(poses: Partial<Record<ObjectId, Pose>>): void {
    this.#mujoco.mj_resetData(this.#model, this.#data);
    const qpos = this.#data.qpos as Float64Array;
    for (const id of this.objects) this.put(id, poses[id]!);
    this.#target = AT_START;
    qpos.set(motorTargets(AT_START), this.#addresses.get('x'));
    for (let settling = 0; settling < 5; settling++) this.step(AT_START);
    this.#bumps = this.#actions = 0;
  }

  put(id: ObjectId, { position, yaw }: Pose): void {
    const pose = [...position, Math.cos(yaw / 2), 0, 0, Math.sin(yaw / 2)];
    (this.#data.qpos as Float64Array).set(pose, this.#addresses.get(id));
  }

  /** The garbage collector does not reach MuJoCo's heap. */
  free(): void {
    for (const handle of [this.#hits, this.#ranges, this.#data, this.#model]) handle.delete();
  }

  step(target: Joints): void {
    const [from, to] = [motorTargets(this.#target), motorTargets(target)];
    for (let substep = 1; substep <= SUBSTEPS; substep++) {
      const share = substep / SUBSTEPS;
      (this.#data.ctrl as Float64Array).set(to.map((value, motor) => from[motor]! + (value - from[motor]!) * share));
      this.#mujoco.mj_step(this.#model, this.#data);
    }
    this.#target = target;
    this.#actions++;
    if (this.#data.sensordata[0] > 0) this.#bumps++;
  }

  /** Holds the last target until every joint of the robot is still. */
  brake(): void {
    const still = (): boolean =>
      (this.#data.qvel as Float64Array).subarray(-this.#model.nu).every((speed) => Math.abs(speed) < 0.005);
    for (let waited = 0; !still(); waited++) {
      if (waited > 3 * ACTIONS_PER_SEC) throw new Error('the robot did not come to rest');
      this.step(this.#target);
    }
  }

  state(): WorldState {
    const qpos = this.#data.qpos as Float64Array;
    const touches = this.#data.sensordata as Float64Array;
    const at = (name: string, offset = 0): number => qpos[this.#addresses.get(name)! + offset]!;
    const drawer_m = at('drawer');
    const holding = this.objects.find((_, index) => touches[1 + 2 * index]! > 0 && touches[2 + 2 * index]! > 0) ?? null;
    const objects = this.objects.map((id) => {
      const position: Vector = [at(id), at(id, 1), at(id, 2)];
      const [w, x, y, z] = [at(id, 3), at(id, 4), at(id, 5), at(id, 6)];
      const yaw = Math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z));
      const place = id === holding ? 'gripper' : restingPlace(id, position, drawer_m);
      return [id, { position, yaw, upright: x * x + y * y < 0.05, place }];
    });
    return {
      time_sec: this.#actions / ACTIONS_PER_SEC,
      robot: {
        x: at('x'),
        y: at('y'),
        yaw: at('yaw'),
        swivel: at('swivel'),
        lift: at('lift'),
        reach: TUBES.reduce((sum, tube) => sum + at(tube), ARM.minReach),
        wrist: at('wrist'),
        grip: (at('left') + at('right')) / 2,
      },
      target: this.#target,
      holding,
      drawer_m,
      objects: Object.fromEntries(objects) as WorldState['objects'],
      bumps: this.#bumps,
    };
  }

  /** How far the round base can go each way before it touches a point that the lidar hit. */
  clearance(): BaseClearance {
    const { x, y, yaw } = this.state().robot;
    const angles = Array.from({ length: BEAMS }, (_, beam) => (beam * 2 * Math.PI) / BEAMS);
    const rays = angles.flatMap((angle) => [Math.cos(yaw + angle), Math.sin(yaw + angle), 0]);
    const free = [Infinity, Infinity, Infinity, Infinity];
    for (const z of SCAN_HEIGHTS_M) {
      this.#mujoco.mj_multiRay(
        this.#model,
        this.#data,
        [x, y, z],
        rays,
        SOLID_GROUP_ONLY,
        true,
        -1,
        this.#hits,
        this.#ranges,
        null,
        BEAMS,
        10,
      );
      (this.#ranges.GetView() as Float64Array).forEach((range, beam) => {
        for (let side = 0; side < 4 && range >= 0; side++) {
          const angle = angles[beam]! - (side * Math.PI) / 2;
          const [ahead, aside] = [range * Math.cos(angle), range * Math.sin(angle)];
          if (ahead > 0 && Math.abs(aside) < BASE_RADIUS_M)
            free[side] = Math.min(free[side]!, ahead - Math.sqrt(BASE_RADIUS_M ** 2 - aside ** 2));
        }
      });
    }
    const metres = (side: number): number => Math.max(0, Math.floor(free[side]! * 100) / 100);
    const [vx = 0, vy = 0] = (this.#data.qvel as Float64Array).subarray(-this.#model.nu);
    const quarter = Math.round((Math.atan2(vy, vx) - yaw) / (Math.PI / 2)) & 3;
    const travel_direction =
      Math.hypot(vx, vy) > 0.02 ? (['forward', 'left', 'backward', 'right'] as const)[quarter] : null;
    return { forward_m: metres(0), left_m: metres(1), backward_m: metres(2), right_m: metres(3), travel_direction };
  }

  /** Every visible geom where it is now. */
  shapes(): Shape[] {
    const { geom_type, geom_size, geom_rgba, geom_group, geom_bodyid, body_rootid, body_weldid, ngeom } = this.#model;
    const { geom_xpos, geom_xmat } = this.#data;
    const read = (array: Float64Array, start: number, length: number): number[] => [
      ...array.subarray(start, start + length),
    ];
    const shapes = Array.from({ length: ngeom }, (_, geom) => {
      const kind = KINDS[geom_type[geom]]!;
      const [a, b, c] = read(geom_size, 3 * geom, 3) as Vector;
      return {
        kind,
        half: (kind === 'cylinder' ? [a, a, b] : [a, b, c]) as Vector,
        centre: read(geom_xpos, 3 * geom, 3) as Vector,
        rotation: read(geom_xmat, 9 * geom, 9),
        colour: read(geom_rgba, 4 * geom, 3) as Vector,
        root: body_rootid[geom_bodyid[geom]] as number,
        moves: body_weldid[geom_bodyid[geom]] !== 0,
        hidden: geom_group[geom] === HIDDEN_GROUP,
      };
    });
    const nameOf = (root: number): string =>
      this.#mujoco.mj_id2name(this.#model, this.#mujoco.mjtObj.mjOBJ_BODY.value, root);
    return shapes.flatMap(({ root, hidden, ...shape }) => (hidden ? [] : [{ ...shape, owner: nameOf(root) }]));
  }
}

/** In the order of the motors, which is also that of the robot's joints, the last in the model. */
function motorTargets({ x, y, yaw, swivel, lift, reach, wrist, grip }: Joints): number[] {
  return [x, y, yaw, swivel, lift, ...TUBES.map(() => (reach - ARM.minReach) / TUBES.length), wrist, grip, grip];
}
