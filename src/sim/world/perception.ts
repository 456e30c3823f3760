/** What the robot knows: a Scene Graph of the things that its cameras have had enough pixels of. */
import type { Observation, SceneGraphProtocol, Visual } from '../../protocols/index.ts';
import { type Detection, type Perception, WorkingSceneGraph } from '../../robot/scene-graph/working.ts';
import { isInFrame, type View, type Zoom } from './cameras.ts';
import type { HomeEpisode, Sight } from './episode.ts';
import { DRAWER, FURNITURE, type FurnitureId, isFurniture, isObject, type ObjectId } from './layout.ts';
import { OBJECTS, spotOn, type Vector, widthOf } from './layout.ts';
import { MixUp } from './mix-up.ts';
import { turnBetween } from './motion.ts';
import { cameraPicture } from './pictures.ts';
import { SCENES } from './scenes.ts';
import { drawerState, STOWED, type WorldState } from './state.ts';

const FEWEST_PIXELS = 30;
/** From further away, the smallest object covers too few. */
const CLOSE_LOOK_M = 1.3;

const isCloseUp = (camera: View['camera'], place: Vector): boolean =>
  Math.hypot(...place.map((value, axis) => value - camera.eye[axis]!)) < CLOSE_LOOK_M && isInFrame(camera, place);

export async function projectSight({ state, views }: Sight): Promise<Observation> {
  const arm = state.robot.reach < STOWED.reach + 0.05 ? 'stowed' : 'stretched out';
  return {
    summary: `The arm is ${arm}.`,
    visuals: await Promise.all(views.map((view) => cameraPicture(view.name, view))),
    facts: { world: state },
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
    const { position, place } = objects[id]!;
    const { label, size } = OBJECTS[id];
    return { id, label, size, position, ...(place === 'drawer' ? { inside: place } : { on: place }) };
  }
  if (id !== 'drawer') return undefined;
  const { x, face, floor, width, depth, height } = DRAWER;
  const position: Vector = [x, face - drawer_m + depth / 2, floor + height / 2];
  return { id, label: id, position, size: [width, depth, height], state: drawerState(drawer_m), inside: 'cabinet' };
}

export interface Found {
  /** The simulator's name for what the ref has always meant. Verdicts go by this. */
  id: string;
  /** What the robot takes for it, and so reaches for. After a mix-up that is another object. */
  believed: string;
  /** Where it was last seen. */
  position: Vector;
}

export class Knowledge {
  readonly sceneGraph: SceneGraphProtocol;
  /**
   * Whether a grasp held is the evaluator's to say, and the graph learns it from the verdict. A halt leaves no
   * verdict, so after one the robot checks its grip for itself.
   */
  gripInDoubt = false;
  /** An action has been put to the evaluator, which has not passed it. That makes the detector look twice. */
  unconfirmed = false;
  readonly #home: HomeEpisode;
  readonly #graph: WorkingSceneGraph;
  readonly #bestViews = new Map<string, { zoom: Zoom; picture?: Promise<Visual> }>();
  readonly #endsLookedAt = new Set<string>();
  #mixUp: MixUp | 'over' | undefined;

  constructor(home: HomeEpisode) {
    const graph = new WorkingSceneGraph({
      detect: async () => this.#detect(await home.observe()),
      now: () => home.state.time_sec * 1000,
    });
    this.#home = home;
    this.#graph = graph;
    // No `idOf`: an id such as `bruised_apple` would tell a model judge what only the pictures may.
    this.sceneGraph = {
      refresh: (options) => graph.refresh(options),
      mark: (visuals) => graph.mark(visuals),
      snapshot: () => graph.snapshot(),
      relations: (ref) => graph.relations(ref),
      update: (action) => {
        this.unconfirmed = false;
        graph.update(action);
      },
      image: (ref) => {
        const best = this.#bestViews.get(graph.idOf(ref) ?? '');
        return best && (best.picture ??= home.zoom(best.zoom).then((frame) => cameraPicture(ref, frame)));
      },
    };
  }

