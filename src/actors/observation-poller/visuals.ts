import type { Observation, Visual } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';

const DATA_URL = /^data:([\w/+.-]+);base64,/;

/** Checks pictures from user code. A data URL is taken for the base64 inside it. */
export function readVisuals(raw: unknown): Visual[] {
  if (raw == null) return [];
  if (!Array.isArray(raw)) throw new TypeError('pictures must be a list of { name, mime_type, data }');
  return raw.map((item: unknown, index) => {
    if (!isMapping(item) || typeof item.data !== 'string' || !item.data)
      throw new TypeError(`picture ${index + 1} needs \`data\`, as base64 text`);
    const url = DATA_URL.exec(item.data);
    return {
      ...item,
      name: typeof item.name === 'string' ? item.name : `view_${index + 1}`,
      mime_type: url?.[1] ?? (typeof item.mime_type === 'string' ? item.mime_type : 'image/png'),
      data: url ? item.data.slice(url[0].length) : item.data,
    };
  });
}

/** Checks an Observation from user code. One that holds nothing is an error. */
export function readObservation(raw: unknown, options: { factsCount: boolean }): Observation {
  if (!isMapping(raw)) throw new TypeError(raw == null ? 'it has nothing to show' : 'it did not return an object');
  if (raw.summary != null && typeof raw.summary !== 'string') throw new TypeError('`summary` must be text');
  const visuals = readVisuals(raw.visuals);
  const hasFacts = options.factsCount && isMapping(raw.facts) && Object.keys(raw.facts).length > 0;
  if (!raw.summary?.trim() && !visuals.length && !hasFacts) throw new TypeError('it has nothing to show');
  const missing = Array.isArray(raw.missing) ? { missing: raw.missing.map(String) } : { missing: undefined };
  return raw.visuals == null && raw.missing == null ? raw : { ...raw, visuals, ...missing };
}
