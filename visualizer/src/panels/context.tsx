import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { StoredMessage } from '../../../src/store/run-log/format.ts';
import type { Connection } from '../connection.ts';
import { type Request, requestAt } from '../run/context-at.ts';
import { amount } from '../run/words.ts';
import type { PanelProps } from './details.tsx';
import { Pictures, viewsOf } from './pictures.tsx';

const FIRST_SHOWN = 6;
const MORE = 50;

function download({ turn, ...request }: Request): void {
  const href = URL.createObjectURL(new Blob([JSON.stringify(request, null, 2)], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: `context-turn-${turn}.json` }).click();
  URL.revokeObjectURL(href);
}

function MessageView({ message, connection }: { message: StoredMessage; connection: Connection }): JSX.Element {
  const { role, content, images, name, tool_calls } = message;
  return (
    <li class={role}>
      <b>
        {role} {typeof name === 'string' && name}
      </b>
      {content && <pre>{content}</pre>}
      {Array.isArray(tool_calls) && <pre>{JSON.stringify(tool_calls)}</pre>}
      <Pictures connection={connection} views={viewsOf(connection, images)} />
    </li>
  );
}

export function ContextPanel({ connection, run, at }: PanelProps): JSX.Element {
  const request = useMemo(() => requestAt(run, at), [run.latest('model_context', at)]);
  const [shown, setShown] = useState(FIRST_SHOWN);
  if (!request) return <p class="empty">The model has not been called yet.</p>;
  const { turn, system = '', tools = [], messages } = request;
  const accumulated = messages.filter(({ refreshed }) => !refreshed);
  const list = (items: StoredMessage[]): JSX.Element => (
    <ol>
      {items.map((message, index) => (
        <MessageView key={index} message={message} connection={connection} />
      ))}
    </ol>
  );
  return (
    <>
      <h3>
        Sent in Turn {turn} <button onClick={() => download(request)}>Save as JSON</button>
      </h3>
      <details>
        <summary>System prompt, {amount(system.length)} characters</summary>
        <pre>{system}</pre>
      </details>
      <details>
        <summary>Tool Definitions, {tools.length}</summary>
        <pre>{JSON.stringify(tools, null, 2)}</pre>
      </details>
      <h3>
        Accumulated <small>{amount(accumulated.length)} in all</small>
        {accumulated.length > shown && <button onClick={() => setShown(shown + MORE)}>Show earlier</button>}
      </h3>
      {list(accumulated.slice(-shown))}
      {accumulated.length < messages.length && <h3>Refreshed</h3>}
      {list(messages.filter(({ refreshed }) => refreshed))}
    </>
  );
}
