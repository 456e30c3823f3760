import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Connection } from '../connection.ts';
import { Guarded } from '../guarded.tsx';
import type { Run } from '../run/run.ts';
import { ContextPanel } from './context.tsx';
import { EventsPanel } from './events.tsx';
import { EvidencePanel } from './evidence.tsx';
import { RoomView } from './pictures.tsx';
import { RulesPanel } from './rules.tsx';
import { ScenePanel } from './scene.tsx';

export interface PanelProps {
  connection: Connection;
  run: Run;
  at: number;
  /** The moment is the present of a live run. */
  now: boolean;
  onGo: (at: number) => void;
}

const PANELS = {
  Scene: ScenePanel,
  Events: EventsPanel,
  Evidence: EvidencePanel,
  Context: ContextPanel,
  Rules: RulesPanel,
};
type Tab = keyof typeof PANELS;

export function Details(props: PanelProps): JSX.Element {
  const { connection, run } = props;
  const tabs = run.isCounterexample ? (['Events'] as Tab[]) : (Object.keys(PANELS) as Tab[]);
  const [tab, setTab] = useState(tabs[0]!);
  const Panel = PANELS[tab];
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowLeft: tabs.length - 1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const next = tabs[(tabs.indexOf(tab) + step) % tabs.length]!;
    setTab(next);
    document.querySelector<HTMLElement>(`#tab-${next}`)?.focus();
  };
  return (
    <section class="details" aria-label="This moment">
      {connection.shown?.session.live?.hasView && <RoomView connection={connection} />}
      <div role="tablist" onKeyDown={onKeyDown}>
        {tabs.map((name) => (
          <button
            key={name}
            id={`tab-${name}`}
            role="tab"
            aria-selected={name === tab}
            tabindex={name === tab ? 0 : -1}
            onClick={() => setTab(name)}
          >
            {name}
          </button>
        ))}
      </div>
      <div role="tabpanel" class={tab.toLowerCase()} key={tab} aria-labelledby={`tab-${tab}`} tabindex={0}>
        <Guarded>
          <Panel {...props} />
        </Guarded>
      </div>
    </section>
  );
}
