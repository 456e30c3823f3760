import type { ComponentChildren, JSX } from 'preact';
import icon from '../icon.svg';
import { Action } from './action.tsx';
import { switchTheme } from './address.ts';
import type { Connection } from './connection.ts';

function statusOf({ link, session, consoleAccess, run, shown, unseen }: Connection): [tone: string, words: string] {
  if (link.state !== 'open') return link.state === 'connecting' ? ['returned', 'Connecting'] : ['dead', 'No link'];
  if (!session?.live && consoleAccess?.study) return ['returned', 'Between episodes'];
  if (!session?.live)
    return ['returned', run?.isCounterexample ? 'Counterexample' : shown ? 'Recording' : 'No session'];
  const { robot, proof = 'none', busy, pausing, paused, elsewhere } = session.live;
  const asking = shown?.running && run?.view.asking;
  if (robot === 'faulted') return ['failure', 'Latched'];
  if (robot === 'held') return ['failure', proof === 'none' ? 'Held' : 'Stopped and held'];
  if (robot === 'halting') return ['failure', 'Halting'];
  if (robot === 'moving') return pausing ? ['process', 'Moving, then pausing'] : ['running', 'Moving'];
  if (consoleAccess?.study?.prompt) return ['process', 'Needs an answer'];
  if (asking) return ['process', asking.type === 'question' ? 'Needs an answer' : 'Needs approval'];
  if (paused) return ['process', 'Paused'];
  if (pausing && (busy || !consoleAccess)) return ['process', 'Will pause'];
  return busy || unseen || elsewhere || consoleAccess?.running.length ? ['running', 'Running'] : ['returned', 'Idle'];
}

/** Stop is last, so nothing that changes can move it. */
export function TopBar({
  connection,
  children,
}: {
  connection: Connection;
  children?: ComponentChildren;
}): JSX.Element {
  const { shown, consoleAccess, session, open } = connection;
  const [tone, words] = statusOf(connection);
  return (
    <header class="top">
      <img src={icon} alt="" width={24} height={24} />
      <b class="brand">Thea</b>
      <nav class="group views">{children}</nav>
      <h1 title={shown?.title}>{!consoleAccess?.study && shown?.title}</h1>
      <span class={`tag status ${tone}`} role="status">
        {words}
      </span>
      {consoleAccess && (
        <small class="who">
          {consoleAccess.user === consoleAccess.role
            ? consoleAccess.user
            : `${consoleAccess.user} (${consoleAccess.role})`}
        </small>
      )}
      <Controls connection={connection} />
      <button class="theme" aria-label="Switch between light and dark" title="Light or dark" onClick={switchTheme} />
      {(session ?? consoleAccess?.study) && (
        <button
          class={open ? 'stop' : 'stop cut-off'}
          title="Halt the robot now, cancel every Task on it, and hold it"
          onClick={() => void connection.command({ type: 'stop' })}
        >
          Stop
        </button>
      )}
    </header>
  );
}

/** Each keeps its place and its meaning. They act only on the Task that is shown. */
function Controls({ connection }: { connection: Connection }): JSX.Element | null {
  const { session, shown, consoleAccess, open, unseen } = connection;
  if (!session?.live || consoleAccess?.study) return null;
  const may = open && consoleAccess?.role !== 'watch';
  const running = may && Boolean(shown?.running);
  // With one user, a pause between Tasks is for the next.
  const paces = running || (may && !consoleAccess && !unseen);
  const { pausing } = session.live;
  const button = (
    type: 'pause' | 'continue' | 'step' | 'cancel',
    name: string,
    title: string,
    enabled: boolean,
  ): JSX.Element => (
    <Action
      title={title}
      enabled={enabled}
      onPress={() => connection.command({ type }, running ? shown!.task_id : undefined)}
    >
      {name}
    </Action>
  );
  return (
    <div class="group controls">
      {button('pause', 'Pause', 'Wait before the next motion', paces && !pausing)}
      {button('continue', 'Continue', 'Look again, run the hooks again, and go on', paces && pausing)}
      {button('step', 'Step', 'Finish one Turn, then wait', running)}
      {button('cancel', 'Cancel', 'End this Task', running)}
    </div>
  );
}
