import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { eventsOf, folder } from '../cli/launch.ts';
import { launchChromium } from '../support/chromium.ts';

const DIR = process.env.JAEGER_DIR!;
const PATIENCE = { timeout: 60_000, interval: 250 };
const QUERY = ['query.http-server', 'query.grpc-server', 'admin.http'];
const COLLECTOR = ['otlp.http', 'otlp.grpc', 'grpc-server', 'http-server'].map((name) => `collector.${name}`);

/** Starts one of Jaeger's programs with each of these servers on a free loopback port, and without tracing itself. */
async function start(program: string, names: string[]) {
  const servers = names.map(() => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const hosts = servers.map((server) => `127.0.0.1:${(server.address() as AddressInfo).port}`);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  const urlOf = (name: string) => `http://${hosts[names.indexOf(name)]}`;
  const env = {
    SPAN_STORAGE_TYPE: 'memory',
    JAEGER_DISABLED: 'true',
    OTEL_TRACES_SAMPLER: 'always_off',
    OTEL_EXPORTER_OTLP_ENDPOINT: urlOf(names.at(-1)!),
  };
  const flags = names.map((name, index) => `--${name}.host-port=${hosts[index]}`);
  const child = spawn(join(DIR, program), [...flags, '--log-level=error'], { env, stdio: 'inherit' });
  onTestFinished(() => void child.kill('SIGKILL'));
  await vi.waitFor(async () => expect((await fetch(urlOf('admin.http'))).ok).toBe(true), PATIENCE);
  return urlOf;
}

test("Jaeger shows the demo's trace", async () => {
  const jaeger = await start('all-in-one', [...QUERY, ...COLLECTOR]);
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: jaeger('collector.otlp.http') };
  const { stdout, code } = await folder().run(['demo', '--json'], { env });
  expect(code).toBe(0);
  const count = (type: string) => eventsOf(stdout).filter((event) => event.type === type).length;

  const trace = await vi.waitFor(async () => {
    const { data } = await (await fetch(`${jaeger('query.http-server')}/api/traces?service=thea`)).json();
    expect(data).toHaveLength(1);
    const named = (name: string) => data[0].spans.filter(({ operationName }) => operationName.startsWith(name));
    expect(['invoke_agent', 'turn', 'chat', 'segment', 'verdict', 'goal'].map((name) => named(name).length)).toEqual([
      1,
      eventsOf(stdout).at(-1).turns,
      ...['model_response', 'segment_started', 'verdict', 'goal_verdict'].map(count),
    ]);
    return data[0];
  }, PATIENCE);
  expect(trace.spans.flatMap(({ warnings }) => warnings ?? [])).toEqual([]);

  const ui = (await start('ui/bin/jaeger-query', QUERY))('query.http-server');
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1400, height: 1500 } });
  await page.route(`${ui}/api/**`, async (route) => {
    const url = route.request().url().replace(ui, jaeger('query.http-server'));
    await route.fulfill({ response: await route.fetch({ url }) });
  });
  await page.goto(`${ui}/trace/${trace.traceID}`);
  await page.getByText('execute_tool pick_object').first().waitFor();
  await page.screenshot({ path: join(DIR, 'demo.png') });
});
