// Twenty Tools of four kinds, for model-check.mjs. Nothing calls them.
import { createHarness, defineTool } from '../dist/index.js';

const KINDS = [
  {},
  { postCondition: 'It is done.' },
  { postCondition: 'It is done.', segmented: true },
  { effect: 'read' },
];
const refuse = () => {
  throw new Error('The check has called something.');
};

export default (config) =>
  createHarness(config, {
    tools: Array.from({ length: 20 }, (_, at) =>
      defineTool({
        name: `tool_${at}`,
        description: 'A Tool.',
        input: { type: 'object' },
        run: refuse,
        ...KINDS[at % KINDS.length],
      }),
    ),
    driver: { halt: refuse },
    observationProvider: { observe: refuse },
    postExecutionObservationProvider: { capture: refuse },
    evaluator: { evaluate: refuse },
  });
