// The JSON Schemas by which editors complete config.yaml and suites. Draft 7 is the one that they all read.
import { format } from 'oxfmt';
import { z } from 'zod';
import { configSchema } from '../../dist/config/schema.js';
import { IGNORED, SWITCHES, SYNONYMS } from '../../dist/config/pasted-servers.js';
import { suiteSchema } from '../../dist/studies/suite-schema.js';

const ref = (name) => ({ $ref: `#/definitions/${name}` });

function convert(schema) {
  return z.toJSONSchema(schema, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    // A provider is written in any case, so its names are offered and not required.
    override({ zodSchema, jsonSchema }) {
      if (zodSchema.out instanceof z.ZodEnum) jsonSchema.examples = zodSchema.out.options;
    },
  });
}

/** What `pastedServers` reads before zod sees it: other clients' keys, a mapping by name, or a JSON file. */
function serverForms({ properties: ours, ...server }) {
  const { enum: examples, ...transport } = ours.transport;
  const command = { ...ours.command, type: ['string', 'array'] };
  const properties = { ...ours, command, transport: { ...transport, examples } };
  const theirs = (schema) => ({ ...schema, doNotSuggest: true });
  for (const [key, meant] of Object.entries(SYNONYMS)) properties[key] = theirs(properties[meant]);
  for (const key of IGNORED) properties[key] = theirs({ description: "Another client's key. It has no effect." });
  for (const key of Object.keys(SWITCHES)) properties[key] = theirs({ type: 'boolean' });
  const byName = { type: 'object', additionalProperties: ref('server') };
  const keys = ['mcpServers', 'mcp_servers', 'context_servers', 'servers'];
  const blocks = keys.map((key) => ({ type: 'object', required: [key], properties: { [key]: byName } }));
  const pasted = [{ type: 'string', pattern: '\\.jsonc?$', description: "Another client's file." }, ...blocks];
  return {
    server: { ...server, properties },
    servers: { anyOf: [{ type: 'array', items: { anyOf: [ref('server'), ...pasted] } }, byName, ...pasted] },
  };
}

/** YAML reads a key with nothing after it as null, which `parseConfig` takes for "not set". */
function withEmptyKeys(schema) {
  if (schema.items) withEmptyKeys(schema.items);
  if (schema.additionalProperties) withEmptyKeys(schema.additionalProperties);
  for (const [key, inner] of Object.entries(schema.properties ?? {})) {
    withEmptyKeys(inner);
    if (schema.required?.includes(key)) continue;
    if (inner.type) inner.type = [...new Set([inner.type, 'null'].flat())];
    inner.enum?.push(null);
    inner.anyOf?.push({ type: 'null' });
  }
  return schema;
}

export function schemas() {
  const config = withEmptyKeys(convert(configSchema));
  const { server, servers } = serverForms(config.properties.servers.items);
  servers.anyOf.push({ type: 'null' });
  Object.assign(config, { title: 'Thea configuration', definitions: { ...config.definitions, server } });
  config.properties.servers = servers;

  const suite = { title: 'Thea suite', ...convert(suiteSchema) };
  const sections = Object.fromEntries(
    Object.keys(config.properties).map((key) => [key, { $ref: `config.schema.json#/properties/${key}` }]),
  );
  Object.assign(suite.properties, sections);
  // A variant gives only the keys that differ, so the sections' required keys do not hold there.
  suite.properties.variants.items.properties.config = {
    type: ['object', 'null'],
    propertyNames: { enum: Object.keys(sections) },
    properties: Object.fromEntries(Object.entries(sections).filter(([key]) => !config.properties[key].required)),
  };
  return Promise.all(
    Object.entries({ config, suite }).map(async ([name, schema]) => {
      const file = `assets/schemas/${name}.schema.json`;
      return [file, (await format(file, JSON.stringify(schema), { printWidth: 120 })).code];
    }),
  );
}
