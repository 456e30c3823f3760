import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { parseSlash } from '../../../src/channels/slash.ts';
import { Action } from '../action.tsx';
import type { Connection } from '../connection.ts';

/** What has been typed stays until Thea has taken it. */
export function Composer({ connection, hidden }: { connection: Connection; hidden: boolean }): JSX.Element {
  const [text, setText] = useState('');
  const [sending, setSending] = useState(false);
  const { consoleAccess, shown, session, open } = connection;
  const ready = open && !sending && text.trim() !== '';
  // A routine needs no model.
  const runsRoutine = parseSlash(text.trim())?.command === 'routine' && consoleAccess?.role !== 'watch';
  const starts = consoleAccess ? runsRoutine || !consoleAccess.cannotStart : !session?.live?.busy;
  const joins = Boolean(shown?.running) && (!consoleAccess || consoleAccess.user === shown!.user);
  // These two never wait for an earlier message, and never reach the model.
  const urgent = (['stop', 'cancel'] as const).find((name) => name === parseSlash(text.trim())?.command);
  const send = async (type: 'instruction' | 'replan'): Promise<void> => {
    if (urgent) {
      setText('');
      return void connection.command({ type: urgent });
    }
    setSending(true);
    await connection.command({ type, text }, type === 'replan' ? shown!.task_id : undefined, () => {
      setText((now) => (now === text ? '' : now));
      connection.pin(undefined);
    });
    setSending(false);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (urgent || (ready && (joins || starts))) void send(joins ? 'replan' : 'instruction');
  };
  return (
    <footer class="composer" hidden={hidden}>
      {consoleAccess?.waiting.map(({ id, title, place }) => (
        <p key={id} class="waiting">
          <span>
            Waiting{place ? `, number ${place}` : ''}: {title}
          </span>
          <Action enabled={open} onPress={() => connection.command({ type: 'cancel' }, id)}>
            Withdraw
          </Action>
        </p>
      ))}
      {consoleAccess?.dropped && (
        <p class="waiting failure">
          Not run: {consoleAccess.dropped.title}. {consoleAccess.dropped.why}
        </p>
      )}
      {consoleAccess?.cannotStart && <p class="waiting quiet">{consoleAccess.cannotStart}</p>}
      <div class="entry">
        <textarea
          aria-label="Instruction"
          placeholder={joins ? 'Add to it, or start the next' : 'What should the robot do?'}
          rows={1}
          maxLength={100_000}
          enterkeyhint="send"
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <Action
          title="The model reads it, and decides again"
          enabled={Boolean(urgent) || (ready && joins)}
          onPress={() => send('replan')}
        >
          Add
        </Action>
        <Action
          class="primary"
          title="A new Task"
          enabled={Boolean(urgent) || (ready && starts)}
          onPress={() => send('instruction')}
        >
          Start
        </Action>
      </div>
    </footer>
  );
}
