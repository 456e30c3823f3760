/** `.env` files. dotenv reads them, and skips in silence what it cannot read, so such lines are named here. */
import { createRequire } from 'node:module';

// `thea stop` waits for this, and an import of CommonJS takes twice as long.
const dotenv = createRequire(import.meta.url)('dotenv') as typeof import('dotenv');

export interface EnvFile {
  values: Map<string, string>;
  /** Each names its file and line, and never a value: that may be a key. */
  problems: string[];
}

/** Fills in `${OTHER}` and `${OTHER:-default}`, where `outer` wins. An empty value counts as unset. */
export function parseEnvFile(text: string, file: string, outer: NodeJS.ProcessEnv): EnvFile {
  const written = dotenv.parse(text);
  const values = new Map<string, string>();
  const problems = text.split('\n').flatMap((line, index) => {
    const problem = problemOf(line, written, outer);
    return problem ? [`${file}:${index + 1}: ${problem}`] : [];
  });
  for (const [key, raw] of Object.entries(written)) {
    const value = raw.replace(
      /\$\{(\w+)(?::-([^}$]*))?\}/g,
      (_, name: string, fallback = '') => outer[name] || values.get(name) || fallback,
    );
    if (value.trim()) values.set(key, value);
  }
  return { values, problems };
}

function problemOf(line: string, written: Record<string, string>, outer: NodeJS.ProcessEnv): string | undefined {
  if (/^\s*(#|$)/.test(line)) return undefined;
  const [key] = Object.keys(dotenv.parse(line));
  if (key && key in written) {
    const value = line.slice(line.indexOf('=') + 1).trim();
    if (value.includes(`\${${key}}`) && !outer[key])
      return `${key} uses itself, and only its last line counts. Write it out.`;
    // A quote that has no partner is kept, and a # outside quotes would cut the value short.
    const misread = /^["'“”‘’]/.test(value) ? written[key]![0] === value[0] : /^[^#]*[^\s#]#/.test(line);
    return misread ? `put the value of ${key} between two straight quotes.` : undefined;
  }
  const inner = line.replace(/["'`]\s*(#.*)?$/, '');
  const continues = Object.values(written).some((value) => value.split('\n').includes(inner, 1));
  return continues ? undefined : 'this line is not KEY=value. Correct it, or start it with # to make it a comment.';
}
