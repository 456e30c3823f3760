/** One call that a person has chosen, run as a Task through the charts, the limits and the journal. */
import { once } from 'node:events';
import type { Arguments, Decider, EvaluatorProtocol, EventOf, Proof, Tool } from '../../protocols/index.ts';
import { type Harness, sessionOf } from '../harness.ts';

const NO_JUDGE: EvaluatorProtocol = { evaluate: () => ({ status: 'process', evidence: ['A drill judges nothing.'] }) };

const untilAborted = async (signal: AbortSignal): Promise<unknown> => signal.aborted || once(signal, 'abort');

/** It stays open until `halt`, so that the base watch and the keeper stay on, and the drill decides when Thea acts. */
export class DrilledMotion {
  started = false;
  /** Why the call ended, or was halted, without the drill. */
  ended?: string;
  /** How the Tool's latest segment ended, and when. */
  returned?: { success: boolean; at: number };
  keeperFiredAt?: number;
  readonly #harness: Harness;
  readonly #done: Promise<unknown>;
  #halt?: EventOf<'halt'>;
  #silent = false;

  constructor(harness: Harness, tool: Tool, input: Arguments, approve: (input: Arguments) => Promise<boolean>) {
    this.#harness = harness;
    const decider: Decider = {
      byHand: true,
      decide: ({ result }, { signal }) =>
        result ? untilAborted(signal).then(() => ({})) : { tool_calls: [{ name: tool.name, input }] },
    };
    let plan: EventOf<'tool_call'> | undefined;
    const run: Tool['run'] = async (given, context) => {
      this.returned = undefined;
      const running = (async () => tool.run(given, context))();
      const success = await running.then(
        (result) => result?.success === true,
        () => false,
      );
      this.returned = { success, at: performance.now() };
      if (this.#silent || (success && plan?.max_segments === 1)) await untilAborted(context.signal);
      return running;
    };
    const unsubscribe = harness.onEvent((event) => {
      if (event.type === 'tool_call') plan = event;
      if (event.type === 'segment_started') this.started = true;
      if (event.type === 'approval_requested')
        void approve(event.arguments).then((approved) => harness.send({ type: 'approval', id: event.id, approved }));
      if (event.type === 'halt') [this.#halt, this.ended] = [event, this.ended ?? event.reason];
      if (event.type === 'tool_result' && !event.result.success) this.ended = event.result.reason;
      if (event.type === 'done') this.ended ??= event.error ?? 'the Task ended';
    });
    const held: Tool = Object.assign(Object.create(tool) as Tool, { run });
    this.#done = harness
      .startTask({ instruction: `Drill: ${tool.name}`, decider, judge: NO_JUDGE, tools: [held] })
      .finally(unsubscribe);
  }

  /** As if Thea had frozen: no heartbeat, no sign of life to the keeper, no further segment and no halt for an error. */
  goSilent(): void {
    const { hardware, keepers } = sessionOf(this.#harness).robot;
    this.#silent = hardware.muted = true;
    for (const keeper of keepers.all) keeper.mute(() => (this.keeperFiredAt ??= performance.now()));
  }

  /** Cancels the Task. Resolves to the proof of its halt, or to nothing if none was confirmed. */
  async halt(): Promise<Proof | undefined> {
    this.#harness.send({ type: 'cancel' });
    await this.#done;
    sessionOf(this.#harness).robot.hardware.muted = false;
    return this.#halt?.status === 'confirmed' ? this.#halt.proof : undefined;
  }
}
