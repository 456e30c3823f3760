/** The only file that loads the OpenTelemetry SDK. In a thread of its own, it shares no global with a host app's. */
import { parentPort, workerData } from 'node:worker_threads';
import { ROOT_CONTEXT, SpanKind, SpanStatusCode, trace, TraceFlags } from '@opentelemetry/api';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor, type SpanExporter, TracerProvider } from '@opentelemetry/sdk-trace';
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

/** A child ends, and so arrives, before its parent. That is why spans bring their own ids. */
let current: Span;
const tracer = new TracerProvider({
  resource: defaultResource()
    .merge(resourceFromAttributes({ 'service.name': 'thea' }))
    .merge(detectResources({ detectors: [envDetector] })),
  idGenerator: { generateTraceId: () => current.traceId, generateSpanId: () => current.id },
  spanProcessors: [processor],
}).getTracer('thea-harness');

function record(given: Span): void {
  const { traceId, parentId, name, startMs, endMs, attributes, events = [], error, passed } = (current = given);
  const parent = parentId
    ? trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId: parentId, traceFlags: TraceFlags.SAMPLED })
    : ROOT_CONTEXT;
  const kind = attributes['gen_ai.operation.name'] === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL;
  const span = tracer.startSpan(name, { kind, attributes, startTime: new Date(startMs) }, parent);
  for (const event of events) span.addEvent(event.name, event.attributes, new Date(event.ms));
  if (error) span.setAttribute('error.type', error).setStatus({ code: SpanStatusCode.ERROR, message: error });
  else if (passed) span.setStatus({ code: SpanStatusCode.OK });
  span.end(new Date(endMs));
}

parentPort!.on('message', ({ spans, flush }: ToWorker) => {
  spans.forEach(record);
  // The exporter above has already told of a failure.
  if (flush) processor.forceFlush().catch(() => {});
});
tell({ settled: 0 });
