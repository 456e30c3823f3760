import type { JSX } from 'preact';
import type { RuleView } from '../../../src/protocols/index.ts';
import type { PanelProps } from './details.tsx';

export function Rules({ rules }: { rules: RuleView[] }): JSX.Element {
  return (
    <>
      {rules.map(({ name, says, states }) => (
        <section key={name} class="rule" aria-label={`The rule ${name}`}>
          <h3>{says}</h3>
          <ul>
            {states.map((state) => (
              <li key={state.name} aria-current={state.active} class={state.forbid.length ? 'failure' : 'running'}>
                <b>{state.name || 'in any state'}</b>
                {state.forbid.map((entry) => (
                  <small key={entry} class="forbids">
                    ✕ {entry}
                  </small>
                ))}
                {state.on.map(([event, target]) => (
                  <small key={`${event} ${target}`}>
                    {event} → {target}
                  </small>
                ))}
              </li>
            ))}
          </ul>
          {states.filter((state) => state.active && !state.name.includes('.')).length > 1 && (
            <small>Every state that is lit binds.</small>
          )}
        </section>
      ))}
    </>
  );
}

/** Live at the present, and else as that Turn was told them. */
export const rulesAt = ({ connection, run, at, now }: Omit<PanelProps, 'onGo'>): RuleView[] =>
  (now && connection.open ? connection.session?.live?.rules : run.latest('sensed', at)?.rules) ?? [];

export function RulesPanel(props: PanelProps): JSX.Element {
  const rules = rulesAt(props);
  return rules.length ? <Rules rules={rules} /> : <p class="empty">This robot has no rules.</p>;
}
