import { Command, Option } from 'commander';
import { describeRobot, isTroubled } from '../../runtime/identity/identify.ts';
import { loadSettings, type SettingsOptions } from '../../runtime/settings.ts';
import { Journal } from '../../store/journal/journal.ts';
import { changeRobots, type KnownRobot, robotNamed } from '../../store/robots/robot-map.ts';
import { plain } from '../../text/plain-text.ts';
import { withSettingsOptions } from '../launch-options.ts';

type Flags = SettingsOptions & { harnessFactory?: string; same?: boolean; new?: boolean; forget?: boolean };

export function command(): Command {
  return withSettingsOptions(new Command('identify'))
    .description('show which robot a configuration reaches, or settle that where Thea is in doubt')
    .option('--harness-factory <module:export>', 'the factory that reaches it (LARK_HARNESS_FACTORY)')
    .addOption(new Option('--same', 'it is the hardware that it looks like').conflicts(['new', 'forget']))
    .addOption(new Option('--new', 'it is other hardware, with a journal and limits of its own').conflicts('forget'))
    .option('--forget', "drop the robot's addresses and recorded limits; its journal stays on disk")
    .action(async (flags: Flags) => {
      const settle = flags.same ? 'same' : flags.new ? 'new' : undefined;
      const { journal, identity } = await loadSettings({ ...flags, settle, claim: settle && 'robot' });
      if (flags.forget)
        return console.log(plain(await changeRobots((robots) => forget(robots, robotNamed(robots, journal)))));
      if (!identity?.robot) return console.log('This configuration reaches no robot.');
      console.log(plain([...linesOf(identity.robot), ...(settle ? [] : identity.notes)].join('\n')));
    });
}

function linesOf({ journal, addresses, files, limits }: KnownRobot): string[] {
  const rows = {
    Robot: [journal.id],
    Journal: [new Journal(journal).path],
    Addresses: addresses.map(({ label }) => label),
    Files: files,
    'Limits of': Object.keys(limits),
  };
  return Object.entries(rows).flatMap(([name, values]) =>
    values.map((value, at) => `${(at ? '' : name).padEnd(11)}${value}`),
  );
}

async function forget(robots: KnownRobot[], robot: KnownRobot | undefined): Promise<string> {
  if (!robot) return 'Thea knows no robot by this configuration, so there is nothing to forget.';
  if (await isTroubled(robot))
    throw new Error(`The ${describeRobot(robot)} is held, latched or moving. Run \`thea recover\` first.`);
  robots.splice(robots.indexOf(robot), 1);
  return `The ${describeRobot(robot)} is forgotten. A file that reaches it next sets its limits anew.`;
}
