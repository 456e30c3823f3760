import { unescape } from 'node:querystring';

export interface TraceSettings {
  protocol: 'http/protobuf' | 'http/json';
  /** Whether spans hold what people, the model, Tools and the evaluator said. */
  content: boolean;
  pictures: boolean;
  /** The values of the headers that go to the collector. */
  secrets: string[];
}

const word = (name: string): string => process.env[name]?.trim().toLowerCase() ?? '';

/** The exporter reads the rest of the standard variables itself. */
export function readTraceSettings(endpoint: string): TraceSettings {
  // The exporter would take a bad address for none, and send to its default one.
  if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint))
    throw new Error('the OTLP endpoint is not a URL such as http://127.0.0.1:4318');
  const protocol = word('OTEL_EXPORTER_OTLP_TRACES_PROTOCOL') || word('OTEL_EXPORTER_OTLP_PROTOCOL') || 'http/protobuf';
  if (protocol !== 'http/protobuf' && protocol !== 'http/json')
    throw new Error(`the OTLP protocol is "${protocol}", and Thea speaks only http/protobuf and http/json`);
  const capture = word('OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT');
  const { OTEL_EXPORTER_OTLP_HEADERS: all = '', OTEL_EXPORTER_OTLP_TRACES_HEADERS: own = '' } = process.env;
  const headers = `${all},${own}`.split(',').map((pair) => unescape(pair.slice(pair.indexOf('=') + 1)).trim());
  return {
    protocol,
    content: ['true', 'span_only', 'span_and_event'].includes(capture),
    pictures: word('THEA_TRACE_PICTURES') === 'true',
    secrets: headers.map((value) => value.replace(/^(Bearer|Basic) /i, '')),
  };
}
