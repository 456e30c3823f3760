import type { Detection } from '../../robot/scene-graph/working.ts';
import { type ObjectId, OBJECTS, type Vector } from './layout.ts';
import type { ObjectState } from './state.ts';

/** The detector's mistake after a wrong grasp. It reports just what it would have after the right one. */
export class MixUp {
  readonly #meant: ObjectId;
  readonly #taken: ObjectId;
  readonly #takenFrom: ObjectState;

  constructor(meant: ObjectId, taken: ObjectId, takenFrom: ObjectState) {
    this.#meant = meant;
    this.#taken = taken;
    this.#takenFrom = takenFrom;
  }

  /** From what a thing is to what it is taken for, or back. */
  swap<Id extends string>(id: Id): Id | ObjectId {
    return id === this.#meant ? this.#taken : id === this.#taken ? this.#meant : id;
  }

  report(detection: Detection): Detection {
    const id = this.swap(String(detection.id));
    if (id === detection.id) return detection;
    const leftBehind = id === this.#taken && detection.on === this.#takenFrom.place;
    const position: Vector = leftBehind ? this.#takenFrom.position : detection.position;
    return { ...detection, id, label: OBJECTS[id as ObjectId].label, position };
  }
}
