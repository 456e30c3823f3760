/** The Scene Graph, as Foxglove's 3D panel draws it. */
import type { Color, Pose, PoseInFrame, SceneEntity, SceneUpdate, Time } from '@foxglove/schemas';
import type { SceneObject, SceneSnapshot } from '../../protocols/index.ts';

const FRAME = 'map';
const UNKNOWN_SIZE_M = 0.05;
const DELETE_ALL = 1;
const WHITE: Color = { r: 1, g: 1, b: 1, a: 1 };
const BLUE: Color = { r: 0.3, g: 0.6, b: 1, a: 0.5 };
const HELD: Color = { r: 1, g: 0.6, b: 0.1, a: 0.9 };

const poseAt = (x: number, y: number, z: number, yaw = 0): Pose => ({
  position: { x, y, z },
  orientation: { x: 0, y: 0, z: Math.sin(yaw / 2), w: Math.cos(yaw / 2) },
});

function entityOf({ ref, position, size, ...facts }: SceneObject, held: boolean, timestamp: Time): SceneEntity {
  const [x, y, z] = position;
  const [width, depth, height] = size ?? [UNKNOWN_SIZE_M, UNKNOWN_SIZE_M, UNKNOWN_SIZE_M];
  const label = { pose: poseAt(x, y, z + height / 2), text: ref, color: WHITE };
  return {
    timestamp,
    frame_id: FRAME,
    id: ref,
    lifetime: { sec: 0, nsec: 0 },
    frame_locked: true,
    metadata: Object.entries({ ...facts, ...(held && { held }) }).map(([key, value]) => ({
      key,
      value: typeof value === 'string' ? value : JSON.stringify(value),
    })),
    cubes: [{ pose: poseAt(x, y, z), size: { x: width, y: depth, z: height }, color: held ? HELD : BLUE }],
    texts: [{ ...label, billboard: true, font_size: 12, scale_invariant: true }],
    arrows: [],
    spheres: [],
    cylinders: [],
    lines: [],
    triangles: [],
    models: [],
  };
}

/** Each update replaces the one before, so an object that was forgotten disappears. */
export function sceneUpdateOf({ objects, robot }: SceneSnapshot, timestamp: Time): SceneUpdate {
  return {
    deletions: [{ timestamp, type: DELETE_ALL, id: '' }],
    entities: objects.map((object) => entityOf(object, object.ref === robot?.holding, timestamp)),
  };
}

export function robotPoseOf({ robot }: SceneSnapshot, timestamp: Time): PoseInFrame | undefined {
  return robot?.pose && { timestamp, frame_id: FRAME, pose: poseAt(robot.pose.x, robot.pose.y, 0, robot.pose.yaw) };
}
