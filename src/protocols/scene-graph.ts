import type { Awaitable, Observation, Visual } from './observation.ts';
import type { Arguments, ToolResult } from './result.ts';

export const RELATIONS = ['on', 'inside', 'holding', 'near'] as const;

export interface Relation {
  subject: string;
  relation: (typeof RELATIONS)[number];
  object: string;
}

export interface ScenePlace {
  /** Metres, in the map frame. */
  position: [x: number, y: number, z: number];
  /** The ref of what it stands on. */
  on?: string;
  /** The ref of its container. */
  inside?: string;
}

export interface SceneObject extends ScenePlace {
  ref: string;
  /** In words, such as `red cup`. */
  label: string;
  size?: [x: number, y: number, z: number];
  confidence: number;
  /** How long ago it was last seen. */
  age_sec: number;
  /** For containers, such as `open` or `closed`. */
  state?: string;
  /** For containers: the refs seen inside, or `null` while nobody has looked. */
  contents?: string[] | null;
  /** For surfaces: `false` while things may stand on it unseen. */
  looked_at?: boolean;
  /** Its place has been looked at since, and it was not there. */
  missing?: true;
  /** What the robot knows it again by. A routine keeps this. */
  looks?: Record<string, unknown>;
  /** Places that it has left, oldest first. */
  earlier?: ScenePlace[];
}

export interface SceneSnapshot {
  objects: SceneObject[];
  robot?: { pose?: { x: number; y: number; yaw: number }; holding?: string | null };
}

/** An action whose verdict was `success`. */
export interface SceneAction {
  name: string;
  arguments: Arguments;
  result: ToolResult;
}

export interface SceneGraphProtocol {
  /** Perception. Called before each decision, after the Observation is taken. `notThere`: a Tool has just failed to find this ref. */
  refresh?(options: {
    turn: number;
    observation?: Observation;
    notThere?: string;
    signal: AbortSignal;
  }): Awaitable<unknown>;
  /** The Observation's pictures with refs drawn on them, at the same sizes. Only a decider is shown these. */
  mark?(visuals: Visual[]): Awaitable<Visual[]>;
  /** What is known now. The Brief is written from it. */
  snapshot(): Awaitable<SceneSnapshot>;
  /** Every relation in which the ref takes part. */
  relations?(ref: string): Awaitable<Relation[]>;
  image?(ref: string): Awaitable<Visual | null | undefined>;
  /** The name that the robot's own detector gave this object. */
  idOf?(ref: string): string | undefined;
  /** A study has reset the scene, so what was known no longer holds. */
  startAfresh?(): Awaitable<unknown>;
  /** Called exactly once for each `success` verdict, and never otherwise. */
  update?(action: SceneAction, options: { signal: AbortSignal }): Awaitable<unknown>;
}
