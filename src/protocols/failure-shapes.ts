/** How robots' SDKs and servers say yes, and say that something failed without throwing. All else is unconfirmed. */
import { isMapping } from '../text/json.ts';

const FLAGS = /^(success(ful)?|succeeded|is_?success|ok|is_?ok|accepted)$/i;
const ALARMS = /^(is_?error|has_?error|failed)$/i;
const ERRORS = /^(err|errors?|error_?(msg|message)|exception|traceback)$/i;
const STATUSES = /^(status|state|result|outcome|code)$/i;
const WRAPPERS = /^(result|data|response)$/i;
const NO = /^(false|no|0)$/i;
const NO_ERROR = /^(|-?[\d.]+(e-?\d+)?|none|null|nil|false|ok|no errors?|success|n\/a|-)\.?$/i;
const FAILED = /^(?!no[_ -])([a-z]+[_ -])?(error|err|fail(ed|ure)?)$/i;
const REFUSED =
  /^(fault(ed)?|rejected|refused|denied|timed?[_ -]?out|unavailable|disconnected|offline|unsuccessful|nok|not[_ -](connected|ready|found|stopped|halted|initiali[sz]ed|supported|implemented|ok|allowed|available|reached))\.?$/i;
/** For a halt, these are what was asked for. */
const CUT_SHORT = /^(aborted|cancell?ed|interrupted|preempted|blocked)$/i;
/** Only the start of a text counts: "stopped with no error" and "position error 0.002" are not failures. */
const BAD_TEXT =
  /^[\s[(*#]*(❌|✗|✖|⛔|错误|失败|(error(?!\s*[:=]?\s*(-?[\d.]+\s*\S{0,4}|none)\.?$)|err:|fatal|fail(ed|ure)?|exception|traceback|[a-z.]+(error|exception):|unable to|could ?n[o']t|can ?n?[o']t|not connected|timed? ?out|(\w+ ){1,3}(failed|timed out|refused))(?![a-z_]))/i;
/** Python's `str(dict)`, which is not JSON. */
const BAD_REPR = /^\s*\{.*'(success|ok)': False|^\s*\{.*'status': '(error|failed|failure)'|^\s*\{.*'error': ['"][^'"]/s;
/** A halt's own vocabulary. Of a motion, `stopped: false` would say that all went well. */
const HALTED = /^(is_?)?(stopped|halted|still)$/i;
const MOVING = /^(is_?|still_?)?moving$/i;
const NOT_STOPPED = /^moving$|still moving|did ?n[o']t (stop|halt)/i;
const MAX_CHARS = 2000;

export type Asked = 'question' | 'command' | 'halt';

const isNo = (value: unknown): boolean =>
  value === false || value === 0 || (typeof value === 'string' && NO.test(value.trim()));

function isError(value: unknown): boolean {
  if (typeof value === 'string') return !NO_ERROR.test(value.trim());
  if (Array.isArray(value)) return value.some(isError);
  // `{ x: 0.002, y: 0 }` is how far off a motion ended, but `{ code: 3 }` is an error.
  if (isMapping(value)) return value instanceof Error || Boolean(value.code) || Object.values(value).some(isError);
  return value === true;
}

const isBadText = (value: unknown): value is string =>
  typeof value === 'string' && [BAD_TEXT, BAD_REPR].some((shape) => shape.test(value.slice(0, MAX_CHARS)));

function isBadWord(text: string, to: Asked): boolean {
  const word = text.trim();
  if (FAILED.test(word)) return true;
  return to !== 'question' && (REFUSED.test(word) || (to === 'halt' ? NOT_STOPPED : CUT_SHORT).test(word));
}

function saysFailure(key: string, value: unknown, to: Asked): boolean {
  if (FLAGS.test(key)) return isNo(value);
  if (to === 'halt' && HALTED.test(key)) return value === false;
  if (ALARMS.test(key) || (to === 'halt' && MOVING.test(key))) return value === true;
  if (ERRORS.test(key)) return isError(value);
  if (key === 'status' && (value === false || (typeof value === 'number' && value >= 400 && value < 600))) return true;
  // Asked how it is, a robot may well answer that it is in a state of error.
  const bears = to === 'question' ? key === 'status' : STATUSES.test(key);
  return bears && typeof value === 'string' && (isBadWord(value, to) || isBadText(value));
}

/**
 * What an answer says went wrong, if it reads as a failure. `to` is what was asked: a plain `false` is a fair answer to
 * a `question`, but not to a `command`, and a `halt` has also failed if it says that the robot is moving.
 */
export function failureIn(answer: unknown, to: Asked, depth = 0): string | undefined {
  if (answer instanceof Error) return answer.message || answer.name;
  if (answer === false || (typeof answer === 'string' && /^\s*"?false"?\s*$/i.test(answer)))
    return to === 'question' ? undefined : 'it answered false';
  if (typeof answer === 'string') return isBadText(answer) || isBadWord(answer, to) ? answer.trim() : undefined;
  // Python's `return False, "why"`.
  if (Array.isArray(answer))
    return to !== 'question' && answer[0] === false ? `it answered ${JSON.stringify(answer)}` : undefined;
  if (!isMapping(answer) || depth > 2) return undefined;
  // A fetch Response keeps `ok` on its prototype.
  const entries = [...Object.entries(answer), ['ok', answer.ok] as const];
  const found = entries.find(([key, value]) => saysFailure(key, value, to));
  if (!found)
    return entries
      .map(([key, value]) => (WRAPPERS.test(key) ? failureIn(value, to, depth + 1) : undefined))
      .find(Boolean);
  const { reason, error, message, error_msg, detail } = answer;
  const said = [reason, isMapping(error) ? error.message : error, message, error_msg, detail];
  const words = said.find((each): each is string => typeof each === 'string' && !NO_ERROR.test(each.trim()));
  return words ?? `it answered ${found[0]}: ${JSON.stringify(found[1])}`;
}

const YES = /^"?(|ok(ay)?|true|yes|0|none|null|done|success(ful)?|succeeded|completed?|finished)"?[.!]?$/i;
const CODES = /^((error|err|ret|return|status|result)_?)?(code|no)$|^(ret|rc|retval)$/i;
/** They come with an answer, and say nothing of how it went. */
const ASIDES = ['run_id', 'visual_outputs', 'more_to_run'];

/** A code other than 0 may mean anything, so it leaves in doubt whatever else the answer says. */
export const hasOddCode = (answer: Record<string, unknown>): boolean =>
  Object.entries(answer).some(([key, value]) => {
    // ROS wraps a code in a message of its own.
    const code = isMapping(value) ? (value.val ?? value.value ?? value.code) : value;
    return CODES.test(key) && typeof code === 'number' && code !== 0;
  });

/** Whether an answer that is no failure says plainly that a command or a halt has worked. */
export function isPlainYes(answer: unknown, to: Exclude<Asked, 'question'>, depth = 0): boolean {
  if (answer == null || answer === true || answer === 0) return true;
  if (typeof answer === 'string')
    return YES.test(answer.trim()) || (to === 'halt' && HALTED.test(answer.trim().replace(/[.!]$/, '')));
  // Python's `return True, "why"`.
  if (Array.isArray(answer)) return answer[0] === true;
  if (!isMapping(answer) || depth > 2) return false;
  const entries = Object.entries(answer).filter(([key, value]) => !ASIDES.includes(key) && value !== undefined);
  // A fetch Response keeps `ok` on its prototype.
  if (!entries.length) return answer.ok === true || Object.getPrototypeOf(answer) === Object.prototype;
  if (hasOddCode(answer)) return false;
  return entries.some(([key, value]) => {
    if (FLAGS.test(key) || (to === 'halt' && HALTED.test(key))) return value === true || value === 'true';
    if (to === 'halt' && MOVING.test(key)) return value === false;
    if (CODES.test(key)) return value === 0;
    const alone = entries.length === 1 && (key === 'text' || WRAPPERS.test(key));
    return (alone || (STATUSES.test(key) && value != null && value !== '')) && isPlainYes(value, to, depth + 1);
  });
}
