/** Turns what an MCP Tool answers into our envelope. */
import { type Asked, failureIn, isPlainYes } from '../../protocols/failure-shapes.ts';
import type { Observation, ToolResult, Visual } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { statusBy, unmet } from '../success-condition.ts';

type Mapping = Record<string, unknown>;

const STRING_OR_NON_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity/g;

/** Python writes NaN and Infinity. A failure that holds one must not pass for plain text. */
export function parsePythonJson(text: string): unknown {
  if (!/^\s*[{[]/.test(text)) return undefined;
  try {
    const finite = /NaN|Infinity/.test(text)
      ? text.replaceAll(STRING_OR_NON_FINITE, (token) => (token.startsWith('"') ? token : 'null'))
      : text;
    return JSON.parse(finite);
  } catch {
    return undefined;
  }
}

/** An answer that is marked as a failure is one. Any other is read by what was `asked`. */
export function readResult(answer: Mapping, server: string, asked: Asked): ToolResult {
  const { values, texts, pictures } = partsOf(answer);
  if (answer.isError || values.success === false) {
    const { text, ...rest } = values;
    const said = [rest.reason, rest.message, rest.error, text].find((words) => typeof words === 'string' && words);
    const kind = answer.isError ? { kind: 'mcp_tool_error' } : {};
    const reason = (said as string | undefined) ?? `MCP server "${server}" reported a failure, and gave no reason.`;
    return { ...kind, ...rest, ...pictures, success: false, reason };
  }
  const trusted = 'success' in values && (values.success !== true || asked === 'question');
  const said =
    asked === 'question' ? [values, values.text] : [values, ...texts.map((text) => parsePythonJson(text) ?? text)];
  const failure = !trusted && said.map((each) => failureIn(each, asked)).find(Boolean);
  if (failure) return { ...values, ...pictures, success: false, kind: 'mcp_tool_error', reason: failure };
  const silent = !pictures.visual_outputs && !Object.keys(values).length;
  const unconfirmed = asked !== 'question' && !isPlainYes(values, asked);
  return { success: true, ...values, ...pictures, ...(silent && { text: '' }), ...(unconfirmed && { unconfirmed }) };
}

/** The user's condition takes the place of the usual shapes. An answer that is marked as a failure still is one. */
export async function readByCondition(answer: Mapping, server: string, condition: string): Promise<ToolResult> {
  const { values, pictures } = partsOf(answer);
  if (answer.isError || values.success === false) return readResult(answer, server, 'question');
  const returned = returnedIn(values);
  const status = await statusBy(condition, returned);
  if (status === 'failure')
    return { ...values, ...pictures, success: false, kind: 'mcp_tool_error', reason: unmet(condition, returned) };
  return { ...values, ...pictures, success: true, ...(status === 'unconfirmed' && { unconfirmed: true }) };
}

/** What the server's function returned, without the wrapping that MCP needs for all that is not an object. */
export function returnedIn(values: Mapping): unknown {
  const [key, ...others] = Object.keys(values).filter((each) => each !== 'run_id');
  if (key === undefined) return null;
  if (others.length || (key !== 'text' && key !== 'result')) return values;
  try {
    return key === 'text' ? JSON.parse(values.text as string) : values.result;
  } catch {
    return values.text;
  }
}

function partsOf(answer: Mapping): { values: Mapping; texts: string[]; pictures: { visual_outputs?: Visual[] } } {
  const blocks = Array.isArray(answer.content) ? answer.content.filter(isMapping) : [];
  const texts = blocks.flatMap((block) => textOf(block) ?? []);
  const { visual_outputs, ...values } = valuesOf(answer.structuredContent, texts);
  const listed: unknown[] = Array.isArray(visual_outputs) ? visual_outputs : [visual_outputs];
  const visuals = [...listed, ...blocks].flatMap((item) => pictureOf(item) ?? []);
  const named = visuals.map((visual, index) => ({ ...visual, name: visual.name || `view_${index + 1}` }));
  const links = listed.filter((item) => item != null && !pictureOf(item)).length;
  if (links) values.visual_outputs_left_out = `${links} held no picture as base64`;
  return { values, texts, pictures: named.length ? { visual_outputs: named } : {} };
}

/** Only a plain true or false is a score. `success: false` beside an `error` says that it could not score. */
export function readScore(answer: Mapping, server: string): ToolResult {
  const texts = Array.isArray(answer.content)
    ? answer.content.filter(isMapping).flatMap((block) => textOf(block) ?? [])
    : [];
  const { success, result, text, ...rest } = valuesOf(answer.structuredContent, texts);
  if (answer.isError) return readResult(answer, server, 'question');
  const word = JSON.stringify(success ?? result ?? text ?? null).toLowerCase();
  const reason =
    failureIn(rest, 'question') ??
    (/^"?(true|false)"?$/.test(word) ? undefined : 'it gave no `success` of true or false');
  return reason ? { success: false, reason } : { success: true, scored: word.includes('true') };
}

function valuesOf(structured: unknown, texts: string[]): Mapping {
  if (isMapping(structured) && Object.keys(structured).length) {
    const { result, ...others } = structured;
    const inner = typeof result === 'string' ? parsePythonJson(result) : result;
    return isMapping(inner) && !Object.keys(others).length ? inner : structured;
  }
  const [first, ...more] = texts;
  if (first === undefined) return {};
  const parsed = parsePythonJson(first);
  if (!isMapping(parsed)) return { text: texts.join('\n') };
  return more.length ? { ...parsed, more_text: more.join('\n') } : parsed;
}

function textOf(block: Mapping): string | undefined {
  if (pictureOf(block)) return undefined;
  const inner = isMapping(block.resource) ? block.resource : block;
  if (typeof inner.text === 'string') return inner.text;
  const about = [block.type, inner.name, inner.uri, inner.mimeType].filter((word) => typeof word === 'string');
  return `[${about.join(' ')}]`;
}

/** Our own pictures, MCP's, and the Anthropic and OpenAI blocks that the original's servers put in `visual_outputs`. */
function pictureOf(item: unknown): Visual | undefined {
  if (!isMapping(item)) return undefined;
  const inner = [item.source, item.image_url, item.resource].find(isMapping) ?? item;
  const url = [inner.url, inner.image_url, inner.data].find((text) => typeof text === 'string');
  const inline = /^data:(image\/[\w+.-]+);base64,/.exec(url ?? '');
  const data = inline ? url!.slice(inline[0].length) : (inner.data ?? inner.blob);
  const mime_type = inline?.[1] ?? inner.mime_type ?? inner.mimeType ?? inner.media_type;
  if (typeof data !== 'string' || !data) return undefined;
  const name = typeof item.name === 'string' ? item.name : '';
  const picture = { name, data, ...(typeof item.frame === 'string' && { frame: item.frame }) };
  if (typeof mime_type === 'string') return mime_type.startsWith('image/') ? { ...picture, mime_type } : undefined;
  if (item.type !== undefined && item.type !== 'image') return undefined;
  return { ...picture, mime_type: data.startsWith('/9j/') ? 'image/jpeg' : 'image/png' };
}

/** A sensor's answer. Values other than a summary are shown as JSON, but `facts` stay the evaluator's alone. */
export function observationOf(result: ToolResult): Observation {
  const { success: _, summary, text, visual_outputs, facts, missing, captured_at, provenance, ...rest } = result;
  delete rest.run_id;
  // By the kit's own name, since a server's `tip` may be anything, and is then shown as it came.
  const tip = rest['thea/tip'] ? { tip: rest['thea/tip'] } : {};
  delete rest['thea/tip'];
  const { result: plain, more_text, ...values } = rest;
  const words = [summary, text, plain, more_text, Object.keys(values).length ? values : undefined]
    .filter((part) => part != null && part !== '')
    .map((part) => (typeof part === 'string' ? part : JSON.stringify(part)));
  const seen = { summary: words.join('\n'), visuals: visual_outputs, facts, missing, captured_at, provenance };
  return { ...seen, ...tip } as Observation;
}
