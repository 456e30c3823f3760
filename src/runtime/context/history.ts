import { deliver } from '../../actors/deliver.ts';
import type { Message, ToolCall, ToolMessage, ToolResult } from '../../protocols/index.ts';
import { clip } from '../../text/clip.ts';
import { messageTokens } from './tokens.ts';

/** Longer results are cut, so that one Tool cannot fill the window. */
const MAX_RESULT_CHARS = 60_000;

export type HistoryChange = { type: 'append'; message: Message } | { type: 'replace'; messages: readonly Message[] };

export const INTERRUPTED: ToolResult = {
  success: false,
  kind: 'interrupted',
  reason: 'This call was interrupted and may have partly happened. Its outcome is unknown, and it was not run again.',
};

export function resultMessage({ id, name }: ToolCall, result: ToolResult): ToolMessage {
  let content = JSON.stringify(result);
  if (content.length > MAX_RESULT_CHARS) {
    const { success, evaluator_verdict } = result;
    const truncated = `Only the first ${MAX_RESULT_CHARS} of ${content.length} characters are shown.`;
    content = JSON.stringify({ success, evaluator_verdict, truncated, start: clip(content, MAX_RESULT_CHARS) });
  }
  return { role: 'tool', tool_call_id: id, name, content, is_error: result.success === false };
}

/** The Accumulated context: text only, kept across a session's Tasks. */
export class History {
  /** A running estimate of the size of the messages. */
  tokens = 0;
  /** Counts the replacements. */
  revision = 0;
  #messages: Message[] = [];
  readonly #listeners = new Set<(change: HistoryChange) => void>();

  get messages(): readonly Message[] {
    return this.#messages;
  }

  append(message: Message): void {
    this.#messages.push(message);
    this.tokens += messageTokens(message);
    this.#announce({ type: 'append', message });
  }

  /** Puts other messages in place of these. A call with no result is recorded as interrupted, never run again. */
  replace(messages: readonly Message[]): void {
    this.#messages = [];
    let open: ToolCall[] = [];
    const closeOpen = (): void => void this.#messages.push(...open.map((call) => resultMessage(call, INTERRUPTED)));
    for (const message of messages) {
      if (message.role === 'tool') {
        const index = open.findIndex(({ id }) => id === message.tool_call_id);
        if (index < 0) continue;
        open.splice(index, 1);
      } else {
        closeOpen();
        open = message.role === 'assistant' ? [...(message.tool_calls ?? [])] : [];
      }
      this.#messages.push(message);
    }
    closeOpen();
    this.tokens = this.#messages.reduce((sum, message) => sum + messageTokens(message), 0);
    this.revision++;
    this.#announce({ type: 'replace', messages: [...this.#messages] });
  }

  /** Changes arrive in order, and before the Tool of a response starts. Returns the function that unsubscribes. */
  onChange(listener: (change: HistoryChange) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  #announce(change: HistoryChange): void {
    // Later, because a change is made inside a chart's transition, where user code must not run.
    for (const listener of this.#listeners) queueMicrotask(() => deliver(listener, change));
  }
}
