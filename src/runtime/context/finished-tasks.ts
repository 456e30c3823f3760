/** The short form in which a request carries the Tasks before this one. The history itself stays whole. */
import { CUT_SHORT, readClaim } from '../../protocols/claim.ts';
import type { Message, ToolCall, ToolMessage } from '../../protocols/index.ts';
import { clip, oneLine } from '../../text/clip.ts';
import { isMapping, parseJson } from '../../text/json.ts';

const LATEST_CALLS = 6;
const CALL_CHARS = 160;
const OLD_REPORT_CHARS = 400;

/** The messages up to a report. */
interface Exchange {
  said: string[];
  calls: string[];
  /** What a user has answered. It is theirs, so it is never left out. */
  answers: string[];
  report: string;
  times: number;
}

/** What follows the last report stays whole: its Task was cut short, and what it did may matter now. */
export function shortened(messages: readonly Message[]): Message[] {
  const exchanges: Exchange[] = [];
  const repeatable = new Map<string, Exchange>();
  let start = 0;
  for (const [at, message] of messages.entries()) {
    if (message.role !== 'assistant' || message.tool_calls?.length) continue;
    const exchange = exchangeOf(messages.slice(start, at), message.content);
    start = at + 1;
    exchanges.push(exchange);
    if (exchange.said.length !== 1 || exchange.answers.length || readClaim(exchange.report).claim !== 'done') continue;
    const earlier = repeatable.get(exchange.said[0]!);
    if (earlier) [exchange.times, earlier.times] = [earlier.times + 1, 0];
    repeatable.set(exchange.said[0]!, exchange);
  }
  const kept = exchanges.filter(({ times }) => times > 0);
  const [latest, rest] = [kept.findLast(({ calls }) => calls.length > 0) ?? kept.at(-1), messages.slice(start)];
  const isCutShort = rest.some(({ role, content }) => role !== 'user' || !content.startsWith('[From the harness]'));
  const ended: Message[] = isCutShort ? [{ role: 'user', content: CUT_SHORT }] : [];
  return [...kept.flatMap((each) => messagesOf(each, each === latest || each === kept.at(-1))), ...rest, ...ended];
}

function exchangeOf(messages: Message[], report: string): Exchange {
  const exchange: Exchange = { said: [], calls: [], answers: [], report, times: 1 };
  let open: ToolCall[] = [];
  for (const message of messages)
    if (message.role === 'user') exchange.said.push(message.content);
    else if (message.role === 'assistant') open = message.tool_calls ?? [];
    else addResult(exchange, message, open.find(({ id }) => id === message.tool_call_id)?.input ?? {});
  return exchange;
}

function addResult({ calls, answers }: Exchange, { name, content }: ToolMessage, input: ToolCall['input']): void {
  const result = parseJson(content);
  if (!isMapping(result)) return;
  const steps = Array.isArray(result.steps) ? result.steps.filter(isMapping) : [];
  for (const { tool, answer } of [{ ...result, tool: name } as typeof result, ...steps])
    if (tool === 'query_user' && typeof answer === 'string')
      answers.push(`Asked ${JSON.stringify(input.question ?? 'a question')}, the user answered: ${answer}`);
  const how = result.success === false ? `failed: ${String(result.reason)}` : result.success ? 'success' : content;
  const given = steps.length ? `(${steps.map(({ tool }) => String(tool)).join(', ')})` : JSON.stringify(input);
  calls.push(`${oneLine(`${name} ${given}`, CALL_CHARS)}: ${oneLine(how, CALL_CHARS)}`);
}

function messagesOf({ said, calls, answers, report, times }: Exchange, isLatest: boolean): Message[] {
  const shown = isLatest ? calls.slice(-LATEST_CALLS) : [];
  const notes = [
    ...(times > 1 ? [`This was asked ${times} times, and this is the latest.`] : []),
    ...answers,
    ...(shown.length ? [`The last calls before your report:`, ...shown.map((call) => `- ${call}`)] : []),
  ];
  const words = [...said, ...(notes.length ? [`[From the harness] ${notes.join('\n')}`] : [])];
  return [
    ...words.map((content): Message => ({ role: 'user', content })),
    { role: 'assistant', content: isLatest ? report : clip(report, OLD_REPORT_CHARS) },
  ];
}
