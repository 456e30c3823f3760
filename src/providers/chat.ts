/** Chat Completions, as OpenAI and the many servers that imitate it speak it. */
import { APIError } from 'openai';
import type { ChatCompletionCreateParamsStreaming } from 'openai/resources/chat/completions';
import { type AssistantMessage, type Message, ModelError, type ModelRequest } from '../protocols/index.ts';
import { isMapping } from '../text/json.ts';
import { type Chunk, ChatReply } from './chat-reply.ts';
import type { Endpoint } from './endpoint.ts';
import { readError } from './error-body.ts';
import { dataUrl } from './images.ts';
import { openaiClient, readEvents } from './openai-client.ts';
import { type Adapter, openState, sealState } from './wire.ts';

/** Parameters that nobody configured, and that some servers refuse by name. */
const OPTIONAL = ['stream_options', 'parallel_tool_calls', 'max_completion_tokens'];
const UNKNOWN = /unknown|unrecognized|unsupported|not support|unexpected|not permitted|not allowed|extra/i;
/** The chat templates of Gemma and Mistral refuse these, and the Refreshed context always makes one. */
const ADJACENT = 'two user messages in a row';
const MUST_ALTERNATE = /must alternate|role 'user' after role 'tool'|successive user/i;

export function chatAdapter(endpoint: Endpoint, send: typeof fetch): Adapter {
  const client = openaiClient(endpoint, send);
  const refused = new Set<string>();
  return async (request, { signal, onText, maxTokens }) => {
    const body = chatBody(request, endpoint, maxTokens, refused);
    const response = await client.chat.completions
      .create(body, { signal })
      .asResponse()
      .catch((error: unknown) => {
        const named = refusedForms(error, body).filter((name) => !refused.has(name));
        if (!named.length) throw error;
        for (const name of named) refused.add(name);
        throw new ModelError('transient', `the server does not take ${named.join(' or ')}`, { retryAfterMs: 0 });
      });
    const reply = new ChatReply(onText);
    const { closed } = await readEvents<Chunk>(response, (chunk) => reply.add(chunk));
    const { state, ...result } = reply.finish({ closed });
    return { ...result, ...(state && { provider_state: sealState(endpoint, state) }) };
  };
}

/** What the server refused that the next attempt can do without. */
function refusedForms(error: unknown, body: object): string[] {
  if (!(error instanceof APIError)) return [];
  const { words } = readError(error.error ?? error.message);
  if (MUST_ALTERNATE.test(words)) return [ADJACENT];
  if (![400, 422].includes(error.status) || !UNKNOWN.test(words)) return [];
  return OPTIONAL.filter((name) => name in body && error.message.includes(name));
}

function alternate(messages: Message[]): Message[] {
  return messages.flatMap((message, index): Message[] => {
    const adjacent = message.role === 'user' && index > 0 && messages[index - 1]!.role !== 'assistant';
    return adjacent ? [{ role: 'assistant', content: 'Go on.' }, message] : [message];
  });
}

function chatBody(
  request: ModelRequest,
  endpoint: Endpoint,
  maxTokens: number,
  refused: Set<string>,
): ChatCompletionCreateParamsStreaming {
  const { provider, service, model, effort, tier, llm } = endpoint;
  const tools = request.tools.map(({ name, description, input_schema: parameters }) => ({
    type: 'function',
    function: { name, description, parameters },
  }));
  const cap =
    service.completionTokens && !refused.has('max_completion_tokens') ? 'max_completion_tokens' : 'max_tokens';
  const body = {
    model,
    messages: chatMessages(
      refused.has(ADJACENT) ? { ...request, messages: alternate(request.messages) } : request,
      endpoint,
    ),
    stream: true,
    stream_options: { include_usage: true },
    [cap]: maxTokens,
    ...(tools.length > 0 && { tools }),
    ...(tools.length > 0 && service.singleCallSwitch && { parallel_tool_calls: false }),
    ...(llm.temperature !== undefined && { temperature: llm.temperature }),
    ...(effort && (provider === 'openrouter' ? { reasoning: { effort } } : { reasoning_effort: effort })),
    ...(tier && { service_tier: tier }),
  };
  const sent: object = Object.fromEntries(Object.entries(body).filter(([name]) => !refused.has(name)));
  return sent as ChatCompletionCreateParamsStreaming;
}

function chatMessages({ purpose, system, messages }: ModelRequest, endpoint: Endpoint): object[] {
  const all = [
    ...(system ? [{ role: 'system', content: system }] : []),
    ...messages.map((message) => chatMessage(message, endpoint)),
  ];
  if (purpose !== 'decide' || endpoint.provider !== 'openrouter' || !endpoint.model.includes('anthropic/')) return all;

  // Claude caches only up to a marker, and only a list of parts can carry one.
  const last = messages.at(-1);
  const lastStored = all.length - (last?.role === 'user' && last.refreshed ? 2 : 1);
  return all.map((message, index) => {
    if (message.role === 'assistant' || typeof message.content !== 'string') return message;
    const marked = message.role === 'system' || index === lastStored;
    const part = { type: 'text', text: message.content, ...(marked && { cache_control: { type: 'ephemeral' } }) };
    return { ...message, content: [part] };
  });
}

type ChatMessage = { role: string; content: unknown } & Record<string, unknown>;

function chatMessage(message: Message, endpoint: Endpoint): ChatMessage {
  if (message.role === 'assistant') return assistantMessage(message, endpoint);
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.tool_call_id, content: message.content };
  const text = message.content.trim() ? message.content : '(no text)';
  const images = (message.images ?? []).map((image) => ({ type: 'image_url', image_url: { url: dataUrl(image) } }));
  return { role: 'user', content: images.length ? [{ type: 'text', text }, ...images] : text };
}

function assistantMessage(message: AssistantMessage, endpoint: Endpoint): ChatMessage {
  const { model, reasoning_content, reasoning, reasoning_details, extra_content } = openState(message, endpoint);
  // Signatures and encrypted reasoning mean nothing to another model.
  const signed = model === endpoint.model;
  const details: unknown[] = signed && Array.isArray(reasoning_details) ? reasoning_details : [];
  // Claude binds its thinking to the Refreshed context of that Turn, which is gone.
  const bound = details.some((detail) => isMapping(detail) && String(detail.format).startsWith('anthropic'));
  const calls = (message.tool_calls ?? []).map(({ id, name, input }, index) => {
    const extra: unknown = signed && Array.isArray(extra_content) ? extra_content[index] : undefined;
    return {
      id,
      type: 'function',
      function: { name, arguments: JSON.stringify(input) },
      extra_content: extra ?? undefined,
    };
  });
  return {
    role: 'assistant',
    content: message.content,
    ...(calls.length > 0 && { tool_calls: calls }),
    reasoning_content: reasoning_content ?? (endpoint.service.needsReasoning ? ' ' : undefined),
    ...(details.length ? !bound && { reasoning_details: details } : { reasoning }),
  };
}
