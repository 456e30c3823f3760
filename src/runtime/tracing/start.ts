import { messageOf } from '../../protocols/errors.ts';
import type { Session } from '../session.ts';

/** Traces a session's Tasks if the environment names a collector. Otherwise it loads nothing. */
export async function startTracing(session: Session): Promise<void> {
  const env = (globalThis as { process?: { env: Record<string, string | undefined> } }).process?.env ?? {};
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?.trim() || env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim();
  const off = /^\s*true\s*$/i.test(env.OTEL_SDK_DISABLED ?? '') || /^\s*none\s*$/i.test(env.OTEL_TRACES_EXPORTER ?? '');
  if (!endpoint || off) return;
  try {
    await (await import('./trace-tasks.ts')).traceTasks(session, endpoint);
  } catch (error) {
    // The variables may be meant for a host app, so they never keep a robot from starting.
    session.warnings.push(`Tasks are not traced: ${messageOf(error)}.`);
  }
}
