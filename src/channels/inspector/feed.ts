import type { Awaitable, Reply, Visual } from '../../protocols/index.ts';
import type { Ack, AccessInfo, LiveStatus, PageCommand, RunInfo } from './wire.ts';

export interface Run extends RunInfo {
  /** As JSON text. Lines are only ever added. A recording has none until its feed has loaded it. */
  lines?: string[];
}

/** A live session, or some recordings. */
export interface Feed {
  readonly label: string;
  readonly runs: readonly Run[];
  /** Whose session it is. */
  readonly user?: string;
  load?(run: Run): void;
  image(file: string, run?: Run): Awaitable<Buffer | undefined>;
  readonly live?: Live;
}

export interface Live {
  status(): LiveStatus;
  command(command: PageCommand, task?: string): Promise<Ack | Reply>;
  /** Reads what other processes have done with the robot. */
  refreshPeerStatus(): Promise<unknown>;
  view(): Promise<Visual> | undefined;
  /** The cameras are polled only while someone listens. */
  onFrame(listener: (visuals: Visual[]) => void): () => void;
}

/** One user of `thea serve`, whose rights and whose queue stand between their page and the sessions. */
export interface ConsoleAccess {
  info(): AccessInfo;
  sees(user: string | undefined): boolean;
  command(command: PageCommand, task?: string): Promise<Ack>;
}

/** A feed with no user and a live robot is the server's own. It has no Task, and everyone sees it. */
export const runsFor = (consoleAccess: ConsoleAccess | undefined, { runs }: Feed): Run[] =>
  runs.filter(({ user, kind }) => !consoleAccess || kind === 'idle' || consoleAccess.sees(user));

export const hides = (consoleAccess: ConsoleAccess | undefined, { user }: Feed): boolean =>
  user !== undefined && consoleAccess?.sees(user) === false;
