import { and, assign, setup } from 'xstate';
import { MAX_DEPTH, MAX_RETRIES, type Need, type RoutineEnding, type RoutineEvent } from '../protocols/routine.ts';
import type { RoutineFact, RoutinePort, StepStatus } from '../protocols/routine.ts';

export interface RoutineChartInput {
  port: RoutinePort;
}

export interface RoutineContext extends RoutineChartInput {
  /** How many routines are open, one inside another. */
  depth: number;
  /** Failed tries of this step. */
  failures: number;
  /** What stands behind its motions so far. */
  proof: 'none' | 'verdicts' | 'in_part';
  /** Set as soon as nothing more may start. */
  ending: RoutineEnding | null;
}

type Result = RoutineEvent & { type: 'result' };

const note = (params: RoutineFact) => ({ type: 'note', params }) as const;
const endAs = (params: RoutineEnding) => ({ type: 'endAs', params }) as const;
const end = (ending: RoutineEnding) => ({ target: '#routine.ended', actions: endAs(ending) }) as const;
const needs = (params: Need) => ({ type: 'needs', params }) as const;
const was = (...params: StepStatus[]) => ({ type: 'was', params }) as const;
const decide = (need: 'step' | 'search' | 'choice', target: string) =>
  ({ guard: needs(need), target, actions: note({ type: 'decided', need }) }) as const;
const succeeded = was('verified', 'unjudged', 'done');

/** Decides the Turns of a Task, step by step, until it ends. It lives in memory only, so a crash ends it too. */
export const routineMachine = setup({
  types: {} as { context: RoutineContext; input: RoutineChartInput; events: RoutineEvent },
  actions: {
    note: ({ context }, fact: RoutineFact) => context.port.note(fact),
    noteEnd: ({ context: { port, ending, proof } }) =>
      port.note({ type: 'routine_ended', ending: ending!, verified: ending === 'completed' && proof === 'verdicts' }),
    endAs: assign(({ context }, ending: RoutineEnding) => ({ ending: context.ending ?? ending })),
    countFailure: assign({ failures: ({ context }) => context.failures + 1 }),
    enter: assign({ depth: ({ context }) => context.depth + 1, failures: 0 }),
    advance: assign(({ context, event }) => {
      const { status, closes } = event as Result;
      const depth = context.depth - closes;
      const doubted = status === 'unjudged' || context.proof === 'in_part';
      return {
        depth,
        failures: 0,
        proof: doubted ? 'in_part' : status === 'verified' ? 'verdicts' : context.proof,
        ending: depth ? context.ending : 'completed',
      };
    }),
  },
  guards: {
    ending: ({ context }) => context.ending !== null,
    needs: ({ event }, need: Need) => event.type === 'turn' && event.need === need,
    was: ({ event }, statuses: readonly StepStatus[]) => statuses.includes((event as Result).status),
    mayRetry: ({ context, event }) => context.failures < Math.min((event as Result).retries, MAX_RETRIES),
    mayNest: ({ context }) => context.depth < MAX_DEPTH,
  },
}).createMachine({
  id: 'routine',
  // It is started inside an action of the Task's charts, where XState warns of a `context` that is a function.
  context: { port: { note() {} }, depth: 1, failures: 0, proof: 'none', ending: null },
  entry: assign({ port: ({ event }) => (event as unknown as { input: RoutineChartInput }).input.port }),
  initial: 'ready',
  on: {
    replan: { actions: endAs('person_spoke') },
    cancel: { actions: endAs('task_ended') },
    blind: end('blind'),
    done: end('task_ended'),
  },
  states: {
    ready: {
      description: 'Between two Turns. The next one brings fresh evidence, which says whether the step can be taken.',
      always: { guard: 'ending', target: 'ended' },
      on: {
        turn: [
          decide('step', 'stepping'),
          decide('search', 'finding'),
          decide('choice', 'finding'),
          { guard: needs('gone'), ...end('gone') },
          { guard: needs('doubt'), ...end('doubt') },
          end('blind'),
        ],
      },
    },
    finding: {
      description: 'A Turn looks for its objects, or asks a person which one is meant. It never guesses.',
      on: { result: [{ guard: was('done'), target: 'ready' }, end('doubt')], turn: end('person_spoke') },
    },
    stepping: {
      description: 'A Turn runs one step, under every check. Only a failure with a known outcome is tried again.',
      on: {
        answer: { actions: endAs('person_spoke') },
        result: [
          { guard: succeeded, target: 'ready', actions: ['advance', note({ type: 'advanced' })] },
          { guard: and([was('opened'), 'mayNest']), target: 'ready', actions: ['enter', note({ type: 'entered' })] },
          { guard: and([was('failed'), 'mayRetry']), target: 'ready', actions: 'countFailure' },
          { guard: was('opened'), ...end('too_deep') },
          { guard: was('refused'), ...end('refused') },
          { guard: was('unconfirmed'), ...end('unconfirmed') },
          end('failed'),
        ],
        // Only a new message drops a decision before its call.
        turn: end('person_spoke'),
      },
    },
    ended: { description: 'Whoever called it gets the record, and decides again.', type: 'final', entry: 'noteEnd' },
  },
});
