/** Every way in which the charts can take one call, as far as a rule could tell. */
import {
  type CallOutcome,
  type CallPlan,
  type EndedCall,
  outcomeOfCall,
  type Returned,
} from '../../protocols/index.ts';
import type { Note } from '../chart-model.ts';
import { Search } from '../search.ts';
import type { Charts } from '../slots.ts';
import { type PairInput, type PairState, TwoProcesses } from '../two-processes.ts';

type Word = 'success' | 'failure';

export type Beat =
  | { is: 'checked' | 'written' | 'started' }
  /** `really` is the word of the Tool or of its evaluator, if there was one. With nothing `told`, the process has died. */
  | { is: 'over'; told?: CallOutcome; really?: Word };

/** What may follow a call's beats so far. */
export interface Story {
  id: number;
  next: Map<string, { beat: Beat; story: Story }>;
}

interface Call extends Pick<EndedCall, 'returned' | 'verdict'> {
  kind: number;
  story: number;
  beats: Beat['is'][];
  really?: Word;
}

const LIMIT = { most: 2_000_000, advice: 'That is a fault of the checker.' };

/** For each plan, in the presence of cancels, stops, and deaths at any point. */
export function storiesOf(charts: Charts, plans: CallPlan[]): { stories: Story[]; states: number } {
  const model = new TwoProcesses(charts, plans);
  const all: Story[] = [];
  const begin = (): Story => all[all.push({ id: all.length, next: new Map() }) - 1]!;
  const stories = plans.map(begin);
  const add = (call: Call, beat: Beat): Call => {
    if (
      beat.is === 'checked'
        ? call.beats.includes('written') || call.beats.includes('checked')
        : call.beats.includes(beat.is)
    )
      return call;
    const [{ next }, key] = [all[call.story]!, JSON.stringify(beat)];
    if (!next.has(key)) next.set(key, { beat, story: begin() });
    return { ...call, story: next.get(key)!.story.id, beats: [...call.beats, beat.is] };
  };

  function afterInput(call: Call | undefined, { tag, ops }: PairInput): Call | undefined {
    const [leaf, word] = tag.split(' ');
    if (leaf === 'validate') return { kind: Number(word), story: Number(word), beats: [] };
    if (!call) return undefined;
    if (tag === 'crash') return void add(call, { is: 'over' });
    if (tag === 'preHooks admit') return add(call, { is: 'checked' });
    if (tag === 'journal done') return add(call, { is: 'written' });
    if (leaf === 'evaluator' && (word === 'success' || word === 'failure')) return { ...call, really: word };
    if (word !== 'returns' || plans[call.kind]!.evaluated) return call;
    const { returned } = (ops[0] as unknown as { reply: { returned: Returned } }).reply;
    return { ...call, really: returned.success ? 'success' : 'failure' };
  }

  function afterNote(call: Call | undefined, { about, name }: Note): Call | undefined {
    if (!call) return undefined;
    if (name === 'start toolRunner') {
      // The runner of a Tool that is no motion writes its start down by itself.
      const written = about.user ? add(call, { is: 'written' }) : call;
      return { ...add(written, { is: 'started' }), really: undefined, returned: undefined, verdict: undefined };
    }
    if ('started' in about) return call;
    const { fact } = about;
    if (fact.type === 'segment_ended') return { ...call, returned: fact.returned };
    if (fact.type === 'verdict') return { ...call, verdict: { status: fact.status, kind: fact.kind } };
    if (fact.type !== 'tool_result') return call;
    const { evaluated } = plans[call.kind]!;
    const ended = {
      ...call,
      evaluated,
      ending: fact.ending,
      success: fact.progress !== 'failed',
      entered: call.beats.includes('started'),
    };
    return void add(call, { is: 'over', told: outcomeOfCall(ended), really: call.really });
  }

  type State = [PairState, Call | undefined];
  const keyOf = ([state, call]: State): string => model.keyOf(state) + JSON.stringify(call);
  const search = new Search<State, undefined>([model.initial, undefined], keyOf, LIMIT);
  for (const node of search.nodes)
    for (const input of model.inputs(node.state[0])) {
      // The other caller is put beside this one later, with no lease to keep the two apart.
      if (input.process === 'Q' && !input.tag.startsWith('mail')) continue;
      let call = input.process === 'P' ? afterInput(node.state[1], input) : node.state[1];
      const note = (heard: Note): void => {
        if (input.process === 'P') call = afterNote(call, heard);
      };
      const { state } = model.apply(node.state[0], input, { note });
      search.reach(node, undefined, [{ ...state, Q: model.initial.Q }, call]);
    }
  return { stories, states: search.nodes.length };
}
