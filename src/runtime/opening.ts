/** What a harness may do with its robot. A factory builds its own, so this reaches it without being passed. */
import type { AsyncLocalStorage } from 'node:async_hooks';
import type { Access } from '../protocols/index.ts';

let storage: AsyncLocalStorage<Access> | undefined;

export function withAccess<T>(access: Access, work: () => T): T {
  if (access === 'drive') return work();
  // The library's entry point imports nothing from Node.
  storage ??= new (process.getBuiltinModule('node:async_hooks').AsyncLocalStorage)();
  return storage.run(access, work);
}

export const currentAccess = (): Access => storage?.getStore() ?? 'drive';
