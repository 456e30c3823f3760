/** An OTLP/HTTP receiver on loopback. It reads JSON, and keeps the bytes of anything else. */
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';

const STATUS = ['unset', 'ok', 'error'];
const valueOf = (value: any) => value.arrayValue?.values.map(valueOf) ?? Object.values(value)[0];
const mappingOf = (pairs: any[]) => Object.fromEntries(pairs.map(({ key, value }) => [key, valueOf(value)]));

/** One that hangs takes each request and never answers. */
export async function receiver({ hangs = false } = {}) {
  const requests: { url?: string; headers: IncomingHttpHeaders; text: string }[] = [];
  const server = createServer(async (request, response) => {
    const chunks = await request.toArray().catch(() => []);
    requests.push({ url: request.url, headers: request.headers, text: Buffer.concat(chunks).toString() });
    if (!hangs) response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => new Promise<void>((resolve) => (server.close(() => resolve()), server.closeAllConnections()));
  onTestFinished(close);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  /** In the order in which they began. */
  const spans = (): any[] =>
    requests
      .flatMap(({ text }) => JSON.parse(text).resourceSpans)
      .flatMap(({ resource, scopeSpans }) =>
        scopeSpans[0].spans.map((span) => ({
          ...span,
          resource: mappingOf(resource.attributes),
          attributes: mappingOf(span.attributes),
          status: STATUS[span.status.code],
        })),
      )
      .sort((a, b) => a.spanId.localeCompare(b.spanId));

  /** Each span on a line, under its parent, with its status unless that is unset. */
  const tree = (parent?: string, indent = ''): string[] =>
    spans()
      .filter(({ parentSpanId }) => parentSpanId === parent)
      .flatMap(({ name, spanId, status, attributes }) => [
        `${indent}${name}${{ unset: '', ok: ': ok', error: `: ${attributes['error.type']}` }[status]}`,
        ...tree(spanId, `${indent}  `),
      ]);

  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };
  return { url, env, requests, spans, tree, close, sent: () => requests.map(({ text }) => text).join('') };
}
