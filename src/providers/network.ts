/** How a request reaches a model: directly, or through the proxy that the environment names. */
import { BlockList, isIP } from 'node:net';
import { ModelError } from '../protocols/model.ts';

/** Node's own fetch gives up on a server that is silent for this long, whatever the deadline. */
const NODE_PATIENCE_SEC = 300;
const LOOPBACK = ['localhost', '127.0.0.0/8', '::1', '0.0.0.0'];

export interface Proxy {
  /** It may hold a login, so a message names only its `source`, the variable. */
  address: string;
  source: string;
}

export function proxyFor(url: URL, env: Readonly<Record<string, string | undefined>>): Proxy | undefined {
  const lower = `${url.protocol.slice(0, -1)}_proxy`;
  const source = [lower, lower.toUpperCase()].find((name) => env[name]?.trim());
  const exempt = `${env.no_proxy ?? ''},${env.NO_PROXY ?? ''}`.toLowerCase().split(/[\s,]+/);
  if (!source || [...LOOPBACK, ...exempt].some((entry) => covers(entry, url))) return undefined;
  const address = env[source]!.trim();
  return { address: address.includes('://') ? address : `http://${address}`, source };
}

/** undici's own reading of NO_PROXY knows no subnets, which is how a lab lists its machines. */
function covers(entry: string, { hostname, host, port, protocol }: URL): boolean {
  const bare = hostname.replace(/^\[|\]$/g, '');
  const [, base = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  const version = isIP(base);
  if (version && version === isIP(bare) && Number(bits) <= (version === 4 ? 32 : 128)) {
    const [subnet, family] = [new BlockList(), version === 4 ? 'ipv4' : 'ipv6'] as const;
    subnet.addSubnet(base, Number(bits), family);
    return subnet.check(bare, family);
  }
  const names = [bare, hostname, port ? host : `${host}:${protocol === 'https:' ? 443 : 80}`];
  return entry === '*' || names.some((name) => `.${name}`.endsWith(`.${entry.replace(/^\*?\./, '')}`));
}

/** The program's own fetch wherever that will do, so that a dispatcher which it has set still applies. */
export async function openFetch(proxy: Proxy | undefined, timeoutSec: number): Promise<typeof fetch> {
  if (!proxy && timeoutSec <= NODE_PATIENCE_SEC) return (input, init) => fetch(input, init);
  if (proxy && !(URL.canParse(proxy.address) && /^https?:/i.test(proxy.address)))
    throw new ModelError(
      'fatal',
      `${proxy.source} is not an HTTP proxy's address. Write it like http://proxy:3128, or add the model's host to NO_PROXY`,
    );
  const undici = await import('undici');
  // The attempt's own deadline ends every wait.
  const patient = { headersTimeout: 0, bodyTimeout: 0 };
  const dispatcher = proxy
    ? new undici.ProxyAgent({ uri: proxy.address, proxyTunnel: false, ...patient })
    : new undici.Agent(patient);
  const send = (input: string, init?: object): Promise<unknown> => undici.fetch(input, { ...init, dispatcher });
  return send as typeof fetch;
}
