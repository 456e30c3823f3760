import { z } from 'zod';
import { defineTool } from '../../actors/tools/define-tool.ts';
import { ConfigError, messageOf, type Skill, type Tool, type ToolResult } from '../../protocols/index.ts';
import { clip, oneLine } from '../../text/clip.ts';

/** A longer text would be cut from a result. */
const MAX_RESOURCE_CHARS = 50_000;

const fitsResult = ({ instructions }: Skill): boolean => JSON.stringify(instructions).length <= MAX_RESOURCE_CHARS;

const skillName = z.string().trim().describe('A name from the list of Skills.');
const SKILL_INPUT = z.object({ name: skillName });
const RESOURCE_INPUT = z.object({ name: skillName, resource: z.string().trim().describe('As the Skill lists it.') });

/** A session's Skills, and the one that its Task has loaded. */
export class Skills {
  loaded?: Skill;
  readonly #all: readonly Skill[];

  constructor(skills: readonly Skill[]) {
    if (!Array.isArray(skills) || !skills.every(isSkill))
      throw new ConfigError('`skills` must be a list of { name, description, instructions }, each of them text.');
    const twice = skills.find(({ name }, index) => skills.findIndex((other) => other.name === name) < index);
    if (twice) throw new ConfigError(`Two Skills are named "${twice.name}". Rename one.`);
    this.#all = skills;
  }

  /** A result holds the loaded Skill, so that the cached prompt stays as it is. This is the one that none holds. */
  resident(compacted: boolean): Skill | undefined {
    return compacted || (this.loaded && !fitsResult(this.loaded)) ? this.loaded : undefined;
  }

  /** The catalog, then that Skill. */
  text(skill: Skill | undefined): string {
    if (!this.#all.length) return '';
    const catalog = this.#all.map(({ name, description }) => `- \`${name}\`: ${oneLine(description)}`).join('\n');
    const blocks = ['# Skills', 'When one of these fits the instruction, call load_skill before you act.', catalog];
    if (skill) {
      const { name, instructions, resources = {} } = skill;
      blocks.push(`# Loaded Skill: ${name}`, instructions);
      const listed = Object.keys(resources).map((resource) => `- ${resource}`);
      if (listed.length) blocks.push(`Resources, for load_skill_resource:\n${listed.join('\n')}`);
    }
    return blocks.join('\n\n');
  }

  tools(): Tool[] {
    if (!this.#all.length) return [];
    const load = defineTool({
      name: 'load_skill',
      description: "Read one Skill's instructions. They hold until this Task ends, in place of any other's.",
      input: SKILL_INPUT,
      effect: 'read',
      run: ({ name }) => this.#load(name),
    });
    if (!this.#all.some(({ resources = {} }) => Object.keys(resources).length)) return [load];
    const loadResource = defineTool({
      name: 'load_skill_resource',
      description: 'Read one resource of the loaded Skill, when its instructions call for it.',
      input: RESOURCE_INPUT,
      effect: 'read',
      run: ({ name, resource }) => this.#read(name, resource.replaceAll('\\', '/').replace(/^\.\//, '')),
    });
    return [load, loadResource];
  }

  #load(name: string): ToolResult {
    const skill = this.#all.find((candidate) => candidate.name === name);
    if (!skill) {
      const reason = `There is no such Skill. Choose from: ${this.#all.map((known) => known.name).join(', ')}.`;
      return { success: false, kind: 'unknown_skill', reason };
    }
    this.loaded = skill;
    const instructions = fitsResult(skill) ? skill.instructions : 'They are now in the system prompt.';
    return {
      success: true,
      name,
      loaded: true,
      scope: 'task',
      resources: Object.keys(skill.resources ?? {}),
      instructions,
    };
  }

  async #read(name: string, resource: string): Promise<ToolResult> {
    if (this.loaded?.name !== name)
      return { success: false, kind: 'skill_not_loaded', reason: 'That Skill is not loaded. Call load_skill first.' };
    const { resources = {} } = this.loaded;
    if (!Object.hasOwn(resources, resource)) {
      const reason = `The Skill has no such resource. It has: ${Object.keys(resources).join(', ') || 'none'}.`;
      return { success: false, kind: 'skill_resource_not_declared', reason };
    }
    try {
      const text = await resources[resource]!();
      const truncated = text.length > MAX_RESOURCE_CHARS;
      return { success: true, name, resource, truncated, content: clip(text, MAX_RESOURCE_CHARS) };
    } catch (error) {
      return { success: false, kind: 'skill_resource_unreadable', reason: messageOf(error) };
    }
  }
}

function isSkill(skill: Partial<Skill> | null): boolean {
  return [skill?.name, skill?.description, skill?.instructions].every((text) => typeof text === 'string' && text);
}
