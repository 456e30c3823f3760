/** All that the planner knows, read afresh from the request that a language model would get. */
import type { Arguments, Message, ModelRequest, Relation } from '../../../protocols/index.ts';

/** One line of the Brief. */
export interface Known {
  ref: string;
  label: string;
  x: number;
  y: number;
  /** The ref of what it is on or in. */
  support?: string;
  state?: string;
  /** `null` while nobody has looked inside. */
  contents?: string[] | null;
}

/** A Tool Call and its result. */
export interface Step {
  name: string;
  input: Arguments;
  success: boolean;
  kind?: string;
  reason?: string;
  answer?: string;
  relations?: Relation[];
  evaluator_verdict?: { status: string };
}

export interface Situation {
  /** What the user has said in this Task, and what was done after each message. */
  said: { text: string; steps: Step[] }[];
  /** The object that was last picked or placed, in any Task. */
  lastHandled?: string;
  tools: Set<string>;
  things: Known[];
  robot: { x: number; y: number; holding?: string };
}

const THING = /^- (\S+): ([^;\n]+); (?:[io]n (\S+) )?at \((-?[\d.]+), (-?[\d.]+),.*$/gm;
const ROBOT = /^Robot: at \((-?[\d.]+), (-?[\d.]+)\).* holding (\S+)$/m;

function readThing([line, ref, label, support, x, y]: RegExpExecArray): Known {
  const state = /; (open|closed|ajar)(?:;|$)/.exec(line)?.[1];
  const listed = /; contains (.+)$/.exec(line)?.[1]?.split(', ');
  const contents = line.endsWith('; contents unknown') ? null : (listed ?? (state ? [] : undefined));
  return { ref: ref!, label: label!, x: Number(x), y: Number(y), support, state, contents };
}

function readHistory(messages: Message[]): Pick<Situation, 'said' | 'lastHandled'> {
  const said: Situation['said'] = [];
  let lastHandled: string | undefined;
  let input: Arguments = {};
  for (const message of messages) {
    if (message.role === 'user') {
      if (!message.refreshed && !message.content.startsWith('[From the harness]'))
        said.push({ text: message.content, steps: [] });
    } else if (message.role === 'assistant') {
      input = message.tool_calls?.[0]?.input ?? {};
    } else {
      said.at(-1)?.steps.push({ ...(JSON.parse(message.content) as Step), name: message.name, input });
      if (['pick_object', 'place_object'].includes(message.name)) lastHandled = String(input.target);
    }
  }
  return { said, lastHandled };
}

/** A Task that was cancelled left no report in the history, so the Task Notes say where this one began. */
function ofThisTask(said: Situation['said'], notes: string): Situation['said'] {
  const opening = (text: string): string => text.slice(0, 200).replaceAll(/\s+/g, '').slice(0, 60);
  const goal = opening(/^- Goal: (.*?)(?: \| Corrected by the user: |$)/m.exec(notes)?.[1] ?? '');
  return said.slice(said.findLastIndex(({ text }) => opening(text) === goal));
}

/** Nothing if the request has no Brief with the robot's pose in it. */
export function readSituation({ messages, tools }: ModelRequest): Situation | undefined {
  const refreshed = messages.findLast((message) => message.role === 'user' && message.refreshed)?.content ?? '';
  const section = (title: string): string => refreshed.split('\n## ').find((text) => text.startsWith(title)) ?? '';
  const brief = section('Scene Graph');
  const [, x, y, holding] = ROBOT.exec(brief) ?? [];
  if (!holding) return undefined;
  const { said, lastHandled } = readHistory(messages);
  return {
    said: ofThisTask(said, section('Task Notes')),
    lastHandled,
    tools: new Set(tools.map(({ name }) => name)),
    things: Array.from(brief.matchAll(THING), readThing),
    robot: { x: Number(x), y: Number(y), holding: holding === 'nothing' ? undefined : holding },
  };
}
