/** What a harness may do with its robot. A factory builds its own, so this reaches it without being passed. */
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Access } from '../protocols/index.ts';

const storage = new AsyncLocalStorage<Access>();

export const withAccess = <T>(access: Access, work: () => T): T =>
  access === 'drive' ? work() : storage.run(access, work);

export const currentAccess = (): Access => storage.getStore() ?? 'drive';
