import { randomUUID } from 'node:crypto';
import { sleep, within } from '../../actors/timing.ts';
import { defineTool } from '../../actors/tools/define-tool.ts';
import type { RosToolConfig } from '../../config/ros-config.ts';
import type { Arguments, Config, Tool, ToolResult } from '../../protocols/index.ts';
import { AbandonedCallError, messageOf } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { haltDeadlineMs } from '../halt-deadline.ts';
import { NO_SUCH_SERVER } from './driver.ts';
import type { Ending, Link, Request } from './link.ts';
import { readAnswer } from './results.ts';
import { fillTemplate } from './template.ts';

const SUCCEEDED = 4;
const CANCELED = 5;
const RECANCEL_MS = 100;
const FEEDBACK_EVERY_MS = 250;
const FEEDBACK_CHARS = 300;
/** What rosbridge says of a goal that it could not build or deliver, and what an action server says of a goal it refuses. */
const NEVER_STARTED =
  /reject|no action server available|does not have a field|requires a .* for field|unable to import/i;

/** An action or a service as a Tool. Each call has a `run_id`, so that it can be judged. */
export function rosTool(link: Link, name: string, entry: RosToolConfig, config: Config, halt: () => unknown): Tool {
  const { action, service, type, effect, description, arguments: properties } = entry;
  const target = action ? `action ${action}` : `service ${service}`;
  const timeoutSec = entry.timeout_sec ?? config.safety.tool_timeout_sec;
  const required = Object.keys(properties).filter((key) => properties[key]!.default === undefined);
  /** Resolves when the motion that was given up on is known to have ended. */
  let wound: (() => unknown) | undefined;

  /** rosbridge drops a cancel that comes before the goal is accepted, so it is sent until the goal ends. */
  const windUp = async (request: Request): Promise<void> => {
    const ending = await within(haltDeadlineMs(config), null, async (signal) => {
      for (;;) {
        request.cancel();
        const ended = await Promise.race([request.ended, sleep(RECANCEL_MS, signal)]);
        if (ended || signal.aborted) return ended;
      }
    }).catch(() => undefined);
    if (!ending) {
      request.abandon();
      throw new Error(`${target} ${action ? 'did not end after its cancel' : 'has not answered'}`);
    }
    const doubt = doubtAbout(ending, entry);
    if (doubt) throw new Error(`${target} may still be running: ${doubt}`);
  };

  return defineTool<Arguments>({
    name,
    description,
    effect,
    input: { type: 'object', properties, required, additionalProperties: false },
    timeoutMs: timeoutSec * 1000,
    halt: () => wound?.(),
    async run(input, { signal, progress }) {
      if (link.down) return notStarted(entry, 'ros_unavailable', `Nothing was sent: ${link.down}.`);
      let message: Arguments;
      try {
        message = fillTemplate(entry, input);
      } catch (error) {
        return notStarted(entry, 'invalid_tool_arguments', `Nothing was sent: ${messageOf(error)}.`);
      }
      let toldAt = -Infinity;
      const onFeedback = (values: unknown): void => {
        if (performance.now() - toldAt < FEEDBACK_EVERY_MS) return;
        toldAt = performance.now();
        progress(messageOf(values).slice(0, FEEDBACK_CHARS));
      };
      signal.throwIfAborted();
      // Our own deadline comes first. The bridge's, five seconds unless told, would give up on a service that runs on.
      const request = action
        ? link.sendGoal(action, type!, message, onFeedback)
        : link.callService(service!, type, message, timeoutSec + config.safety.halt_timeout_sec);
      const ending = await within(2 ** 31 - 1, signal, () => request.ended).catch(() => undefined);
      const doubt = ending ? doubtAbout(ending, entry) : 'it was interrupted';
      if (ending && !doubt) return resultOf(ending, target, entry);
      const winding = windUp(request);
      winding.catch(() => {});
      // Once its connection is closed, the robot's halt speaks for a goal. Nothing ever does for a service.
      wound = () => ((wound = action ? halt : wound), winding);
      throw new AbandonedCallError(`${target} did not finish: ${doubt}`);
    },
  });
}

/** Why work may be going on although the request has ended. A halt can end any goal, but no service. */
function doubtAbout(ending: Ending, { service }: RosToolConfig): string | undefined {
  if ('lost' in ending) return ending.lost;
  return service && 'error' in ending && /time.?out|timed out/i.test(ending.error) ? ending.error : undefined;
}

async function resultOf(ending: Ending, target: string, entry: RosToolConfig): Promise<ToolResult> {
  if (!('values' in ending)) {
    const error = 'error' in ending ? ending.error : ending.lost;
    const reason = `${target} failed: ${error}`;
    // Throwing halts the robot, which is right unless the bridge says that nothing began.
    if (entry.effect === 'motion' && !NEVER_STARTED.test(error) && !NO_SUCH_SERVER.test(error)) throw new Error(reason);
    return notStarted(entry, 'ros_error', reason);
  }
  const { values, status = SUCCEEDED } = ending;
  const outcome = { run_id: `ros-${randomUUID().slice(0, 8)}`, result: values };
  const failed = (how: string, said?: string): ToolResult => ({
    success: false,
    kind: 'ros_failed',
    reason: `${target} ${how}${said ? `: ${said}` : '.'}`,
    ...outcome,
  });
  const reading = await readAnswer(entry, values);
  const why = reading.status === 'failure' ? reading.why : undefined;
  if (status === SUCCEEDED) {
    if (why !== undefined) return failed('reported a failure', why);
    return { success: true, ...outcome, ...(reading.status === 'unconfirmed' && { unconfirmed: true }) };
  }
  const { message, error_msg } = isMapping(values) ? values : ({} as Arguments);
  const said = [error_msg, message, why].find((words): words is string => typeof words === 'string' && words !== '');
  return failed(status === CANCELED ? 'was cancelled' : 'was aborted', said);
}

const notStarted = ({ effect }: RosToolConfig, kind: string, reason: string): ToolResult => ({
  success: false,
  kind,
  reason,
  ...(effect === 'motion' && { moved: false }),
});
