/** What passes between the thread that runs the robot and the one that talks to the collector. */
import type { Attributes } from '@opentelemetry/api';
import type { TraceSettings } from './settings.ts';

/** Times are milliseconds since 1970. */
export interface Span {
  traceId: string;
  id: string;
  parentId?: string;
  name: string;
  startMs: number;
  endMs: number;
  attributes: Attributes;
  events?: { name: string; ms: number; attributes: Attributes }[];
  /** Why it failed, in a word that holds no content. */
  error?: string;
  /** The evaluator passed it. A span that has neither this nor `error` claims nothing. */
  passed?: boolean;
}

export interface WorkerSettings {
  protocol: TraceSettings['protocol'];
  maxSpans: number;
  spansPerRequest: number;
}

/** It goes as JSON text, which leaves out the attributes that have no value. */
export interface ToWorker {
  spans: Span[];
  flush: boolean;
}

/** This many spans have been sent or, with `problem`, given up. */
export interface FromWorker {
  settled: number;
  problem?: string;
}
