/** For what Node's own `fetch` cannot do: trust a self-signed certificate, and wait through a long silence. */
import { readFile } from 'node:fs/promises';
import type { FetchLike } from '@modelcontextprotocol/sdk/shared/transport.js';
import { messageOf } from '../../protocols/errors.ts';

/** Node's `fetch` gives up on a response that is silent for this long. */
export const NODE_SILENCE_SEC = 300;

/** A `fetch` with no deadline but its signal. Given a PEM file, it trusts no other, and still checks the host's name. */
export async function ownFetch(certificate?: string): Promise<FetchLike> {
  const connect = certificate === undefined ? {} : { ca: await readCertificate(certificate) };
  const { Agent, fetch } = await import('undici');
  const dispatcher = new Agent({ connect, headersTimeout: 0, bodyTimeout: 0 });
  return (url, init) => fetch(url, { ...(init as object), dispatcher }) as unknown as Promise<Response>;
}

async function readCertificate(file: string): Promise<Buffer> {
  try {
    const pem = await readFile(file);
    // TLS would pass over a file that holds none, and then blame the server.
    if (!pem.includes('-----BEGIN CERTIFICATE-----')) throw new Error('it holds no certificate');
    return pem;
  } catch (error) {
    throw new Error(`its \`certificate\`, ${file}, cannot be read as PEM: ${messageOf(error)}`);
  }
}

export function certificateAdvice(code: unknown): string {
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID')
    return '. Its certificate must have the host of its `url` as a subjectAltName';
  return typeof code === 'string' && /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(code)
    ? '. Copy its certificate to this machine, and name that file in its entry as `certificate`'
    : '';
}
