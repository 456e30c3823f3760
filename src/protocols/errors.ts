import type { z } from 'zod';

export interface ConfigProblem {
  /** Where in the configuration, such as `['llm', 'model']`. */
  path: (string | number)[];
  message: string;
}

/** A mistake in what the user set up. The launcher prints it without a stack trace and exits 2. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';
  readonly problems: ConfigProblem[];

  constructor(problems: string | ConfigProblem[], options?: ErrorOptions) {
    const list = typeof problems === 'string' ? [{ path: [], message: problems }] : problems;
    super(
      list.map(({ path, message }) => (path.length ? `${path.join('.')}: ${message}` : message)).join('\n'),
      options,
    );
    this.problems = list;
  }
}

/** The words of anything that was thrown. It never throws itself. */
export function messageOf(error: unknown): string {
  try {
    if (error instanceof Error) return error.message || error.name;
    return typeof error === 'string' ? error : (JSON.stringify(error) ?? String(error));
  } catch {
    return 'an error that cannot be printed';
  }
}

/** A system error's code, such as `ENOENT`, also when another error wraps it. */
export function codeOf(error: unknown): string {
  const { code, cause } = (error ?? {}) as { code?: unknown; cause?: { code?: unknown } };
  return [code, cause?.code].find((each) => typeof each === 'string') ?? '';
}

export const isMissing = (error: unknown): boolean => codeOf(error) === 'ENOENT';

/** Undefined if the file that the work needs does not exist. */
export const ifPresent = <T>(work: Promise<T>): Promise<T | undefined> =>
  work.catch((error: unknown) => (isMissing(error) ? undefined : Promise.reject(error)));

export function firstIssue({ issues: [issue] }: z.ZodError): string {
  return [issue!.path.join('.'), issue!.message].filter(Boolean).join(': ');
}
