import type { Awaitable, SessionContext } from '../../protocols/index.ts';
import type { Harness } from '../../runtime/harness.ts';
import type { Inbox } from './inbox.ts';
import type { Pictures } from './pictures.ts';
import type { Post } from './post.ts';
import type { Settings } from './settings.ts';

/** What every part of one running channel shares. */
export interface LarkContext {
  settings: Settings;
  post: Post;
  pictures: Pictures;
  inbox: Inbox;
  stateDir?: string;
  createSession: (context: Omit<SessionContext, 'transport'>) => Awaitable<Harness>;
  controlSession: Harness;
  log: (line: string) => void;
  redact: (text: string) => string;
}
