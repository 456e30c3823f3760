/** Anthropic's Messages API, read as raw events: the SDK's stream helper would repair cut-off arguments. */
import { createHash } from 'node:crypto';
import Anthropic from '@anthropic-ai/sdk';
import type {
  Base64ImageSource,
  ContentBlock,
  ContentBlockParam,
  MessageCreateParamsStreaming,
  OutputConfig,
  RawMessageStreamEvent,
  Tool,
} from '@anthropic-ai/sdk/resources/messages';
import { type Message, ModelError, type ModelRequest, type Usage } from '../protocols/index.ts';
import type { Endpoint } from './endpoint.ts';
import { endedEarly, wholeBody } from './error-body.ts';
import { type Adapter, openState, sealState } from './wire.ts';

const CACHE = { cache_control: { type: 'ephemeral' } } as const;
const MAX_EVENTS = 1_000_000;

interface Turn {
  role: 'user' | 'assistant';
  content: ContentBlockParam[];
}

type Block = ContentBlock & { json?: string };

const isThinking = ({ type }: Block): boolean => type === 'thinking' || type === 'redacted_thinking';

export function anthropicAdapter(endpoint: Endpoint, send: typeof fetch): Adapter {
  const client = new Anthropic({
    baseURL: endpoint.baseUrl,
    apiKey: endpoint.key,
    defaultQuery: endpoint.query,
    defaultHeaders: endpoint.headers,
    fetch: send,
    maxRetries: 0,
    timeout: Math.ceil(endpoint.llm.timeout_sec * 2000),
    streamIdleTimeout: null,
    fetchOptions: { redirect: 'manual' },
    logLevel: 'off',
  });
  return async (request, { signal, onText, maxTokens }) => {
    const { body, prefix } = messagesBody(request, endpoint, maxTokens);
    const { data, response } = await client.messages.create(body, { signal }).withResponse();
    const { blocks, stop_reason, usage } = await readStream(eventsOf(data, response), onText);
    if (stop_reason === 'pause_turn' || stop_reason === 'schema_enforcement_failed')
      throw new ModelError('transient', `the response was not finished (${stop_reason})`, { retryAfterMs: 0, usage });
    const thinking = blocks.filter(isThinking);
    // It is sent back at the head of its message, so it is kept only if it stood there, signed.
    const reusable = thinking.every(
      (block, index) => block === blocks[index] && (block.type !== 'thinking' || block.signature),
    );
    return {
      text: blocks.map((block) => (block.type === 'text' ? block.text : '')).join(''),
      tool_calls: blocks
        .filter((block) => block.type === 'tool_use')
        .map(({ id, name, json, input }) => ({ id, name, input: json || input })),
      stop_reason,
      usage,
      ...(prefix && thinking.length > 0 && reusable && { provider_state: sealState(endpoint, { prefix, thinking }) }),
    };
  };
}

/**
 * Claude binds a thinking block to everything before it, so one goes back only behind the very bytes that it followed.
 * `prefix` is the digest of this request. There is none if it ends in Refreshed context, which is never sent twice.
 */
function messagesBody(
  request: ModelRequest,
  endpoint: Endpoint,
  maxTokens: number,
): { body: MessageCreateParamsStreaming; prefix?: string } {
  const { model, effort, tier, llm } = endpoint;
  const { purpose, system, messages } = request;
  const last = messages.at(-1);
  const refreshed = last?.role === 'user' && last.refreshed;
  const hash = createHash('sha256').update(JSON.stringify([model, system, request.tools]));
  const turns: Turn[] = [];
  messages.forEach((message, index) => {
    const content = blocksOf(message);
    if (message.role === 'assistant') {
      const { prefix, thinking } = openState(message, endpoint);
      if (Array.isArray(thinking) && prefix === hash.copy().digest('hex'))
        content.unshift(...(thinking as ContentBlockParam[]));
    }
    hash.update(JSON.stringify([message.role, content]));
    if (message.role === 'tool' && messages[index - 1]?.role === 'tool') turns.at(-1)!.content.push(...content);
    else turns.push({ role: message.role === 'assistant' ? 'assistant' : 'user', content });
  });

  const cached = purpose === 'decide';
  if (cached) Object.assign(turns.at(refreshed ? -2 : -1)?.content.at(-1) ?? {}, CACHE);
  const body: MessageCreateParamsStreaming = {
    model,
    max_tokens: maxTokens,
    stream: true,
    ...(request.tools.length > 0 && {
      tools: request.tools as Tool[],
      tool_choice: { type: 'auto', disable_parallel_tool_use: true },
    }),
    ...(system.trim() && { system: [{ type: 'text', text: system, ...(cached && CACHE) }] }),
    messages: turns,
    ...(llm.temperature !== undefined && { temperature: llm.temperature }),
    ...(effort && { output_config: { effort: effort as OutputConfig['effort'] } }),
    ...(tier && { service_tier: tier as MessageCreateParamsStreaming['service_tier'] }),
  };
  return { body, prefix: refreshed ? undefined : hash.digest('hex') };
}

