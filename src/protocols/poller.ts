import type { BaseClearance, BaseClearanceProvider, Observation, ObservationProvider, Side } from './observation.ts';

/** A sensor's answer: its value, or why there is none. Both are absent when the sensor was not asked. */
export interface Sensed<T> {
  value?: T;
  problem?: string;
}

export interface Sensors {
  observationProvider?: ObservationProvider;
  baseClearanceProvider?: BaseClearanceProvider;
}

export interface Reading {
  observation: Sensed<Observation>;
  clearance: Sensed<BaseClearance>;
}

/** What to poll while the robot may be moving. */
export interface Watch {
  sensors: Sensors;
  turn: number;
  periodMs: number;
  /** A reading that takes longer than this is stale. */
  staleMs: number;
  /** Present when the base moves. `side` is absent when only the robot knows its heading. */
  guard?: { side?: Side; minimum_m: number };
}

export type PollerRequest =
  | { type: 'read'; id: number; sensors: Sensors; turn: number; timeoutMs: number }
  | { type: 'watch'; id: number; watch: Watch }
  /** Ends a read or a watch. It gets no further reply. */
  | { type: 'forget'; id: number };

export type PollerReply =
  | { type: 'reading'; id: number; reading: Reading }
  | { type: 'frame'; id: number; observation: Observation }
  | { type: 'danger'; id: number; reason: string; side?: Side };
