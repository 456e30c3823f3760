/** A counterexample's steps. Its last line says what they come to. */
export const numbered = (trace: string[]): string =>
  trace
    .map((line, index) => `      ${index < trace.length - 1 ? `${index + 1}.`.padStart(3) : '   '} ${line}`)
    .join('\n');
