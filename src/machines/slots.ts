import { type CallbackActorLogic, type EventObject, fromCallback, fromPromise, type PromiseActorLogic } from 'xstate';
import type { Fact, Kept, LeafInput, Leaves, Scope, Settled } from '../protocols/index.ts';

/** Further attempts at one verdict. */
export const JUDGE_RETRIES = 2;

function unwired(): never {
  throw new Error('This chart has no actors. Use createHarness or createTask, or supply them with .provide().');
}

/** The place of an actor that answers once. */
export function step<Output, Input = Scope>(): PromiseActorLogic<Output, Input> {
  return fromPromise<Output, Input>(unwired);
}

/** A leaf takes a request and returns a value. Users may replace it. */
export const leaf = <L extends keyof Leaves>(): PromiseActorLogic<Leaves[L]['value'], LeafInput<L>> => step();

/** The place of an actor that exchanges messages. */
export function peer<Request extends EventObject, Input = Scope>(): CallbackActorLogic<Request, Input> {
  return fromCallback<Request, Input>(unwired);
}

type Scoped = { context: { scope: Scope } };

const scopeOf = ({ context }: Scoped): Scope => context.scope;

export const answerIn = (event: object): unknown => ('output' in event ? event.output : undefined);

type Invocation<Name, Input> = { id: Name; src: Name; input: (args: Scoped) => Input };

/** Invokes the actor of this name with the Task's scope, and a leaf also with its request. */
export const scoped = <Name extends string>(id: Name): Invocation<Name, Scope> => ({ id, src: id, input: scopeOf });

export function asking<L extends keyof Leaves>(id: L): Invocation<L, LeafInput<L>> {
  return { id, src: id, input: ({ context: { scope } }) => scope.run.ask?.(id, scope) ?? (scope as LeafInput<L>) };
}

/** On leaving the state of an actor. An answer that comes later than that is never kept. */
export const keep = ({ context, event }: Scoped & { event: EventObject }, name: Kept): void => {
  if ('output' in event) context.scope.run.keep?.(name, event.output);
};

/** The only other effect that a Task's charts have, besides messages. */
export const note = ({ context, event }: Scoped & { event: EventObject }, fact: Fact): void =>
  context.scope.run.note(fact, event as Settled);

export const noting = <const F extends Fact>(params: F): { type: 'note'; params: F } => ({ type: 'note', params });
