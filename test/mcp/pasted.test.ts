import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { parseConfigFile } from '../../src/config/config-file.ts';
import { leftovers } from '../../src/preflight/leftovers.ts';
import { parseConfig } from '../../src/index.ts';
import { folder, MOCK, replay } from '../cli/launch.ts';
import { call, runTask } from '../support/rig.ts';
import { lift } from './guarded-server.ts';
import { configured, odd, pythonOverHttp, refusalOf, scratch, until } from './servers.ts';

afterEach(() => vi.unstubAllEnvs());

const TOKEN = 'tok-0123456789abcdef';
const headers = { Authorization: 'Bearer ${LIFT_PASS}' };
const namesOf = ({ tools }: any) => tools.map(({ name }: any) => name);
const { command, args } = odd();

describe("a refusal has the server's own reason", () => {
  const serverInfo = { name: 'old', version: '1' };
  test.each([
    [
      { error: { code: -32602, message: 'Unsupported protocol version', data: { supported: ['2031-01-01'] } } },
      /Unsupported protocol version.*2031-01-01/,
    ],
    [{ error: { code: -32000, message: 'No licence for this arm' } }, /did not start: No licence for this arm/],
    [{ result: { protocolVersion: '1999-01-01', capabilities: {}, serverInfo } }, /not supported: 1999-01-01/],
  ])('%j', async (answer, reason) => {
    expect(await refusalOf({ servers: [odd('greeting', JSON.stringify(answer))] })).toMatch(reason);
  });

  test('and never the token', async () => {
    const { origin } = await lift({ token: TOKEN });
    vi.stubEnv('LIFT_PASS', 'wrong-0123456789').stubEnv('TORN', 'wrong-01234\n56789');
    const url = `${origin}/mcp`;
    const refusal = await refusalOf({
      servers: {
        bare: { url: origin },
        wrong: { url, headers },
        literal: { url, headers: { Authorization: 'Bearer wrong-literal-01' } },
        unset: { url, headers: { 'X-Key': '${NO_SUCH_VARIABLE}' } },
        asking: { url, headers: { 'X-Key': '${input:lift-key}' } },
        torn: { url, headers: { 'X-Key': '${TORN}' } },
        lost: { url: `${origin}/api?key=wrong-in-query` },
      },
    });
    expect(refusal.split('\n')).toEqual(
      [
        /"bare".*HTTP 401, Unknown token: nothing.*write headers: \{ Authorization/,
        /"wrong".*HTTP 401, Unknown token: \[redacted\]. Check the token/,
        /"literal".*\[redacted\]/,
        /"unset" has NO_SUCH_VARIABLE in its `headers`, but that variable is not set/,
        /"asking".*Write \$\{MY_TOKEN\}/,
        /"torn" has a header, "X-Key", with a character/,
        /"lost".*answers at \/api, \/api\/, \/api\/mcp, \/api\/sse .*HTTP 404, a web page$/,
      ].map((line) => expect.stringMatching(line)),
    );
    expect(refusal).not.toContain('wrong-');
  });
});

describe('headers', () => {
  test.each([
    ['/mcp', 'Bearer ${LIFT_PASS}'],
    ['/sse', 'Bearer ${env:LIFT_PASS}'],
    ['/mcp', 'Bearer $LIFT_PASS'],
  ])('reach %s as %j, and their token reaches no model and no event', async (path, Authorization) => {
    const { origin } = await lift({ token: TOKEN });
    vi.stubEnv('LIFT_PASS', `${TOKEN}\n`);
    const servers = [{ url: origin + path, headers: { Authorization } }];
    const { harness, model } = await configured({ servers }, [call('whoami')]);
    const run = await runTask(harness);
    expect(run.results).toEqual([{ success: true, text: 'You are [redacted].' }]);
    expect(JSON.stringify([run, model.requests, harness.config])).not.toContain(TOKEN);
  });

  test('stay out of all that the launcher prints and stores, whatever their variable is called', async () => {
    const token = 'tok-launched-0123456789';
    const { origin } = await lift({ token });
    const site = folder({
      '.env': `LIFT_PASS=${token}`,
      'config.yaml': `${MOCK}servers: ${JSON.stringify([{ url: `${origin}/mcp`, headers }])}`,
      'replay.jsonl': replay(call('whoami'), { text: 'Done.' }),
    });
    const { stdout } = await site.run(['--instruction', 'Who am I?', '--json']);
    const files = readdirSync(join(site.dir, 'state'), { recursive: true, encoding: 'utf8' });
    const stored = files.filter((file) => file.endsWith('.jsonl')).map((file) => site.read(join('state', file)));
    expect([stdout, ...stored].filter((text) => text.includes('You are [redacted].')).length).toBeGreaterThan(2);
    expect([stdout, ...stored].join()).not.toContain(token);
  });

  test('reach the keeper and `thea stop`, from .env and a JSON file', async () => {
    const robot = await lift({ token: TOKEN });
    const site = folder({
      '.env': `LIFT_PASS=${TOKEN}`,
      'mcp.json': JSON.stringify({ mcpServers: { lift: { url: `${robot.origin}/sse`, headers, halt: 'halt' } } }),
      'config.yaml': `${MOCK}servers: mcp.json`,
      'replay.jsonl': replay(call('raise')),
    });
    const { child } = site.start(['--mode', 'robot', '--instruction', 'Go up']);
    await until(() => robot.moving);
    child.kill('SIGKILL');
    await until(() => !robot.moving);
    const { stdout } = await site.run(['stop']);
    expect(stdout).toMatch(/this command/);
    expect(stdout).not.toMatch(/401|not confirmed|unreachable/i);
  });
});

describe('an address', () => {
  test.each([
    ['/mcp', '', undefined, true],
    ['/mcp', '/mcp/', 'streamable-http', true],
    ['/mcp', '/sse', 'sse', true],
    ['/mcp', '/mcp', 'sse', false],
    ['/sse', '/sse', 'streamableHttp', false],
    ['/sse', '/', undefined, true],
  ])('of a server at %s works as %j of type %s', async (served, written, type, warned) => {
    const { origin } = await lift({ paths: [served] });
    const servers = { lift: { type, url: origin + written, halt: 'halt' } };
    const { harness } = await configured({ servers, robot: { keeper: false } });
    expect(namesOf(harness)).toEqual(['whoami', 'raise', 'run_steps']);
    expect(harness.warnings).toEqual(warned ? [expect.stringContaining(`but at ${served} there`)] : []);
  });

  test.each([
    ['/mcp/', '/mcp', 307, '/mcp/'],
    ['/mcp/', '/mcp', 301, '/mcp/'],
    ['/mcp', '/mcp/', 307, 'ELSEWHERE/mcp'],
    ['/mcp/', '/mcp', 307, 'ELSEWHERE/mcp/'],
  ])('of a server at %s works as %s, which answers %i to %s', async (served, written, status, target) => {
    const other = await lift();
    const moved = { from: written, status, location: target.replace('ELSEWHERE', other.origin) };
    const { origin } = await lift({ token: TOKEN, paths: [served], moved });
    vi.stubEnv('LIFT_PASS', TOKEN);
    const { harness } = await configured({ servers: [{ url: origin + written, headers }] }, [call('whoami')]);
    expect((await runTask(harness)).results).toEqual([{ success: true, text: 'You are [redacted].' }]);
    expect(other.requests).toBe(0);
  });

  test('is named with its variables as they were written', async () => {
    const { origin } = await lift({ paths: ['/s/path-0123456789/mcp'] });
    vi.stubEnv('WHERE', 'path-0123456789');
    const { harness } = await configured({ servers: [{ url: `${origin}/s/\${WHERE}` }] });
    expect(harness.warnings![0]).toContain('but at /s/${WHERE}/mcp there');
  });

  test("of the Python SDK's SSE server works with no type", async () => {
    const { port } = await pythonOverHttp(undefined, 'sse');
    const servers = { arm: { url: `http://127.0.0.1:${port}/sse` } };
    const { harness } = await configured({ servers }, [call('add', { a: 2, b: 3 })]);
    expect((await runTask(harness)).results).toMatchObject([{ success: true, result: 5 }]);
  });

  test('whose SSE stream breaks in mid-motion is halted in a new session', async () => {
    const robot = await lift();
    const servers = [{ transport: 'sse', url: `${robot.origin}/sse`, halt: 'halt' }];
    const { harness } = await configured({ servers, robot: { keeper: false } }, [call('raise'), call('whoami')]);
    const running = runTask(harness);
    await until(() => robot.moving);
    robot.streams[0]!.destroy();
    expect((await running).results).toMatchObject([{ kind: 'tool_error' }, { success: true }]);
    expect([robot.moving, robot.streams.length]).toEqual([false, 2]);
  });
});

describe("another client's block", () => {
  const block = { maps: { type: 'stdio', command: 'npx', args: ['-y', 'maps'], autoApprove: ['go'], disabled: false } };
  const ours = parseConfig({ servers: [{ name: 'maps', transport: 'stdio', command: 'npx', args: ['-y', 'maps'] }] });

  test.each([
    block,
    { mcpServers: block },
    { servers: block, inputs: [] },
    [{ mcp_servers: block }],
    { context_servers: block },
    { ...block, off: { command: 'x', disabled: true } },
    { maps: { type: 'local', command: ['npx', '-y', 'maps'], enabled: true } },
  ])('%j is an entry of `servers`', (servers) => {
    expect(parseConfig({ servers })).toEqual(ours);
  });

  test('at the top is kept for a factory, starts nothing, and is told what to write', async () => {
    const { harness } = await configured({ mcpServers: { odd: { command, args } } });
    expect([harness.config.mcpServers, harness.tools]).toEqual([{ odd: { command, args } }, []]);
    const notes = (factory?: string) => leftovers({}, harness.config, { factory } as any);
    expect([notes(), notes('a:b')]).toEqual([[expect.stringContaining('Rename that section to `servers`')], []]);
  });

  test('in a JSON file is read as an editor saves it, and a mistake has its own file and line', () => {
    const json =
      '\uFEFF{\r\n\t// Ours\r\n\t"mcpServers": {\r\n\t\t"maps": { "url": "http://maps/mcp",\r\n"timeout": 60, },\r\n\t}\r\n}';
    const { dir } = folder({ 'mcp.json': json });
    const yaml = 'servers:\n  - mcp.json\n  - gone.json\n  - mcpServers:\n      arm:\n        comand: x';
    const { config, problems, describe: place } = parseConfigFile(yaml, join(dir, 'config.yaml'));
    expect(config.servers).toMatchObject([{ name: 'maps', url: 'http://maps/mcp' }, { name: 'arm' }]);
    expect(problems.map(place).toSorted()).toEqual([
      expect.stringMatching(/config.yaml:3: servers.1: there is no file .*gone.json/),
      expect.stringMatching(/config.yaml:6: servers.2.mcpServers.arm.comand: .*"command"/),
      expect.stringMatching(/mcp.json:5: mcpServers.maps.timeout: .*Write call_timeout_sec, in seconds/),
    ]);
  });

  test.each([
    ['{"mcpServers": {}, "projects": {"/a": {"mcpServers": {"maps": {"command": "a"}}}}}', 'only for single projects'],
    ['{"mcpServers": {"a": {"command": "a"} "b": {}}}', 'not valid JSON'],
  ])('in the file %s is told why it starts nothing', (json, why) => {
    const { problems } = parseConfigFile('servers: mcp.json', join(folder({ 'mcp.json': json }).dir, 'config.yaml'));
    expect(problems).toMatchObject([{ message: expect.stringContaining(why) }]);
  });

  test('runs with a whole command line and its variables, and its Tools still move', async () => {
    const dir = join(scratch(), 'My Robot');
    mkdirSync(dir);
    symlinkSync(process.execPath, join(dir, 'node'));
    vi.stubEnv('ARM_PASS', TOKEN).stubEnv('SCRIPT', args[0]!);
    const env = { ARM_KEY: '${ARM_PASS}', PORT: '${ARM_PORT:-7}', GONE: '${NO_SUCH_VARIABLE}' };
    const entry = { command: `"${dir}/node" --no-warnings`, args: ['${SCRIPT}'], env, alwaysAllow: ['hang'] };
    const servers = { odd: { ...entry, disabledTools: ['flood'], startup_timeout_sec: 50 } };
    const { harness } = await configured(parseConfig({ servers }), [call('environment')]);
    expect((await runTask(harness)).results[0].env).toMatchObject({ ...env, ARM_KEY: '[redacted]', PORT: '7' });
    expect(harness.tools.find(({ name }) => name === 'hang')!.effect).toBe('motion');
    expect(namesOf(harness)).not.toContain('flood');
    expect(harness.warnings![0]).toContain('NO_SUCH_VARIABLE in its `env`');
    await configured({ servers: [{ ...odd(), command: `${dir}/node` }] });
  });

  test("leaves a shell's own variables in a listed entry alone", async () => {
    vi.stubEnv('WHICH', 'ours');
    const script = `WHICH=its; SEEN=\${WHICH} exec "${command}" "${args[0]}"`;
    const servers = [{ ...odd(), command: 'sh', args: ['-c', script] }];
    const { harness } = await configured({ servers }, [call('environment')]);
    expect((await runTask(harness)).results[0].env.SEEN).toBe('its');
  });

  test.each([
    [{ command: 'cd arm && python server.py' }, 'Write command: bash, args: [-c, "cd arm && python server.py"]'],
    [{ command: 'cmd', args: ['/c', 'npx', '-y', 'maps'] }, 'Write command: npx, args: ["-y","maps"]'],
    [{ command, args: ['${workspaceFolder}/a'] }, 'which only an editor fills in'],
    [{ command: 'maps', headers: { a: 'b' } }, 'has `headers`, which need a `url`'],
    [{ command, args, hide: ['hnag'] }, 'The nearest is "hang"'],
  ])('%j is told what to write', async (maps, advice) => {
    expect(await refusalOf({ servers: { maps } })).toContain(advice);
  });
});

describe('an odd Tool', () => {
  const taking = (name: string, properties: object) => ({ name, inputSchema: { type: 'object', properties } });
  const LISTED = [
    { description: 'no name' },
    null,
    { name: 'text', inputSchema: { type: 'string' } },
    { name: 'encoded', inputSchema: '{"type":"object"}' },
    taking('misplaced', { coin: { type: 'string' }, required: ['coin'] }),
    taking('python', { speed: { type: 'float' } }),
    taking('dangling', { pose: { $ref: '#/$defs/Pose' } }),
    taking('twin', { a: {} }),
    taking('twin', { b: {} }),
    taking('anything', { value: true }),
    { name: 'either', inputSchema: { anyOf: [{ type: 'object' }] } },
    { name: 'arm/go 前', description: ['odd'], annotations: 'none', inputSchema: null },
    ...Array(2).fill({ name: 'repeated', inputSchema: { type: ['object', 'null'] } }),
  ];
  const entry = odd('listing', JSON.stringify(LISTED));

  test('costs a warning, and one that the configuration names stays and is refused', async () => {
    const config = { servers: [{ ...entry, halt: 'halt' }], controls: { approval: { tools: ['python'] } } };
    const { harness, model } = await configured(config, [call('python', { speed: 1 })]);
    expect(namesOf(harness).slice(5, -1)).toEqual(['python', 'anything', 'either', 'arm/go 前', 'repeated']);
    expect(harness.warnings).toEqual(
      [
        /with no name, which are left out: 2/,
        /"text": its inputSchema does not describe an object. It is left out/,
        /"encoded"/,
        /"misplaced": .*properties\/required/,
        /"python": .*speed\/type.*Every call of it will be refused/,
        /"dangling": .*Pose/,
        /"twin": two different Tools/,
      ].map((line) => expect.stringMatching(line)),
    );
    expect((await runTask(harness)).results).toMatchObject([{ kind: 'invalid_tool_arguments' }]);
    expect(JSON.stringify(model.requests[0].tools)).not.toContain('float');
  });

  test("is a note in a robot's preflight", async () => {
    const config = { servers: [{ ...entry, halt: 'halt' }], llm: { provider: 'ollama', model: 'none' } };
    const { stdout } = await folder({ 'config.yaml': JSON.stringify(config) }).run(['--check', '--mode', 'robot']);
    expect(stdout).toMatch(/^! Tools +MCP server "odd" has an odd Tool/m);
    expect(stdout).not.toMatch(/^✗.*(odd Tool|no name)/m);
  });
});
