import type { JSX } from 'preact';
import type { EventOf } from '../../../src/protocols/index.ts';
import type { RunLine } from '../../../src/store/run-log/format.ts';
import { spaced } from '../run/words.ts';
import type { PanelProps } from './details.tsx';
import { Pictures, viewsOf } from './pictures.tsx';

function latestVerdict(run: PanelProps['run'], at: number): EventOf<'verdict' | 'goal_verdict'> | undefined {
  const [step, goal] = [run.latest('verdict', at), run.latest('goal_verdict', at)];
  return goal && (!step || goal.seq > step.seq) ? goal : step;
}

export function EvidencePanel({ connection, run, at }: PanelProps): JSX.Element {
  const turn = run.turns[run.turnAt(at)];
  const started = run.latest('segment_started', at);
  // Only what came after the start of this Turn, and of its latest segment, says anything of them.
  const from = Math.max(turn?.from ?? 0, started ? run.lines.lastIndexOf(started, at) : 0);
  const own = <T extends RunLine>(line: T | undefined): T | undefined =>
    line && run.lines.lastIndexOf(line, at) >= from ? line : undefined;
  const [captured, judged] = [own(run.latest('evidence', at)), own(latestVerdict(run, at))];
  const over = run.latest('done', at) ?? own(run.latest('tool_result', at));
  const none = over ? 'Not judged' : 'No verdict yet';
  if (!captured && !judged)
    return (
      <p class="empty">
        <b>{none}</b>
        {turn && `, in Turn ${turn.number}`}
      </p>
    );
  const together =
    captured?.turn === judged?.turn && (judged?.type === 'goal_verdict' || captured?.run_id === judged?.run_id);
  // A verdict has no evidence when none could be had, and evidence has no verdict while it is being judged.
  const awaited = captured && run.lines.lastIndexOf(captured, at) > run.lines.lastIndexOf(judged!, at);
  const [evidence, verdict] = [awaited || together ? captured : undefined, awaited ? undefined : judged];
  const { summary, facts, visuals } = evidence?.observation ?? {};
  const step = verdict?.type === 'verdict' ? verdict : undefined;
  const reason = verdict?.type === 'goal_verdict' ? verdict.reason : step?.failure_reason;
  return (
    <>
      <h3>
        Verdict{' '}
        <small>
          Turn {(verdict ?? evidence)?.turn}
          {verdict && (step ? `, segment ${step.segment} of ${step.name}` : ', the goal')}
        </small>
      </h3>
      <div class={`verdict ${verdict?.status ?? 'returned'}`}>
        <b>{verdict?.status ?? none}</b> {step?.kind && spaced(step.kind)}
        {reason && <p class="text">{reason}</p>}
        <ul>
          {verdict?.evidence.map((line, index) => (
            <li key={index}>{line}</li>
          ))}
        </ul>
      </div>
      {evidence ? (
        <>
          <h3>Post-condition</h3>
          <p class="text">{evidence.post_condition}</p>
          <h3>
            What the evaluator was shown <small>{evidence.run_id}</small>
          </h3>
          <Pictures connection={connection} views={viewsOf(connection, visuals)} />
          {summary && <p class="text">{summary}</p>}
          {facts && <pre>{JSON.stringify(facts, null, 2)}</pre>}
        </>
      ) : (
        <p class="quiet">No evidence was recorded for it.</p>
      )}
    </>
  );
}
