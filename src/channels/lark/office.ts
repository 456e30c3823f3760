import type { Harness } from '../../runtime/harness.ts';
import type { Awaitable, SessionContext } from '../../protocols/index.ts';
import type { Inbox } from './inbox.ts';
import type { Pictures } from './pictures.ts';
import type { Post } from './post.ts';
import type { Settings } from './settings.ts';

/** What every part of one running channel shares. */
export interface Office {
  settings: Settings;
  post: Post;
  pictures: Pictures;
  inbox: Inbox;
  stateDir?: string;
  createSession: (context: Omit<SessionContext, 'transport'>) => Awaitable<Harness>;
  anchor: Harness;
  log: (line: string) => void;
  redact: (text: string) => string;
}
