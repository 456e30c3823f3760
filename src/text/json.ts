/** JSON, alone or in one fence as models write it. Undefined for anything else. */
export function parseJson(text: string): unknown {
  const body = text.trim();
  const fenced = body.length >= 6 && body.startsWith('```') && body.endsWith('```');
  try {
    return JSON.parse(fenced ? body.slice(3, -3).replace(/^json/i, '') : body);
  } catch {
    return undefined;
  }
}

export const jsonLines = (lines: readonly unknown[]): string =>
  lines.map((line) => `${JSON.stringify(line)}\n`).join('');

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
