import { z } from 'zod';
import { configSchema } from '../../dist/config/schema.js';

/** Each key under a JSON Schema, with `[]` for the items of a list and `<name>` for keys that you choose. */
function keysOf(schema, path) {
  const inner = [
    // It has the keys of `llm`, as its description says.
    ...Object.entries(path === 'evaluation.llm' ? {} : (schema.properties ?? {})).map(([key, each]) => [
      each,
      `${path}.${key}`,
    ]),
    ...(schema.items?.properties ? [[schema.items, `${path}[]`]] : []),
    ...(schema.additionalProperties?.properties ? [[schema.additionalProperties, `${path}.<name>`]] : []),
  ].flatMap(([each, at]) => keysOf(each, at));
  if (!schema.description && !inner.length && !path.endsWith('>'))
    throw new Error(`The configuration key ${path} needs a .describe().`);
  return schema.description ? [{ path, schema }, ...inner] : inner;
}

function rowOf({ path, schema }) {
  const fallback = JSON.stringify(schema.default ?? null);
  const shown = ['null', '{}', '[]'].includes(fallback) ? '' : `\`${fallback.replace(/^"(.*)"$/, '$1')}\``;
  const choices = schema.enum ? ` One of ${schema.enum.map((each) => `\`${each}\``).join(', ')}.` : '';
  return `| \`${path}\` | ${shown} | ${`${schema.description}${choices}`.replaceAll('|', '\\|')} |`;
}

export function configuration() {
  const { properties } = z.toJSONSchema(configSchema, { io: 'input', unrepresentable: 'any' });
  const table = (rows) => ['| Key | Default | Meaning |', '|---|---|---|', ...rows.map(rowOf)].join('\n');
  return Object.entries(properties)
    .map(([section, schema]) => `### ${section}\n\n${table(keysOf(schema, section))}`)
    .join('\n\n');
}
