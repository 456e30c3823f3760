/** The only file that loads the OpenTelemetry SDK. In a thread of its own, it shares no global with a host app's. */
import { parentPort, workerData } from 'node:worker_threads';
import { type HrTime, SpanKind, SpanStatusCode, TraceFlags } from '@opentelemetry/api';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor, type ReadableSpan, type SpanExporter } from '@opentelemetry/sdk-trace';
import type { FromWorker, Span, ToWorker, WorkerSettings } from './span.ts';

const SEND_AFTER_MS = 1000;

const { protocol, maxSpans, spansPerRequest } = workerData as WorkerSettings;
const tell = (message: FromWorker): void => parentPort!.postMessage(message);

const { OTLPTraceExporter } = await (protocol === 'http/json'
  ? import('@opentelemetry/exporter-trace-otlp-http')
  : import('@opentelemetry/exporter-trace-otlp-proto'));
const otlp = new OTLPTraceExporter();
const exporter: SpanExporter = {
  export: (spans, done) =>
    otlp.export(spans, (result) => {
      const { error } = result;
      tell({ settled: spans.length, problem: error && (error.message || String((error as { code?: unknown }).code)) });
      done(result);
    }),
  shutdown: () => otlp.shutdown(),
};
const processor = new BatchSpanProcessor({
  exporter,
  maxQueueSize: maxSpans,
  maxExportBatchSize: spansPerRequest,
  scheduledDelayMillis: SEND_AFTER_MS,
});

const resource = defaultResource()
  .merge(resourceFromAttributes({ 'service.name': 'thea' }))
  .merge(detectResources({ detectors: [envDetector] }));
const instrumentationScope = { name: 'thea-harness' };
const hrTime = (ms: number): HrTime => [Math.floor(ms / 1000), Math.round((ms % 1000) * 1e6)];

/** Spans arrive finished, with their ids, so a Tracer would have nothing to add. */
function readable(span: Span): ReadableSpan {
  const { traceId, id, parentId, name, startMs, endMs, attributes, events = [], error, passed } = span;
  const context = { traceId, spanId: id, traceFlags: TraceFlags.SAMPLED };
  const code = error ? SpanStatusCode.ERROR : passed ? SpanStatusCode.OK : SpanStatusCode.UNSET;
  return {
    name,
    kind: attributes['gen_ai.operation.name'] === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL,
    spanContext: () => context,
    parentSpanContext: parentId ? { ...context, spanId: parentId } : undefined,
    startTime: hrTime(startMs),
    endTime: hrTime(endMs),
    duration: hrTime(endMs - startMs),
    ended: true,
    status: { code, message: error },
    attributes: error ? { ...attributes, 'error.type': error } : attributes,
    events: events.map((event) => ({ name: event.name, attributes: event.attributes, time: hrTime(event.ms) })),
    links: [],
    resource,
    instrumentationScope,
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}

parentPort!.on('message', (json: string) => {
  const { spans, flush } = JSON.parse(json) as ToWorker;
  for (const span of spans) processor.onEnd(readable(span));
  // The exporter above has already told of a failure.
  if (flush) processor.forceFlush().catch(() => {});
});
tell({ settled: 0 });
