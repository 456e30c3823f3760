/** All that the planner knows, read afresh from the request that a language model would get. */
import { CUT_SHORT } from '../../../protocols/claim.ts';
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
  /** The object that was last picked or placed, in this Task or the one before. */
  lastHandled?: string;
  tools: Set<string>;
  things: Known[];
  robot: { x: number; y: number; holding?: string };
}

const THING = /^- (\S+): ([^;\n]+); (?:[io]n (\S+) )?at \((-?[\d.]+), (-?[\d.]+),.*$/gm;
const HANDLED = /^- (?:pick|place)_object .*?"target":"(\w+)"/gm;
const ROBOT = /^Robot: at \((-?[\d.]+), (-?[\d.]+)\).* holding (\S+)$/m;

function readThing([line, ref, label, support, x, y]: RegExpExecArray): Known {
  const state = /; (open|closed|ajar)(?:;|$)/.exec(line)?.[1];
  const listed = /; contains ([^;]+)/.exec(line)?.[1]?.split(', ');
  const contents = line.includes('; contents unknown') ? null : (listed ?? (state ? [] : undefined));
  return { ref: ref!, label: label!, x: Number(x), y: Number(y), support, state, contents };
}

function readHistory(messages: Message[]): Pick<Situation, 'said' | 'lastHandled'> {
  const said: Situation['said'] = [];
  let lastHandled: string | undefined;
  let input: Arguments = {};
  let hasEnded = false;
  for (const message of messages) {
    if (message.role === 'user') {
      if (message.refreshed) continue;
      hasEnded ||= message.content === CUT_SHORT;
      if (message.content.startsWith('[From the harness]'))
        lastHandled = [...message.content.matchAll(HANDLED)].at(-1)?.[1] ?? lastHandled;
      else {
        said.splice(hasEnded ? 0 : said.length, Infinity, { text: message.content, steps: [] });
        hasEnded = false;
      }
    } else if (message.role === 'assistant') {
      input = message.tool_calls?.[0]?.input ?? {};
      hasEnded = !message.tool_calls?.length;
    } else {
      said.at(-1)?.steps.push({ ...(JSON.parse(message.content) as Step), name: message.name, input });
      if (['pick_object', 'place_object'].includes(message.name)) lastHandled = String(input.target);
    }
  }
  return { said, lastHandled };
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
    said,
    lastHandled,
    tools: new Set(tools.map(({ name }) => name)),
    things: Array.from(brief.matchAll(THING), readThing),
    robot: { x: Number(x), y: Number(y), holding: holding === 'nothing' ? undefined : holding },
  };
}
