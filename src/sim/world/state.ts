/** The simulator's own state. Policies and checks read it; the model never does. */
import {
  DRAWER,
  FURNITURE,
  FURNITURE_IDS,
  type FurnitureId,
  type ObjectId,
  OBJECTS,
  type UsualId,
  type Vector,
} from './layout.ts';

/** An action is a target for each of these, in this order. `lift` and `reach` place the point between the fingertips. */
export const JOINTS = ['x', 'y', 'yaw', 'swivel', 'lift', 'reach', 'wrist', 'grip'] as const;
export type Joints = Record<(typeof JOINTS)[number], number>;

export const ACTIONS_PER_SEC = 25;
export const BASE_RADIUS_M = 0.23;
export const ARM = { minReach: 0.1, maxReach: 0.88, minLift: 0.4, maxSwivel: 1.1 };
/** Half the gap between the fingers. They are springs, so a target past contact is a squeeze. */
export const GRIP = { open: 0.058, closed: -0.02, firm: -0.08 };
/** Inside the footprint, and high enough for a held object to pass over any other. */
export const STOWED = { swivel: 0, lift: 1.1, reach: ARM.minReach, wrist: 0 };

export type Place = FurnitureId | 'drawer' | 'gripper' | 'floor' | 'elsewhere';

export interface ObjectState {
  position: Vector;
  yaw: number;
  upright: boolean;
  /** What it is on or in. `gripper` means that both fingers touch it. */
  place: Place;
}

export interface WorldState {
  /** Simulated time since the reset. */
  time_sec: number;
  robot: Joints;
  /** The last action. */
  target: Joints;
  holding: ObjectId | null;
  /** How far the drawer is pulled out. */
  drawer_m: number;
  /** The usual seven, and those that the scene adds. */
  objects: Record<UsualId, ObjectState> & Partial<Record<ObjectId, ObjectState>>;
  /** Actions that ended with the base touching something. */
  bumps: number;
}

export const objectsOf = ({ objects }: WorldState): [ObjectId, ObjectState][] =>
  Object.entries(objects) as [ObjectId, ObjectState][];

export function drawerState(drawer_m: number): 'open' | 'closed' | 'ajar' {
  return drawer_m > DRAWER.travel - 0.04 ? 'open' : drawer_m < 0.015 ? 'closed' : 'ajar';
}

export function restingPlace(id: ObjectId, [x, y, z]: Vector, drawer_m: number): Place {
  const restsAt = (height: number): boolean => z > height && z < height + Math.max(...OBJECTS[id].size) / 2 + 0.01;
  const behindFace = y - (DRAWER.face - drawer_m);
  if (Math.abs(x - DRAWER.x) < DRAWER.width / 2 && behindFace > 0 && behindFace < DRAWER.depth && restsAt(DRAWER.floor))
    return 'drawer';
  const under = FURNITURE_IDS.find((each) => {
    const { centre, size } = FURNITURE[each];
    return Math.abs(x - centre[0]) < size[0] / 2 && Math.abs(y - centre[1]) < size[1] / 2 && restsAt(size[2]);
  });
  return under ?? (restsAt(0) ? 'floor' : 'elsewhere');
}
