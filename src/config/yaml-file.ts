/** A YAML file of sections: its syntax errors, and the line of any key. */
import { isMap, isNode, isScalar, isSeq, Lexer, LineCounter, parseDocument, Parser, visit } from 'yaml';
import { ConfigError, type ConfigProblem, messageOf } from '../protocols/errors.ts';
import { isMapping } from '../text/json.ts';

const MAX_DEPTH = 32;

type Path = ConfigProblem['path'];

export interface YamlFile {
  raw: Record<string, unknown>;
  /** A problem as `file:line: key: message`. */
  describe: (problem: ConfigProblem) => string;
  /** Sorts problems as they stand in the file. */
  inOrder: (problems: ConfigProblem[]) => ConfigProblem[];
}

/** Throws if the text is not a YAML mapping. `example` is a section to name in that message. */
export function parseYamlFile(saved: string, file: string, example: string, language = 'YAML'): YamlFile {
  // From a web page or a Chinese keyboard. YAML would take these for letters, and the key for a section of its own.
  const text = saved.replace(/[\u00A0\u202F]/g, ' ').replace(/^[ \u3000]+/gm, (run) => run.replaceAll('\u3000', '  '));
  if (text.trimStart().startsWith('```')) throw new ConfigError(`${file}:1: remove the Markdown fence round the YAML.`);
  refuseDeepNesting(text, file);
  const lines = new LineCounter();
  const at = (offset = 0): string => `${file}:${lines.linePos(offset).line}`;
  // Its own messages quote the line, which may hold a key.
  const document = parseDocument(text, { lineCounter: lines, merge: true, prettyErrors: false, logLevel: 'error' });
  const [syntax] = [...document.errors, ...document.warnings];
  if (syntax)
    throw new ConfigError(
      `${at(syntax.pos[0])}: ${SYNTAX[syntax.code] ?? `not valid ${language}: ${syntax.message}.`}`,
    );
  visit(document, {
    Alias(_, node) {
      if (!node.resolve(document)) throw new ConfigError(`${at(node.range?.[0])}: ${SYNTAX.BAD_ALIAS}`);
    },
  });
  let raw: unknown;
  try {
    raw = document.toJS() ?? {};
  } catch (error) {
    throw new ConfigError(`${file}: not usable YAML: ${messageOf(error)}.`);
  }
  if (!isMapping(raw))
    throw new ConfigError(`${at()}: the file must be a mapping of sections, such as \`${example}:\`.`);

  const describe = ({ path, message }: ConfigProblem): string => {
    const offset = offsetOf(document.contents, path);
    const place = offset === undefined ? file : at(offset);
    return path.length ? `${place}: ${path.join('.')}: ${message}` : message;
  };
  const position = ({ path }: ConfigProblem): number => offsetOf(document.contents, path) ?? 0;
  return { raw, describe, inOrder: (problems) => problems.toSorted((a, b) => position(a) - position(b)) };
}

const SYNTAX: Record<string, string> = {
  TAB_AS_INDENT: 'this line is indented with a tab. YAML needs spaces.',
  DUPLICATE_KEY: 'this key is set twice. Keep one.',
  MULTIPLE_DOCS: 'a second YAML document starts here. Remove the `---`.',
  BAD_ALIAS: 'a value that starts with * must name an earlier &anchor. If it is text, put it in quotes.',
  BLOCK_AS_IMPLICIT_KEY:
    'not valid YAML. Check the indentation of this line and the next, and put quotes round a value that holds ": ".',
};

/** Before the document is built, which takes seconds to fail on a file of nothing but brackets. */
function refuseDeepNesting(text: string, file: string): void {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    // The stack also holds the document and a scalar.
    if (parser.stack.length <= MAX_DEPTH + 2) continue;
    const line = text.slice(0, parser.offset).split('\n').length;
    throw new ConfigError(`${file}:${line}: nested more than ${MAX_DEPTH} levels deep.`);
  }
}

/** Where the deepest part of the path that is in the file starts. */
function offsetOf(node: unknown, [step, ...rest]: Path): number | undefined {
  if (step === undefined) return undefined;
  if (isSeq(node)) {
    const item = node.items[Number(step)];
    return offsetOf(item, rest) ?? (isNode(item) ? item.range?.[0] : undefined);
  }
  if (!isMap(node)) return undefined;
  const pair = node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step));
  return pair && (offsetOf(pair.value, rest) ?? (isNode(pair.key) ? pair.key.range?.[0] : undefined));
}