function blocksOf(message: Message): ContentBlockParam[] {
  if (message.role === 'tool') {
    const { tool_call_id: tool_use_id, content, is_error } = message;
    return [{ type: 'tool_result', tool_use_id, content, is_error }];
  }
  const text: ContentBlockParam[] = message.content.trim() ? [{ type: 'text', text: message.content }] : [];
  const rest: ContentBlockParam[] =
    message.role === 'assistant'
      ? (message.tool_calls ?? []).map((call) => ({ type: 'tool_use', ...call }))
      : (message.images ?? []).map(({ mime_type, data }) => ({
          type: 'image',
          source: { type: 'base64', media_type: mime_type as Base64ImageSource['media_type'], data },
        }));
  return text.length || rest.length ? [...text, ...rest] : [{ type: 'text', text: '(no text)' }];
}

/** A body that is no stream may be a whole message, an error or a web page. The SDK would find it empty. */
async function* eventsOf(
  stream: AsyncIterable<RawMessageStreamEvent>,
  response: Response,
): AsyncIterable<RawMessageStreamEvent> {
  if (!/html|application\/json/.test(response.headers.get('content-type') ?? '')) return yield* stream;
  const copy = response.clone();
  let streamed = false;
  for await (const event of stream) {
    streamed = true;
    yield event;
  }
  if (streamed) return;
  const { content, stop_reason, usage } = wholeBody(await copy.text(), 'content');
  const starts = (content as Block[]).map((content_block, index) => ({
    type: 'content_block_start',
    index,
    content_block,
  }));
  yield* [...starts, { type: 'message_delta', delta: { stop_reason }, usage }] as RawMessageStreamEvent[];
}

async function readStream(
  events: AsyncIterable<RawMessageStreamEvent>,
  onText?: (delta: string) => void,
): Promise<{ blocks: Block[]; stop_reason: string; usage: Usage }> {
  const blocks = new Map<number, Block>();
  const tokens = { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };
  let stop_reason: string | null = null;
  let count = 0;
  for await (const event of events) {
    if (++count > MAX_EVENTS) throw new ModelError('fatal', `the response has over ${MAX_EVENTS} events`);
    if (event.type === 'message_start' || event.type === 'message_delta') {
      const usage = event.type === 'message_start' ? event.message.usage : event.usage;
      for (const name of Object.keys(tokens) as (keyof typeof tokens)[]) tokens[name] = usage?.[name] || tokens[name];
      if (event.type === 'message_delta') stop_reason = event.delta.stop_reason ?? stop_reason;
    } else if (event.type === 'content_block_start') {
      blocks.set(event.index, event.content_block);
    } else if (event.type === 'content_block_delta') {
      const [block, { delta }] = [blocks.get(event.index), event];
      if (!block) throw endedEarly();
      if (delta.type === 'input_json_delta') block.json = (block.json ?? '') + delta.partial_json;
      else if (block.type === 'thinking' && delta.type === 'thinking_delta') block.thinking += delta.thinking;
      else if (block.type === 'thinking' && delta.type === 'signature_delta') block.signature = delta.signature;
      else if (block.type === 'text' && delta.type === 'text_delta') {
        block.text += delta.text;
        onText?.(delta.text);
      }
    }
  }
  if (!stop_reason) throw endedEarly();
  const { cache_read_input_tokens: read, cache_creation_input_tokens: written } = tokens;
  const usage = {
    input_tokens: tokens.input_tokens + read + written,
    output_tokens: tokens.output_tokens,
    ...(read > 0 && { cache_read_tokens: read }),
    ...(written > 0 && { cache_write_tokens: written }),
  };
  return { blocks: [...blocks.values()], stop_reason, usage };
}
