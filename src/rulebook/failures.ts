/** The failures in run logs, grouped by their shape. */
import { open } from 'node:fs/promises';
import { messageOf, type TheaEvent } from '../protocols/index.ts';
import { isMapping, parseJson } from '../text/json.ts';
import { plainLine } from '../text/plain-text.ts';
import type { Failure, Shape, Survey } from './findings.ts';

/** The harness did as it was asked. */
const NO_FAILURE = ['superseded', 'cancelled', 'interrupted', 'one_tool_per_turn', 'dry_run'];
const MAX_SHAPES = 10_000;
const READ_AT_ONCE = 8;
/** Most lines of a log are neither parsed nor kept. */
const TELLING = /^\{"type":"(user_message|goal_verdict|halt|done|tool_result(?=.{0,600}?"success":false))"/;

export const keyOf = ({ tool, kind, reason }: Shape): string => JSON.stringify([tool, kind, reason]);

export function shapeOf(
  tool: string,
  { kind = 'failed', reason = '' }: { kind?: unknown; reason?: unknown },
): Shape | undefined {
  if (NO_FAILURE.includes(String(kind))) return undefined;
  const general = plainLine(String(reason), 300)
    .replaceAll(/"[^"]*"|(?<!\w)'[^']*'(?!\w)/g, '…')
    .replaceAll(/\b[0-9a-f]{8,}\b|-?\d+(\.\d+)?(e-?\d+)?/g, '#');
  return { tool, kind: String(kind), reason: general };
}

function failureOf(event: TheaEvent): [tool: string, { kind?: unknown; reason?: unknown }] | undefined {
  if (event.type === 'tool_result' && !event.result.success) return [event.name, event.result];
  if (event.type === 'goal_verdict' && event.status === 'failure')
    return ['', { kind: 'goal_not_met', reason: event.reason }];
  if (event.type === 'halt' && event.status === 'unconfirmed')
    return ['', { kind: 'halt_unconfirmed', reason: event.reason }];
  if (event.type === 'done' && event.task_status === 'aborted')
    return ['', { kind: event.termination_reason, reason: event.error }];
  return undefined;
}

export const failuresIn = (events: TheaEvent[]): Shape[] =>
  events.flatMap((event) => {
    const failure = failureOf(event);
    return (failure && shapeOf(...failure)) ?? [];
  });

async function tellingEvents(log: string): Promise<TheaEvent[]> {
  const events: TheaEvent[] = [];
  for await (const line of (await open(log)).readLines()) {
    const event = TELLING.test(line) && parseJson(line);
    if (isMapping(event) && (event.type !== 'tool_result' || isMapping(event.result))) events.push(event as TheaEvent);
  }
  return events;
}

/** It reads each log once. `wanted` chooses Tasks by their first event. */
export async function surveyFailures(
  logs: string[],
  wanted: (first: TheaEvent & { type: 'user_message' }) => boolean,
): Promise<Survey> {
  const shapes = new Map<string, Failure>();
  const survey: Survey = { failures: [], logs: 0, unreadable: [], ungrouped: 0 };
  const count = (log: string, events: TheaEvent[]): void => {
    const seen = new Set<string>();
    for (const event of events) {
      const found = failureOf(event);
      const shape = found && shapeOf(...found);
      if (!shape) continue;
      const key = keyOf(shape);
      const latest = {
        log,
        task_id: event.task_id,
        time: event.time,
        reason: plainLine(messageOf(found[1].reason ?? '')),
      };
      if (!shapes.has(key) && shapes.size < MAX_SHAPES) shapes.set(key, { ...shape, sightings: 0, runs: 0, latest });
      const failure = shapes.get(key);
      if (!failure) survey.ungrouped++;
      else
        Object.assign(
          failure,
          { sightings: failure.sightings + 1, runs: failure.runs + Number(!seen.has(key)) },
          latest.time > failure.latest.time && { latest },
        );
      seen.add(key);
    }
  };
  const queue = logs.values();
  const readOn = async (): Promise<void> => {
    for (const log of queue) {
      const events = await tellingEvents(log).catch(() => []);
      if (events[0]?.type !== 'user_message') survey.unreadable.push(log);
      else if (wanted(events[0]) && ++survey.logs) count(log, events);
    }
  };
  await Promise.all(Array.from({ length: READ_AT_ONCE }, readOn));
  survey.failures = [...shapes.values()].sort(
    (a, b) => b.sightings - a.sightings || b.latest.time.localeCompare(a.latest.time),
  );
  return survey;
}
