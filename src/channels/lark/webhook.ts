/** The HTTP endpoint. The SDK checks neither token nor timestamp, hashes re-serialised JSON and has no body limit. */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { EventDispatcher } from '@larksuiteoapi/node-sdk';
import readBody from 'raw-body';
import { ConfigError, messageOf } from '../../protocols/index.ts';
import { isMapping, parseJson } from '../../text/json.ts';
import { sameSecret } from '../same-secret.ts';
import type { Sdk } from './http.ts';
import type { Settings } from './settings.ts';

export interface WebhookOptions {
  sdk: Sdk;
  /** By Lark's clock. */
  now: () => number;
  dispatcher: EventDispatcher;
  settings: Settings;
  host: string;
  port: number;
  log: (line: string) => void;
}

const PATH = '/webhook/lark';
const MAX_BODY_BYTES = 1024 * 1024;
const REQUEST_TIMEOUT_MS = 10_000;
const COMPLAINT_GAP_MS = 1000;

export async function serveWebhook(options: WebhookOptions): Promise<{ url: string; close(): Promise<void> }> {
  const { dispatcher, host, port, log } = options;
  let complainedAt = -Infinity;

  async function answer(request: IncomingMessage): Promise<[status: number, body: unknown]> {
    const path = request.url?.split('?')[0];
    if (path === '/health') return [200, { status: 'ok' }];
    if (path !== PATH) return [404, { error: 'not found' }];
    if (request.method !== 'POST') return [405, { error: 'use POST' }];
    const raw = await readBody(request, { length: request.headers['content-length'], limit: MAX_BODY_BYTES }).catch(
      () => void request.resume(),
    );
    if (!raw) return [413, { error: `the limit is ${MAX_BODY_BYTES} bytes` }];
    const event = verify(raw, request.headers, options);
    if (typeof event === 'string') {
      if (performance.now() - complainedAt > COMPLAINT_GAP_MS) {
        complainedAt = performance.now();
        log(`Refused a webhook request: ${event}.`);
      }
      // One answer for every cause: telling bad padding from a bad token would help to forge a request.
      return [401, { error: 'not verified' }];
    }
    if (event.type === 'url_verification') return [200, { challenge: event.challenge }];
    const result: unknown = await dispatcher.invoke(event, { needCheck: false });
    return [200, isMapping(result) ? result : {}];
  }

  const timeouts = { requestTimeout: REQUEST_TIMEOUT_MS, connectionsCheckingInterval: REQUEST_TIMEOUT_MS };
  const server = createServer(timeouts, (request, response) => {
    void answer(request)
      .catch(() => [500, { error: 'the event could not be handled' }] as const)
      .then(([status, body]) => {
        response.writeHead(status, { 'content-type': 'application/json; charset=utf-8' }).end(JSON.stringify(body));
      });
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new ConfigError(
      `The Lark webhook cannot listen on ${host}:${port} (${messageOf(error)}). Choose another --host or --port.`,
    );
  });
  return {
    url: `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}${PATH}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** The event, or why it is refused. */
function verify(
  raw: Buffer,
  headers: IncomingHttpHeaders,
  { sdk, now, settings: { encryptKey, verificationToken, maxSkewMs } }: WebhookOptions,
): Record<string, unknown> | string {
  const header = (name: string): string => String(headers[`x-lark-${name}`] ?? '');
  const [timestamp, signature] = [header('request-timestamp'), header('signature')];
  const signed = encryptKey !== undefined && signature !== '';
  if (signed) {
    const hash = createHash('sha256').update(`${timestamp}${header('request-nonce')}${encryptKey}`);
    if (!sameSecret(signature, hash.update(raw).digest('hex'))) return 'its signature does not match LARK_ENCRYPT_KEY';
  }
  if ((signed || timestamp) && !(Math.abs(now() - Number(timestamp) * 1000) <= maxSkewMs))
    return 'its timestamp is further from the present than LARK_WEBHOOK_MAX_SKEW_SEC';

  let event = parseJson(raw.toString());
  const encrypted = isMapping(event) && typeof event.encrypt === 'string' ? event.encrypt : undefined;
  if (encrypted !== undefined) {
    if (!encryptKey) return 'it is encrypted, and LARK_ENCRYPT_KEY is not set';
    try {
      event = parseJson(new sdk.AESCipher(encryptKey).decrypt(encrypted));
    } catch {
      return 'it cannot be decrypted with LARK_ENCRYPT_KEY';
    }
  }
  if (!isMapping(event)) return 'it is not a JSON object';
  // Lark encrypts its check of the address, but does not sign it.
  if (encryptKey && !signed && !(encrypted && event.type === 'url_verification')) return 'it is not signed';
  const token = isMapping(event.header) ? event.header.token : event.token;
  if (verificationToken && !(typeof token === 'string' && sameSecret(token, verificationToken)))
    return 'its token does not match LARK_VERIFICATION_TOKEN';
  return event;
}
