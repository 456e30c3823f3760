// Sweeps the evaluator's accuracy through the real charts, and sets each measured rate beside the paper's formula.
// node bench/paper.mjs [PICTURE.svg]
import { writeFileSync } from 'node:fs';
import { createJiti } from 'jiti';

const jiti = createJiti(import.meta.url);
const { exactInterval, predictedRate, runStepChain } = await jiti.import('../test/studies/step-chain.ts');

const CHAIN = { steps: 5, chance: 0.8, attempts: 5 };
/** The first point has no evaluator. Point i takes the seeds 2000 i + 1 to 2000 (i + 1). */
const ACCURACIES = [undefined, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.96, 1];
const EPISODES = 2000;
/** Bonferroni: all the intervals hold together 99 times in 100. */
const LEVEL = 1 - 0.01 / ACCURACIES.length;

const points = [];
console.log('accuracy  formula  measured  successes  interval');
for (const [index, accuracy] of ACCURACIES.entries()) {
  const chain = { ...CHAIN, accuracy };
  let successes = 0;
  for (let episode = 1; episode <= EPISODES; episode++)
    successes += Number(await runStepChain(chain, index * EPISODES + episode));
  const [low, high] = exactInterval(successes, EPISODES, LEVEL);
  const [formula, rate] = [predictedRate(chain), successes / EPISODES];
  const inside = low <= formula && formula <= high;
  points.push({ accuracy, rate, low, high, inside });
  console.log(
    `${String(accuracy ?? 'none').padEnd(9)} ${formula.toFixed(4)}   ${rate.toFixed(4)}    ${String(successes).padEnd(10)} ` +
      `${low.toFixed(4)} to ${high.toFixed(4)}${inside ? '' : '  MISSED'}`,
  );
}
const missed = points.filter(({ inside }) => !inside).length;
console.log(`\nThe formula lies in ${points.length - missed} of ${points.length} intervals (99% over the sweep).`);
process.exitCode = missed ? 1 : 0;
if (process.argv[2]) writeFileSync(process.argv[2], picture());

function picture() {
  const x = (accuracy) => (accuracy === undefined ? 100 : 170 + (accuracy - 0.5) * 1040).toFixed(1);
  const y = (rate) => (370 - rate * 290).toFixed(1);
  const label = (left, top, text, anchor = 'middle') =>
    `<text x="${left}" y="${top}" text-anchor="${anchor}" fill="#475467">${text}</text>`;
  const curve = Array.from({ length: 101 }, (_, step) => 0.5 + step / 200).map(
    (accuracy) => `${x(accuracy)},${y(predictedRate({ ...CHAIN, accuracy }))}`,
  );
  const alone = predictedRate(CHAIN);
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 430" font-family="system-ui, sans-serif" font-size="13" role="img">
<title>Measured success against the evaluator's accuracy, on the formula's curve</title>
<rect width="720" height="430" fill="#fff"/>
<text x="60" y="28" font-size="16" font-weight="600" fill="#101828">Five steps, each 80% reliable, with up to five attempts</text>
<path d="M60 50h24" stroke="#e07b39" stroke-width="2"/>${label(90, 54, 'formula', 'start')}
<circle cx="170" cy="50" r="3.5" fill="#1f5fbf"/>${label(181, 54, `measured: ${EPISODES.toLocaleString('en')} episodes a point, intervals at 99% over the sweep`, 'start')}
${[0, 0.2, 0.4, 0.6, 0.8, 1].map((rate) => `<path d="M60 ${y(rate)}H705" stroke="#e4e7ec"/>${label(52, Number(y(rate)) + 4, `${rate * 100}%`, 'end')}`).join('\n')}
${[undefined, 0.5, 0.6, 0.7, 0.8, 0.9, 1].map((accuracy) => label(x(accuracy), 390, accuracy ?? 'no evaluator')).join('\n')}
${label(430, 415, 'Accuracy of the evaluator, α')}
<path d="M75 ${y(alone)}h50" stroke="#e07b39" stroke-width="2"/>
<polyline points="${curve.join(' ')}" fill="none" stroke="#e07b39" stroke-width="2"/>
${points.map(({ accuracy, rate, low, high }) => `<path d="M${x(accuracy)} ${y(low)}m-4 0h8m-4 0V${y(high)}m-4 0h8" stroke="#1f5fbf" stroke-width="1.5" fill="none"/><circle cx="${x(accuracy)}" cy="${y(rate)}" r="3.5" fill="#1f5fbf"/>`).join('\n')}
</svg>
`;
}
