import type { SceneObject, SceneSnapshot } from '../../protocols/index.ts';

const coarse = (metres: number): string => (Math.round(metres * 10) / 10 + 0).toFixed(1);

/** The Scene Graph as the model reads it: one line a ref. Relations and pictures stay behind the two queries. */
export function writeBrief({ objects, robot }: SceneSnapshot): string {
  const lines = objects.length ? objects.map(describe) : ['Nothing has been seen yet.'];
  if (!robot) return lines.join('\n');
  const { pose, holding } = robot;
  const where = pose
    ? `at (${coarse(pose.x)}, ${coarse(pose.y)}), facing ${Math.round((pose.yaw * 180) / Math.PI) + 0}°, `
    : '';
  return [`Robot: ${where}holding ${holding ?? 'nothing'}`, ...lines].join('\n');
}

function describe({ ref, label, position, confidence, age_sec, state, contents }: SceneObject): string {
  const facts = [
    label,
    `at (${position.map(coarse).join(', ')})`,
    `confidence ${confidence.toFixed(2)}`,
    age_sec < 1 ? 'seen now' : `seen ${Math.round(age_sec)} s ago`,
  ];
  if (state) facts.push(state);
  if (contents === null) facts.push('contents unknown');
  else if (contents) facts.push(contents.length ? `contains ${contents.join(', ')}` : 'empty');
  return `- ${ref}: ${facts.join('; ')}`;
}
