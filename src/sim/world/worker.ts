/** The thread in which physics and cameras run, so that neither can delay a stop. */
import { parentPort, workerData } from 'node:worker_threads';
import loadMujoco from '@mujoco/mujoco';
import { sleep } from '../../actors/timing.ts';
import { messageOf } from '../../protocols/errors.ts';
import { robotViews, roomFrame, type Zoom, zoomedFrame } from './cameras.ts';
import { USUAL_IDS } from './layout.ts';
import { Physics } from './physics.ts';
import { arrange, freePose, objectsIn, type Scene, type SceneName, SCENES } from './scenes.ts';
import { ACTIONS_PER_SEC, type Joints } from './state.ts';

export interface WorkerSettings {
  realTime: boolean;
  padFriction: number;
  /** Its one value is raised to stop a chunk, which a message could not do while the chunk runs. */
  stop: Int32Array;
}

const BURST = 10;
const { realTime, padFriction, stop } = workerData as WorkerSettings;
const mujoco = await loadMujoco();
let physics = new Physics(mujoco, padFriction, USUAL_IDS);
let sharpness = 1;
/** Until it has happened. */
let meddle: Scene['meddle'];
/** When the last action was due to end. It runs on across chunks, so their round trips do not slow the clock. */
let dueMs = 0;

const services = {
  reset({ seed, scene }: { seed: number; scene?: SceneName }) {
    const objects = objectsIn(scene);
    if (objects.join() !== physics.objects.join()) {
      physics.free();
      physics = new Physics(mujoco, padFriction, objects);
    }
    physics.reset(arrange(seed, scene));
    meddle = scene && SCENES[scene].meddle;
    sharpness = scene ? 2 : 1;
    return physics.state();
  },
  async step(targets: Joints[]) {
    let steps = 0;
    if (performance.now() - dueMs > 200) dueMs = performance.now();
    for (const target of targets) {
      const earlyMs = (dueMs += 1000 / ACTIONS_PER_SEC) - performance.now();
      // Each wait lets a picture in, so physics that is late catches up in bursts.
      if (realTime && (earlyMs > 0 || steps % BURST === BURST - 1)) await sleep(Math.max(0, earlyMs));
      if (Atomics.load(stop, 0)) break;
      physics.step(target);
      steps++;
    }
    const state = physics.state();
    const taken = meddle?.(state);
    if (taken) {
      meddle = undefined;
      physics.put(taken, freePose(taken, 'shelf', state));
    }
    return { steps, state: taken ? physics.state() : state };
  },
  brake() {
    physics.brake();
    return physics.state();
  },
  look() {
    const [state, shapes] = [physics.state(), physics.shapes()];
    return { state, shapes, views: robotViews(shapes, state.robot, sharpness) };
  },
  zoom: (zoom: Zoom) => zoomedFrame(zoom),
  joints: () => physics.state().robot,
  clearance: () => physics.clearance(),
  room: () => roomFrame(physics.shapes()),
};

export type Services = typeof services;
export type Reply = { id: number; value?: unknown; error?: string };

async function serve({ id, name, input }: { id: number; name: keyof Services; input: never }): Promise<void> {
  try {
    const value = await services[name](input);
    parentPort!.postMessage({ id, value }, 'rgba' in value ? [value.rgba.buffer] : []);
  } catch (error) {
    parentPort!.postMessage({ id, error: messageOf(error) });
  }
}

parentPort!.on('message', (request) => void serve(request));
