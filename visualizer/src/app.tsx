import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { remember, remembered } from './address.ts';
import type { Connection } from './connection.ts';
import { Composer } from './console/composer.tsx';
import { FailureList } from './console/failure-list.tsx';
import { SignIn } from './console/sign-in.tsx';
import { StudyPage } from './console/study-page.tsx';
import { TaskList } from './console/task-list.tsx';
import { TaskPage } from './console/task-page.tsx';
import { Guarded } from './guarded.tsx';
import { Notices, Receipt } from './notices.tsx';
import { RunView } from './run-view.tsx';
import { TopBar } from './top-bar.tsx';

const TABS = { task: 'Task', charts: 'Charts', list: 'All Tasks', failures: 'Failures' };
type Tab = keyof typeof TABS;

/** A fast run sends many messages in one frame. */
function useRedraws(connection: Connection): void {
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    let asked = false;
    connection.onChange = () => {
      if (asked) return;
      asked = true;
      requestAnimationFrame(() => {
        asked = false;
        redraw({});
      });
    };
  }, [connection]);
}

/** A recording is there to be studied, if the screen has room for that. */
function usualTab({ sessions, tasks, pinned }: Connection): Tab {
  if (sessions.some(({ live }) => live)) return 'task';
  return tasks.length > 1 && !pinned ? 'list' : innerWidth < 700 ? 'task' : 'charts';
}

function Shown({ connection, tab }: { connection: Connection; tab: Tab }): JSX.Element {
  const { run, shown, link } = connection;
  if (run?.complete)
    return (
      <Guarded key={shown?.key}>
        {tab === 'charts' || run.isCounterexample ? (
          <RunView connection={connection} run={run} />
        ) : (
          <TaskPage connection={connection} run={run} />
        )}
      </Guarded>
    );
  const waiting = link.state === 'open' && !shown ? 'No session yet. It appears with its first message.' : 'Loading…';
  return (
    <main class="empty">{link.state === 'lost' ? 'This cannot be loaded while the link is closed.' : waiting}</main>
  );
}

export function App({ connection }: { connection: Connection }): JSX.Element {
  useRedraws(connection);
  const [chosen, setChosen] = useState(Object.keys(TABS).find((name) => name === remembered('tab')) as Tab | undefined);
  const choose = (tab: Tab): void => (setChosen(tab), remember('tab', tab));
  const tab = chosen ?? usualTab(connection);
  if (!chosen && connection.shown) setChosen(tab);
  if (connection.link.state === 'refused' && !connection.run) return <SignIn />;
  const study = connection.consoleAccess?.study;
  if (study)
    return (
      <div class={connection.open ? 'page' : 'page stale'}>
        <TopBar connection={connection} />
        {!connection.open && <Notices connection={connection} onTask={() => {}} />}
        <StudyPage connection={connection} study={study} />
        <Receipt connection={connection} />
      </div>
    );
  const show = (key: string | undefined): void => {
    connection.pin(key);
    choose(connection.session || innerWidth < 700 ? 'task' : 'charts');
  };
  return (
    <div class={connection.open ? 'page' : 'page stale'}>
      <TopBar connection={connection}>
        {Object.entries(TABS).map(([name, label]) => (
          <button key={name} aria-current={name === tab} onClick={() => choose(name as Tab)}>
            {label}
          </button>
        ))}
      </TopBar>
      <Notices connection={connection} onTask={() => choose('task')} />
      {tab === 'failures' ? (
        <FailureList connection={connection} onPick={show} />
      ) : tab === 'list' ? (
        <TaskList connection={connection} onPick={show} />
      ) : (
        <Shown connection={connection} tab={tab} />
      )}
      <Receipt connection={connection} />
      {connection.speaks && <Composer connection={connection} hidden={tab !== 'task'} />}
    </div>
  );
}
