import { redactor } from '../config/secrets.ts';
import { ConfigError, messageOf } from '../protocols/errors.ts';
import type { MissingProgram } from '../rulebook/programs.ts';
import type { Settings } from '../runtime/settings.ts';

export interface Finding {
  kind: 'ok' | 'note' | 'problem';
  part: string;
  text: string;
}

export class Findings {
  problems = 0;
  readonly all: Finding[] = [];
  missingPrograms: MissingProgram[] = [];
  settings?: Settings;
  readonly #onFinding: (finding: Finding) => void;

  constructor(onFinding: (finding: Finding) => void) {
    this.#onFinding = onFinding;
  }

  add(kind: Finding['kind'], part: string, text: string): void {
    if (kind === 'problem') this.problems++;
    const finding = { kind, part, text: redactor(this.settings?.config)(text) };
    this.all.push(finding);
    this.#onFinding(finding);
  }

  /** Runs one step. What it throws is a finding, and what it returns says that all is well. */
  async try(part: string, step: () => Promise<string | void>, onError: 'note' | 'problem' = 'problem'): Promise<void> {
    try {
      const text = await step();
      if (text) this.add('ok', part, text);
    } catch (error) {
      const problems = error instanceof ConfigError ? error.problems : [{ path: [], message: messageOf(error) }];
      for (const problem of problems) this.add(onError, part, this.settings?.describe(problem) ?? problem.message);
    }
  }
}
