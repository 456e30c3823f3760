import type { JournalEntry, RobotCommand } from '../../protocols/robot.ts';
import type { Answer, Listener } from './peers.ts';

type Halt = Extract<JournalEntry, { type: 'halt' }>;

/** Hands other processes' commands to this one's driver chart, and tells whoever sent a stop how the halt ended. */
export class Inbox {
  onCommand?: (command: RobotCommand, reason?: string) => void;
  #halting = false;
  #waiting: ((answer: Answer) => void)[] = [];
  /** The chart ignores a resume while it halts, and a quick one would leave only this process held. */
  #postponed?: RobotCommand;

  readonly hear: Listener = (command, reason, answer) => {
    if (!this.onCommand) return answer({ status: 'no_driver' });
    if (command !== 'stop') {
      if (this.#halting) this.#postponed = command;
      else this.onCommand(command);
      return answer({ status: 'heard' });
    }
    this.#postponed = undefined;
    this.onCommand(command, reason);
    if (this.#halting) this.#waiting.push(answer);
    else answer({ status: 'latched', reason: 'it is latched already, and has called halt() again' });
  };

  /** Follows this process's own entries, whether or not the disk takes them. */
  note(entry: JournalEntry): void {
    if (entry.type === 'held') this.#postponed = undefined;
    if (entry.type !== 'halt') return;
    this.#halting = entry.status === 'requested';
    if (this.#halting) return;
    for (const answer of this.#waiting.splice(0)) answer(answerTo(entry));
    if (entry.status === 'unconfirmed') this.#postponed = undefined;
    // Later, because entries are made inside the chart's transitions.
    queueMicrotask(() => {
      const command = this.#postponed;
      this.#postponed = undefined;
      if (command) this.onCommand?.(command);
    });
  }
}

function answerTo({ status, reason, has_driver, proof, moved, own_server }: Halt): Answer {
  if (status === 'unconfirmed') return { status, reason };
  return { status: has_driver === false ? 'no_driver' : 'confirmed', proof, moved, own_server };
}
