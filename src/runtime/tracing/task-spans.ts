import { randomBytes } from 'node:crypto';
import type { Attributes } from '@opentelemetry/api';
import type { Detail, EventOf, TheaEvent } from '../../protocols/index.ts';
import { ofModelCall, ofOutcome, wordOr } from './attributes.ts';
import { callPart, type Content, textPart } from './content.ts';
import type { Span } from './span.ts';

/** Innermost first. A Task has at most one span of each kind open. */
const KINDS = ['chat', 'verdict', 'segment', 'tool', 'turn', 'task'] as const;
type Kind = (typeof KINDS)[number];

/** The error of a span that is still open when its parent ends. */
const CUT_SHORT: Partial<Record<Kind, string>> = {
  chat: 'interrupted',
  verdict: 'not_judged',
  segment: 'interrupted',
  tool: 'interrupted',
};
const MAX_EVENTS = 128;

interface Options {
  model: string | undefined;
  /** Absent unless content was asked for. */
  content?: Content;
  send: (span: Span) => void;
}

/** Folds the events and Details of one Task into spans. Each goes to `send` when it has ended. */
export class TaskSpans {
  readonly taskId: string;
  readonly #options: Options;
  readonly #traceId = randomBytes(16).toString('hex');
  readonly #idPrefix = randomBytes(4).toString('hex');
  readonly #open: Partial<Record<Kind, Span>> = {};
  #count = 0;
  #turn = 0;
  /** The time of the latest event. What is announced only by its end, such as a verdict, began then. */
  #ms: number;
  /** A decision's call is announced after its response, and belongs in that span's output. */
  #answered?: { span: Span; parts: object[]; finish_reason: string };

