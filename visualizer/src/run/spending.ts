import { PHASES, ROLES, type Spending } from '../../../src/protocols/spending.ts';
import { costInWords, secondsInWords } from '../../../src/text/amounts.ts';

export function spendingLines({ tokens, cost, time_ms }: Partial<Spending>): string[] {
  if (!tokens || !time_ms) return [];
  const phases = PHASES.filter((phase) => time_ms[phase] > 0).map(
    (phase) => `${phase === 'waiting' ? 'waiting for a person' : phase} ${secondsInWords(time_ms[phase])}`,
  );
  const roles = ROLES.flatMap((role) => {
    const count = tokens[role].input_tokens + tokens[role].output_tokens;
    return count ? `${role === 'memory' ? 'Memory' : role} ${count.toLocaleString('en')}` : [];
  });
  const price = cost === undefined ? '' : ` Cost ${costInWords(cost)}.`;
  return [
    ...(phases.length ? [`Time ${secondsInWords(time_ms.total)}: ${phases.join(', ')}.`] : []),
    ...(roles.length ? [`Tokens: ${roles.join(', ')}.${price}`] : []),
  ];
}