  find(ref: string): Found | undefined {
    const known = this.#graph.snapshot().objects.find((object) => object.ref === ref);
    const id = this.#graph.idOf(ref)!;
    return known && { id, believed: this.#mistake?.swap(id) ?? id, position: known.position };
  }

  get refs(): string[] {
    return this.#graph.snapshot().objects.map(({ ref }) => ref);
  }

  /** The object that a grasp of this one will take in its place. */
  twinOf(id: ObjectId): ObjectId | undefined {
    const { scene } = this.#home;
    const twins = scene && !this.#mixUp ? SCENES[scene].twins : undefined;
    return twins?.includes(id) ? twins.find((each) => each !== id) : undefined;
  }

  mistake(mixUp: MixUp): void {
    this.#mixUp = mixUp;
  }

  clear(): void {
    this.#graph.clear();
    this.#bestViews.clear();
    this.#endsLookedAt.clear();
    this.#mixUp = undefined;
    this.gripInDoubt = this.unconfirmed = false;
  }

  get #mistake(): MixUp | undefined {
    return this.#mixUp instanceof MixUp ? this.#mixUp : undefined;
  }

  #detect({ state, shapes, views }: Sight): Perception {
    if (this.#mistake && this.unconfirmed) [this.#mixUp, this.gripInDoubt] = ['over', true];
    this.unconfirmed = false;
    const seen = new Map<string, Detection>();
    for (const view of views)
      for (const [id, patch] of this.#inOrder(view)) {
        const detection = patch.pixels >= FEWEST_PIXELS && !seen.has(id) && describe(id, state);
        if (!detection) continue;
        const confidence = Math.min(0.99, 1 - 2 / Math.sqrt(patch.pixels));
        const pixel = isFurniture(id)
          ? undefined
          : { camera: view.name, u: (patch.left + patch.right) / 2, v: patch.top };
        seen.set(id, {
          ...detection,
          confidence,
          pixel,
          looked_at: isFurniture(id) ? this.#lookAt(id, view) : undefined,
        });
        if (view.name === 'front' && patch.pixels > (this.#bestViews.get(id)?.zoom.patch.pixels ?? 0))
          this.#bestViews.set(id, { zoom: { shapes, camera: view.camera, patch } });
      }
    const mistake = this.#mistake;
    const believed = this.find(this.#graph.snapshot().robot?.holding ?? '')?.believed;
    const seenElsewhere = believed !== undefined && seen.has(believed) && state.holding !== believed;
    const held = state.holding && (mistake?.swap(state.holding) ?? state.holding);
    const isFirstLook = this.#graph.snapshot().robot?.holding === undefined;
    const holding = this.gripInDoubt || seenElsewhere || isFirstLook ? held : undefined;
    this.gripInDoubt = false;
    const { x, y, yaw } = state.robot;
    const detections = Array.from(seen.values(), (each) => mistake?.report(each) ?? each);
    return { detections, gone: this.#gone(state, views), robot: { pose: { x, y, yaw: turnBetween(0, yaw) }, holding } };
  }

  /** The objects whose places are in a picture from close by, and are empty. */
  #gone({ objects }: WorldState, views: View[]): string[] {
    const isWatched = (place: Vector): boolean => views.some(({ camera }) => isCloseUp(camera, place));
    return this.#graph.snapshot().objects.flatMap(({ ref, position, on }) => {
      const { believed } = this.find(ref)!;
      const hasLeft = on && isObject(believed) && objects[believed]!.place !== this.#graph.idOf(on);
      return hasLeft && isWatched(position) ? ref : [];
    });
  }

  /** Refs are numbered in this order. In a scene it is left to right, so that it says nothing of which is which. */
  #inOrder({ patches }: View): Iterable<[string, Zoom['patch']]> {
    return this.#home.scene ? [...patches].sort(([, a], [, b]) => a.left - b.left) : patches;
  }

  /** Whether both ends of its top have now been in a picture, from close by. */
  #lookAt(id: FurnitureId, { camera }: View): boolean {
    const piece = FURNITURE[id];
    const ends = [-1, 1].map((side) => {
      const end: Vector = [...spotOn(piece, side * (widthOf(piece) / 2 - 0.08), 0.14), piece.size[2]];
      if (isCloseUp(camera, end)) this.#endsLookedAt.add(`${id} ${side}`);
      return this.#endsLookedAt.has(`${id} ${side}`);
    });
    return ends.every(Boolean);
  }
}