  constructor(first: TheaEvent, options: Options) {
    this.taskId = first.task_id;
    this.#options = options;
    this.#ms = Date.parse(first.time);
    this.#begin('task', 'invoke_agent thea', {
      ...ofModelCall({ model: options.model }),
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': 'thea',
      'thea.task.id': first.task_id,
    });
  }

  onEvent(event: TheaEvent): void {
    if (event.type === 'text_delta') return;
    if (event.type !== 'say') this.#sendAnswered(event);
    this.#enterTurn(event.turn ?? 0);
    if (event.type === 'verdict' || event.type === 'goal_verdict') this.#beginVerdict();
    this.#ms = Math.max(this.#ms, Date.parse(event.time));
    this.#fold(event);
  }

  onDetail(detail: Detail): void {
    if (detail.type === 'model_request') {
      this.#end('chat', CUT_SHORT.chat);
      this.#begin('chat', 'chat', ofModelCall({ role: 'actor', model: this.#options.model }));
      this.#set('chat', this.#options.content?.ofRequest(detail.request));
    } else if (detail.type === 'model_call') this.#onModelCall(detail);
    else if (detail.type === 'evidence') this.#beginVerdict();
  }

  #fold(event: TheaEvent): void {
    const { content } = this.#options;
    switch (event.type) {
      case 'user_message': {
        const said = content?.attributes({ 'gen_ai.input.messages': [{ role: 'user', parts: textPart(event.text) }] });
        return this.#set('task', { 'thea.robot.id': event.robot_id, ...said });
      }
      case 'model_response':
        return this.#onResponse(event);
      case 'model_error':
        this.#set('chat', content?.attributes({ 'thea.reason': event.message }));
        if (!event.retrying) this.#fail('turn', 'model_error');
        return this.#end('chat', 'model_error');
      case 'tool_call':
        return this.#beginTool(event, content?.attributes({ 'gen_ai.tool.call.arguments': event.arguments }));
      case 'segment_started':
        return this.#begin('segment', `segment ${event.name}`, { 'thea.segment': event.segment });
      case 'segment_ended':
        this.#set('segment', event.under_way && { 'thea.under_way': true });
        return this.#end('segment', event.success ? undefined : 'tool_failed');
      case 'verdict':
      case 'goal_verdict':
        return this.#onVerdict(event);
      case 'tool_result':
        return this.#onResult(event);
      case 'halt':
        this.#fail('segment', 'halted');
        return this.#note(event, { 'thea.status': event.status, 'thea.proof': event.proof });
      case 'approval_resolved':
      case 'pause':
      case 'robot_status':
        return this.#note(event, { 'thea.status': event.status });
      case 'at_rest':
      case 'approval_requested':
      case 'cancel_requested':
      case 'replan_requested':
      case 'lease_waiting':
        return this.#note(event, {});
      case 'done':
        return this.#onDone(event);
      default:
    }
  }

  #enterTurn(turn: number): void {
    if (turn <= this.#turn) return;
    this.#turn = turn;
    this.#end('turn');
    this.#begin('turn', 'turn', { 'thea.turn': turn });
  }

  #onModelCall(call: Detail & { type: 'model_call' }): void {
    const { role, duration_ms } = call;
    const attributes = ofModelCall(call);
    if (role === 'actor') return this.#set('chat', attributes);
    if (role === 'judge') this.#beginVerdict();
    if (role === 'memory') this.#end('turn');
    const now = Math.max(this.#ms, Date.now());
    const span = this.#span('chat', attributes);
    this.#send({ ...span, startMs: Math.max(span.startMs, now - duration_ms), endMs: now });
    this.#ms = now;
  }

  #onResponse({ text, stop_reason, tool_call_count, duration_ms }: EventOf<'model_response'>): void {
    const span = this.#open.chat;
    if (!span) return;
    this.#open.chat = undefined;
    const finish_reason = wordOr(tool_call_count ? 'tool_call' : 'stop', stop_reason);
    span.attributes['gen_ai.response.finish_reasons'] = [finish_reason];
    span.startMs = Math.max(span.startMs, this.#ms - duration_ms);
    span.endMs = this.#ms;
    this.#answered = { span, parts: textPart(text), finish_reason };
  }

  #sendAnswered(next: TheaEvent): void {
    if (!this.#answered) return;
    const { span, parts, finish_reason } = this.#answered;
    this.#answered = undefined;
    if (next.type === 'tool_call') parts.push(callPart({ id: next.id, name: next.name, input: next.arguments }));
    const output = { 'gen_ai.output.messages': [{ role: 'assistant', parts, finish_reason }] };
    Object.assign(span.attributes, this.#options.content?.attributes(output));
    this.#send(span);
  }

  #beginTool(event: EventOf<'tool_call' | 'tool_result'>, more?: Attributes): void {
    const name = wordOr('unknown', event.name);
    this.#begin('tool', `execute_tool ${name}`, {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': name,
      'gen_ai.tool.call.id': event.id,
      'gen_ai.tool.type': 'function',
      'thea.tool.effect': (event.type === 'tool_call' && event.effect) || undefined,
      ...more,
    });
  }

  #onResult(event: EventOf<'tool_result'>): void {
    // A call that was skipped has only a result.
    if (!this.#open.tool) this.#beginTool(event);
    this.#set('tool', { 'thea.tool.executed': event.executed, 'thea.tool.status': event.status });
    this.#set('tool', this.#options.content?.attributes({ 'gen_ai.tool.call.result': event.result }));
    const error = event.success ? undefined : wordOr('tool_failed', event.result.kind);
    if (error) this.#fail('turn', error);
    this.#end('tool', error);
  }

  #beginVerdict(): void {
    if (this.#open.verdict) return;
    if (!this.#open.tool) this.#end('turn');
    this.#begin('verdict', this.#open.tool ? 'verdict' : 'goal verdict', {});
  }

  #onVerdict(event: EventOf<'verdict' | 'goal_verdict'>): void {
    const { status, evidence } = event;
    const step = event.type === 'verdict' ? event : undefined;
    const reason = event.type === 'verdict' ? event.failure_reason : event.reason;
    this.#set('verdict', {
      'gen_ai.evaluation.name': step ? 'post_condition' : 'goal',
      'gen_ai.evaluation.score.label': status,
      'thea.segment': step?.segment,
      ...this.#options.content?.attributes({ 'gen_ai.evaluation.explanation': reason, 'thea.evidence': evidence }),
    });
    this.#open.verdict!.passed = status === 'success';
    if (this.#open.tool) this.#open.tool.passed = status === 'success';
    const errors: Record<string, string> = { failure: step?.kind ?? 'evaluation_failed', unknown: 'not_judged' };
    this.#end('verdict', errors[status]);
  }

  #onDone(done: EventOf<'done'>): void {
    const { final_text, task_status, termination_reason, outcome, outcome_reason } = done;
    const finish_reason = task_status === 'completed' ? 'stop' : 'error';
    const output = [{ role: 'assistant', parts: textPart(final_text), finish_reason }];
    const said = this.#options.content?.attributes({ 'gen_ai.output.messages': output, 'thea.reason': done.error });
    this.#set('task', { ...ofOutcome(done), ...said });
    this.#open.task!.passed = outcome === 'achieved';
    if (task_status === 'aborted') this.#end('task', wordOr('aborted', termination_reason));
    else this.#end('task', outcome === 'not_achieved' ? outcome_reason : undefined);
  }

  #span(name: string, attributes: Attributes): Span {
    const { verdict, tool, turn, task } = this.#open;
    const id = this.#idPrefix + (++this.#count).toString(16).padStart(8, '0');
    const parentId = (verdict ?? tool ?? turn ?? task)?.id;
    return { traceId: this.#traceId, id, parentId, name, startMs: this.#ms, endMs: this.#ms, attributes };
  }

  #begin(kind: Kind, name: string, attributes: Attributes): void {
    this.#open[kind] = this.#span(name, attributes);
  }

  #set(kind: Kind, attributes: Attributes | undefined): void {
    const span = this.#open[kind];
    if (span && attributes) Object.assign(span.attributes, attributes);
  }

  #fail(kind: Kind, error: string): void {
    const span = this.#open[kind];
    if (span) span.error ??= error;
  }

  #note({ type }: TheaEvent, attributes: Attributes): void {
    const { tool, turn, task } = this.#open;
    const events = ((tool ?? turn ?? task)!.events ??= []);
    if (events.length < MAX_EVENTS) events.push({ name: `thea.${type}`, ms: this.#ms, attributes });
  }

  #end(kind: Kind, error?: string): void {
    if (!this.#open[kind]) return;
    for (const inner of KINDS) {
      const span = this.#open[inner];
      if (span) {
        this.#open[inner] = undefined;
        span.endMs = this.#ms;
        span.error ??= inner === kind ? error : CUT_SHORT[inner];
        if (inner !== kind && span.error) this.#fail('turn', span.error);
        this.#send(span);
      }
      if (inner === kind) return;
    }
  }

  #send(span: Span): void {
    const model = span.attributes['gen_ai.request.model'];
    if (span.name === 'chat' && model) span.name = `chat ${String(model)}`;
    this.#options.send(span);
  }
}
