import type { SceneObject, ScenePlace, SceneSnapshot } from '../../protocols/index.ts';

const AXES = 'Centres are (x, y, z) in metres on the map, with z up.';
const FACING = 'Facing 0° is along +x, and 90° along +y.';
/** Of the objects that are not where they were, the latest of each label are listed, up to this many. */
const MAX_MISSING = 6;
/** A confidence above this changes no decision. */
const DOUBTFUL = 0.6;

const toCentimetre = (metres: number): string => (Math.round(metres * 100) / 100 + 0).toFixed(2);
const at = (position: number[]): string => `at (${position.map(toCentimetre).join(', ')})`;

/** The Scene Graph as the model reads it: one line a ref. Pictures and what is near stay behind the two queries. */
export function writeBrief({ objects, robot }: SceneSnapshot): string {
  const { pose, holding } = robot ?? {};
  const facts = [
    ...(pose ? [at([pose.x, pose.y]), `facing ${Math.round((pose.yaw * 180) / Math.PI) + 0}°`] : []),
    ...(holding === undefined ? [] : [`holding ${holding ?? 'nothing'}`]),
  ];
  const missing = objects.filter((object) => object.missing).sort((a, b) => a.age_sec - b.age_sec);
  const told = missing.filter(({ label }, index) => missing.findIndex((each) => each.label === label) === index);
  const listed = objects.filter((object) => !object.missing || told.slice(0, MAX_MISSING).includes(object));
  return [
    ...(pose ? [`${AXES} ${FACING}`] : objects.length ? [AXES] : []),
    ...(facts.length ? [`Robot: ${facts.join(', ')}`] : []),
    ...(objects.length ? listed.map(describe) : ['No object has a ref yet.']),
  ].join('\n');
}

function placeOf({ on, inside, position }: ScenePlace): string {
  return `${inside ? `in ${inside} ` : on ? `on ${on} ` : ''}${at(position)}`;
}

function describe(object: SceneObject): string {
  const { ref, label, size, confidence, age_sec, state, contents, looked_at, earlier = [] } = object;
  if (object.missing) return `- ${ref}: ${label}; not there now; was last seen ${placeOf(object)}`;
  const facts = [label, placeOf(object)];
  if (earlier.length) facts.push(`was ${earlier.map(placeOf).join(', then ')}`);
  if (confidence < DOUBTFUL) facts.push(`confidence ${confidence.toFixed(2)}`);
  if (age_sec >= 1) facts.push(`last seen ${Math.round(age_sec)} s ago`);
  if (looked_at === false) facts.push('top not looked at');
  if (state) facts.push(state);
  if (contents === null) facts.push('contents unknown');
  else if (contents) facts.push(contents.length ? `contains ${contents.join(', ')}` : 'empty');
  if (size) facts.push(`${size.map((side) => Math.round(side * 100)).join('×')} cm`);
  return `- ${ref}: ${facts.join('; ')}`;
}
