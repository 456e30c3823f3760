import { PRODUCTION, nodesOf } from '../../dist/check/slots.js';
import { agentMachine } from '../../dist/machines/agent.js';
import { userMachine } from '../../dist/machines/queue-user.js';
import { channelMachine } from '../../dist/machines/queue.js';
import { guardName } from '../../dist/store/run-log/describe-chart.js';

const idOf = (node) => node.id.replaceAll(/\W/g, '_');

function labelOf({ eventType, guard }) {
  const event = (eventType ?? '')
    .replace(/^xstate\.after\.([^.]+).*/, 'after $1')
    .replace(/^xstate\.done\.actor\.(.+)/, '$1 done')
    .replace(/^xstate\.error\.actor\.(.+)/, '$1 error');
  const condition = guardName(guard);
  return [event, condition && `[${condition}]`].filter(Boolean).join(' ');
}

function statesOf(parent, indent) {
  return [
    `${indent}[*] --> ${idOf(parent.initial.target[0])}`,
    ...Object.values(parent.states).flatMap((node) => [
      `${indent}state "${node.key}" as ${idOf(node)}`,
      ...(node.type === 'compound'
        ? [`${indent}state ${idOf(node)} {`, ...statesOf(node, `${indent}  `), `${indent}}`]
        : []),
      ...(node.type === 'final' ? [`${indent}${idOf(node)} --> [*]`] : []),
    ]),
  ];
}

function diagramOf({ root }) {
  const arrows = new Map();
  for (const node of nodesOf(root))
    for (const transition of [...[...node.transitions.values()].flat(), ...(node.always ?? [])])
      for (const target of transition.target ?? []) {
        const arrow = `${idOf(node)} --> ${idOf(target)}`;
        arrows.set(arrow, [...(arrows.get(arrow) ?? []), labelOf(transition)].filter(Boolean));
      }
  const anywhere = [...arrows.keys()].some((arrow) => arrow.startsWith(`${idOf(root)} `));
  return [
    'stateDiagram-v2',
    ...statesOf(root, '  '),
    ...(anywhere ? [`  state "any other state" as ${idOf(root)}`] : []),
    ...[...arrows].map(([arrow, labels]) => `  ${arrow}${labels.length ? `: ${labels.join('<br>')}` : ''}`),
  ].join('\n');
}

export function charts() {
  const sections = [...Object.values(PRODUCTION), agentMachine, channelMachine, userMachine].map((machine) => {
    const rows = nodesOf(machine.root)
      .slice(1)
      .map((node) => `| \`${node.path.join('.')}\` | ${node.description} |`);
    return [
      `## ${machine.id}`,
      `\`\`\`mermaid\n${diagramOf(machine)}\n\`\`\``,
      ['| State | Meaning |', '|---|---|', ...rows].join('\n'),
    ];
  });
  return sections.flat().join('\n\n');
}
