import { createHash } from 'node:crypto';

/** A file name that no other id shares, also on a disk that ignores case. A plain id stays as it is. */
export function fileNameOf(id: string): string {
  if (/^[a-z0-9][a-z0-9_-]{0,63}$/.test(id)) return id;
  const readable = id.slice(0, 32).replace(/[^a-zA-Z0-9]/g, '_');
  // As JSON, because UTF-8 would make all lone surrogates equal.
  return `${readable}+${createHash('sha256').update(JSON.stringify(id)).digest('hex').slice(0, 24)}`;
}
