/** What the inspector's server and its page say to each other. The page imports this file. */
import type { Command, Proof, RobotStatus } from '../../protocols/index.ts';
import type { HeaderLine, RunLine } from '../../store/run-log/format.ts';

export const BUTTONS = ['pause', 'step', 'continue', 'cancel', 'stop', 'resume'] as const satisfies Command['type'][];
export type Button = (typeof BUTTONS)[number];

export interface LiveStatus {
  busy: boolean;
  /** A pause has been asked for. The Task may not have reached it yet. */
  pausing: boolean;
  paused: boolean;
  robot: RobotStatus;
  /** Of the latest halt. */
  proof?: Proof;
  hasView: boolean;
}

export interface SessionInfo {
  id: number;
  label: string;
  /** Oldest first. */
  runs: ({ id: number } & Pick<HeaderLine, 'title' | 'time'>)[];
  /** Absent for a recording, and for a session that has closed. */
  live?: LiveStatus;
}

export type ServerMessage =
  | { type: 'sessions'; sessions: SessionInfo[] }
  /** `from` is the index of the first line, so 0 starts a run afresh. `more` says that the page has not caught up. */
  | { type: 'lines'; session: number; run: number; from: number; more: boolean; lines: RunLine[] }
  /** The cameras during a motion, as data URLs. They are not recorded. */
  | { type: 'frame'; views: { name: string; src: string }[] };

export type PageMessage =
  /** With no `run`, it follows the session from each Task to the next. */
  { type: 'watch'; session: number; run?: number } | { type: 'command'; session: number; command: Button };
