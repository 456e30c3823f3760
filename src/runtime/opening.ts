/** What a harness is being opened for. A factory builds its own, so this reaches it without being passed. */
import type { AsyncLocalStorage } from 'node:async_hooks';
import type { Access } from '../protocols/index.ts';

export interface Opening {
  access: Access;
  /** A person or an agent decides, so a model that cannot be opened is no error. */
  modelOptional?: boolean;
  /** Nothing real can move. */
  simulated?: boolean;
}

let storage: AsyncLocalStorage<Opening> | undefined;
let open = 0;

export async function withOpening<T>(opening: Opening, work: () => Promise<T>): Promise<T> {
  // The library's entry point imports nothing from Node.
  storage ??= new (process.getBuiltinModule('node:async_hooks').AsyncLocalStorage)();
  open++;
  try {
    return await storage.run(opening, work);
  } finally {
    // While it is enabled, it slows every promise of the process.
    if (--open === 0) storage.disable();
  }
}

export const currentOpening = (): Opening => storage?.getStore() ?? { access: 'drive' };
