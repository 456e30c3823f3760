import type { JSX } from 'preact';
import type { Button, LiveStatus } from '../../src/channels/inspector/wire.ts';
import icon from '../icon.svg';
import type { Connection } from './connection.ts';

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = dark ? 'light' : 'dark';
}

const PROOFS = { sensors: 'by its sensors', driver: "on its driver's word", none: 'nothing confirms a stop' };

function statusOf({ robot, proof = 'none', busy, pausing, paused }: LiveStatus): [tone: string, words: string] {
  if (robot === 'faulted') return ['failure', 'Latched: run thea recover'];
  if (robot === 'held') return ['failure', proof === 'none' ? 'Held' : 'Stopped and held'];
  if (robot === 'halting') return ['failure', 'Halting'];
  if (paused && robot !== 'moving') return ['process', 'Paused'];
  if (pausing) return ['process', robot === 'moving' ? 'Moving, then pausing' : 'Will pause'];
  if (robot === 'moving') return ['running', 'Moving'];
  return busy ? ['running', 'Running'] : ['returned', 'Idle'];
}

function Controls({ connection, live }: { connection: Connection; live: LiveStatus }): JSX.Element {
  const [tone, words] = statusOf(live);
  // `aria-disabled`, because a button that is disabled under the keyboard's focus loses it.
  const button = (command: Button, name: string, title: string, enabled = true): JSX.Element => (
    <button
      class={command}
      title={title}
      aria-disabled={!enabled}
      onClick={() => enabled && connection.command(command)}
    >
      {name}
    </button>
  );
  return (
    <>
      <span class={`tag status ${tone}`} role="status">
        {words}
      </span>
      {live.robot === 'held' && <span class="proof">{PROOFS[live.proof ?? 'none']}</span>}
      {live.robot === 'held' && button('resume', 'Resume', 'End the hold. Make sure that nobody is reaching in.')}
      <div class="group">
        {live.pausing
          ? button('continue', 'Continue', 'Look again, run the hooks again, and go on')
          : button('pause', 'Pause', 'Wait before the next motion')}
        {button('step', 'Step', 'Finish one Turn, then wait', live.busy)}
        {button('cancel', 'Cancel', 'End this Task', live.busy)}
      </div>
      {button('stop', 'Stop', 'Halt the robot now, cancel every Task on it, and hold it')}
    </>
  );
}

export function TopBar({ connection }: { connection: Connection }): JSX.Element {
  const { sessions, session, run, watched, state } = connection;
  const live = state === 'open' ? session?.live : undefined;
  return (
    <header class="top">
      <img src={icon} alt="" width={24} height={24} />
      <b class="brand">Thea</b>
      {sessions.length > 1 && (
        <select
          aria-label="Session"
          value={session?.id}
          onChange={(event) => connection.watch(Number(event.currentTarget.value))}
        >
          {sessions.map(({ id, label, live }) => (
            <option key={id} value={id}>
              {label}
              {live ? live.busy && ' (running)' : ' (closed)'}
            </option>
          ))}
        </select>
      )}
      {session && session.runs.length > 1 && (
        <select
          aria-label="Task"
          value={watched?.run ?? ''}
          onChange={({ currentTarget: { value } }) => connection.watch(session.id, value ? Number(value) : undefined)}
        >
          <option value="">Latest Task</option>
          {session.runs.map(({ id, title }) => (
            <option key={id} value={id}>
              {id}. {title}
            </option>
          ))}
        </select>
      )}
      <h1 title={run?.header?.title}>{run?.header?.title}</h1>
      {live ? (
        <Controls connection={connection} live={live} />
      ) : (
        run && <span class="tag status returned">{run.isCounterexample ? 'Counterexample' : 'Recording'}</span>
      )}
      <button class="theme" aria-label="Switch between light and dark" title="Light or dark" onClick={switchTheme} />
    </header>
  );
}
