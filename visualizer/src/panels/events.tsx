import type { JSX } from 'preact';
import { isEvent } from '../../../src/store/run-log/format.ts';
import type { TheaEvent } from '../../../src/protocols/events.ts';
import { wordsOf } from '../run/words.ts';
import type { PanelProps } from './details.tsx';

const MOST_EVENTS = 200;

/** What its one line of words leaves out. */
function bodyOf(event: TheaEvent): JSX.Element | undefined {
  if (event.type === 'tool_result') return <pre>{JSON.stringify(event.result, null, 2)}</pre>;
  if (event.type !== 'model_response' || !(event.text || event.usage)) return undefined;
  const { text, usage } = event;
  return (
    <p class="text quiet">
      {text} {usage && `(${usage.input_tokens} tokens in, ${usage.output_tokens} out)`}
    </p>
  );
}

/** The events of the Turn so far, or of the whole of a counterexample. */
export function EventsPanel({ run, at, onGo }: PanelProps): JSX.Element {
  const turn = run.turns[run.turnAt(at)];
  const from = turn?.from ?? 0;
  const events = run.lines
    .slice(from, at + 1)
    .flatMap((line, index) => (isEvent(line) && line.type !== 'text_delta' ? [{ event: line, at: from + index }] : []))
    .slice(-MOST_EVENTS);
  if (!events.length) return <p class="empty">No events yet.</p>;
  return (
    <>
      <h3>{turn ? `Turn ${turn.number}` : 'So far'}</h3>
      <ol>
        {events.map(({ event, at }) => (
          <li key={at}>
            <button onClick={() => onGo(run.isCounterexample ? run.moments.find((step) => step > at)! : at)}>
              {wordsOf(event, run)}
            </button>
            {!run.isCounterexample && bodyOf(event)}
          </li>
        ))}
      </ol>
    </>
  );
}
