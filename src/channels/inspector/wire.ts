/** What the console's server and its page say to each other. The page imports this file. */
import type { Command, Proof, Reply, RobotStatus, RuleView, TaskOutcome } from '../../protocols/index.ts';
import type { HeaderLine, RunLine } from '../../store/run-log/format.ts';

export const BUTTONS = ['pause', 'step', 'continue', 'cancel', 'stop', 'resume'] as const satisfies Command['type'][];
export type Button = (typeof BUTTONS)[number];

/** `look` reads the cameras once. The others are what a person types or answers. */
export type PageCommand =
  | { type: Button | 'look' }
  | { type: 'instruction' | 'replan'; text: string }
  | { type: 'answer'; id: string; text: string }
  | { type: 'approval'; id: string; approved: boolean };

/** The token goes in a second subprotocol, as base64url, since a proxy would log it in an address. */
export const SUBPROTOCOL = 'thea';

export interface LiveStatus {
  busy: boolean;
  /** A pause has been asked for. The Task may not have reached it yet. */
  pausing: boolean;
  paused: boolean;
  robot: RobotStatus;
  /** Of the latest halt. */
  proof?: Proof;
  /** Why the robot may not move. */
  warning?: string;
  /** Another process has the robot. */
  elsewhere: boolean;
  rules?: RuleView[];
  hasView: boolean;
  hasCameras: boolean;
  /** A page may give it instructions, answers and approvals. */
  steered: boolean;
}

export interface RunInfo extends Pick<HeaderLine, 'title' | 'time' | 'kind' | 'task_id'> {
  id: number;
  user?: string;
  /** Absent until it has ended. */
  ended?: Pick<TaskOutcome, 'task_status' | 'outcome'>;
}

export interface SessionInfo {
  id: number;
  label: string;
  /** Oldest first. */
  runs: RunInfo[];
  /** Absent for a recording, and for a session that has closed. */
  live?: LiveStatus;
}

export interface StudyInfo {
  name: string;
  status: string;
  prompt?: { id: string; text: string; choices: string[] };
}

/** What only a page of `thea serve`, or of a study, is told. */
export interface AccessInfo {
  study?: StudyInfo;
  user: string;
  role: string;
  /** Why this user cannot start a Task. */
  cannotStart?: string;
  /** Whose Tasks run, and the Tasks of this user's that wait. */
  running: string[];
  waiting: { id: string; title: string; place: number | null }[];
  /** This user's latest Task, if it never started. */
  dropped?: { title: string; why: string };
}

export type Ack = Pick<Reply, 'outcome' | 'message'>;

export type ServerMessage =
  | { type: 'sessions'; sessions: SessionInfo[]; consoleAccess?: AccessInfo }
  /** `from` is the index of the first line, so 0 starts a run afresh. `more` says that the page has not caught up. */
  | { type: 'lines'; session: number; run: number; from: number; more: boolean; lines: RunLine[] }
  /** The cameras during a motion, as data URLs. They are not recorded. */
  | { type: 'frame'; views: { name: string; src: string }[] }
  /** `sent` is the page's own clock, and `beat` the server's. */
  | { type: 'pong'; sent: number; beat: number }
  | ({ type: 'ack'; id: number } & Ack);

export type PageMessage =
  /** With no `run`, it follows the session from each Task to the next. `from` is how many lines the page has. */
  | { type: 'watch'; session: number; run?: number; from?: number }
  /** `task` is the Task that the page shows, and `beat` the latest that it has heard. No two pages use one `id`. */
  | { type: 'command'; session: number; command: PageCommand; id?: number; task?: string; beat?: number }
  /** Asks what became of a command whose answer was lost. If it has not arrived, it never will be carried out. */
  | { type: 'recall'; id: number; beat: number }
  | { type: 'ping'; sent: number }
  /** It has taken in one batch of lines, or one frame. */
  | { type: 'got' };
