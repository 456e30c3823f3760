/** What the robot knows: a Scene Graph of the things that its cameras have had enough pixels of. */
import type { Observation, SceneGraphProtocol } from '../../protocols/index.ts';
import { type Detection, type Perception, WorkingSceneGraph } from '../../robot/scene-graph/working.ts';
import type { Patch, View } from './cameras.ts';
import type { HomeEpisode, Sight } from './episode.ts';
import { DRAWER, FURNITURE, isFurniture, isObject, OBJECTS, type Vector } from './layout.ts';
import { turnBetween } from './motion.ts';
import { cameraPicture, closeUp } from './pictures.ts';
import { drawerState, STOWED, type WorldState } from './state.ts';

const FEWEST_PIXELS = 30;

export async function projectSight({ state, views }: Sight): Promise<Observation> {
  const arm = state.robot.reach < STOWED.reach + 0.05 ? 'stowed' : 'stretched out';
  return {
    summary: `The arm is ${arm}.`,
    visuals: await Promise.all(views.map((view) => cameraPicture(view.name, view))),
    provenance: 'built-in world',
  };
}

/** The detector is ideal: what it sees, it names and places exactly. */
function describe(id: string, { objects, drawer_m }: WorldState): Detection | undefined {
  if (isFurniture(id)) {
    const { centre, size } = FURNITURE[id];
    return { id, label: id, position: [...centre, size[2] / 2], size };
  }
  if (isObject(id)) {
    const { position, place } = objects[id];
    const { label, size } = OBJECTS[id];
    return { id, label, size, position, ...(place === 'drawer' ? { inside: place } : { on: place }) };
  }
  if (id !== 'drawer') return undefined;
  const { x, face, floor, width, depth, height } = DRAWER;
  const position: Vector = [x, face - drawer_m + depth / 2, floor + height / 2];
  return { id, label: id, position, size: [width, depth, height], state: drawerState(drawer_m), inside: 'cabinet' };
}

export class Knowledge {
  readonly sceneGraph: SceneGraphProtocol;
  /**
   * Whether a grasp held is the evaluator's to say, and the graph learns it from the verdict. A halt leaves no
   * verdict, so after one the robot checks its grip for itself.
   */
  gripInDoubt = false;
  readonly #graph: WorkingSceneGraph;
  readonly #bestViews = new Map<string, { view: View; patch: Patch }>();

  constructor(episode: HomeEpisode) {
    const graph = new WorkingSceneGraph({
      detect: async () => this.#detect(await episode.observe()),
      now: () => episode.state.time_sec * 1000,
    });
    this.#graph = graph;
    this.sceneGraph = {
      refresh: (options) => graph.refresh(options),
      snapshot: () => graph.snapshot(),
      relations: (ref) => graph.relations(ref),
      update: (action) => graph.update(action),
      image: (ref) => {
        const best = this.#bestViews.get(graph.idOf(ref) ?? '');
        return best && closeUp(ref, best.view, best.patch);
      },
    };
  }

  /** The simulator's name for a ref, and where it was last seen. */
  find(ref: string): { id: string; position: Vector } | undefined {
    const known = this.#graph.snapshot().objects.find((object) => object.ref === ref);
    return known && { id: this.#graph.idOf(ref)!, position: known.position };
  }

  get refs(): string[] {
    return this.#graph.snapshot().objects.map(({ ref }) => ref);
  }

  clear(): void {
    this.#graph.clear();
    this.#bestViews.clear();
    this.gripInDoubt = false;
  }

  #detect({ state, views }: Sight): Perception {
    const seen = new Map<string, Detection>();
    for (const view of views)
      for (const [id, patch] of view.patches) {
        const detection = patch.pixels >= FEWEST_PIXELS && !seen.has(id) && describe(id, state);
        if (!detection) continue;
        seen.set(id, { ...detection, confidence: Math.min(0.99, 1 - 2 / Math.sqrt(patch.pixels)) });
        if (view.name === 'front' && patch.pixels > (this.#bestViews.get(id)?.patch.pixels ?? 0))
          this.#bestViews.set(id, { view, patch });
      }
    const believed = this.#graph.idOf(this.#graph.snapshot().robot?.holding ?? '');
    const seenElsewhere = believed !== undefined && seen.has(believed) && state.holding !== believed;
    const holding = this.gripInDoubt || seenElsewhere ? state.holding : undefined;
    this.gripInDoubt = false;
    const { x, y, yaw } = state.robot;
    return { detections: [...seen.values()], robot: { pose: { x, y, yaw: turnBetween(0, yaw) }, holding } };
  }
}
