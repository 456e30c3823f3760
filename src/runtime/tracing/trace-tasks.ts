import { redactor } from '../../config/secrets.ts';
import type { Session } from '../session.ts';
import { Content } from './content.ts';
import { Sender } from './sender.ts';
import { readTraceSettings, type TraceSettings } from './settings.ts';
import { TaskSpans } from './task-spans.ts';

/** A process's sessions share one thread, for as long as the variables that it has read stay the same. */
let shared: { variables: string; sender: Sender } | undefined;

function senderFor(settings: TraceSettings): Sender {
  const variables = JSON.stringify(Object.entries(process.env).filter(([name]) => name.startsWith('OTEL_')));
  if (shared?.variables !== variables) shared = { variables, sender: new Sender(settings) };
  return shared.sender;
}

/** Sends a trace of each Task of a session, and has the session wait briefly for the last one when it closes. */
export async function traceTasks(session: Session, endpoint: string): Promise<void> {
  const settings = readTraceSettings(endpoint);
  const sender = senderFor(settings);
  await sender.ready;
  const { config, outbox, parts } = session;
  let task: TaskSpans | undefined;
  let flushed: Promise<void> | undefined;
  outbox.onEvent((event) => {
    if (task?.taskId !== event.task_id)
      task = new TaskSpans(event, {
        model: session.opened?.decider.name,
        content: settings.content ? new Content(redactor(config, settings.secrets), settings.pictures) : undefined,
        send: (span) => sender.add(span),
      });
    task.onEvent(event);
    if (event.type !== 'done') return;
    task = undefined;
    flushed = sender.flush();
  });
  outbox.onDetail((detail) => (detail.task_id === task?.taskId ? task.onDetail(detail) : undefined));
  // Resources close in reverse order, so the robot's connections do not wait for this.
  parts.ownedResources = [{ close: () => flushed }, ...(parts.ownedResources ?? [])];
}
