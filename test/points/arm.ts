import { join } from 'node:path';
import sharp from 'sharp';
import { folder, ROOT } from '../cli/launch.ts';

export const server = (name: string, ...args: (string | number)[]) => ({
  name,
  command: process.execPath,
  args: [join(ROOT, 'test/points/arm-server.mjs'), ...args.map(String)],
});
/** The arguments are those of arm-server.mjs. */
export const arm = (...args: (string | number)[]) => ({
  servers: [server('arm', ...args)],
  robot: { mcp: { server: 'arm' } },
});
export const TWO_ARMS = { servers: ['left', 'right'].map((name) => ({ ...server(name), prefix: `${name}_` })) };

export const site = (config: object, files = {}) =>
  folder({ 'config.yaml': JSON.stringify(config), '.env': 'THEA_MODE=robot', ...files });

export const at = (u: number, v: number, camera = 'front', label?: string) => ({
  camera,
  u,
  v,
  ...(label && { label }),
});

/** The size of a picture, and the middle of the pixels that have this colour, as someone who looks at it would find. */
export async function find(
  bytes: Buffer,
  fits = (red: number, green: number, _blue: number) => red > 200 && green < 60,
) {
  const { data, info } = await sharp(bytes).removeAlpha().raw().toBuffer({ resolveWithObject: true });
  let [u, v, count] = [0, 0, 0];
  for (let pixel = 0; pixel < info.width * info.height; pixel++)
    if (fits(data[3 * pixel]!, data[3 * pixel + 1]!, data[3 * pixel + 2]!))
      [u, v, count] = [u + (pixel % info.width), v + Math.floor(pixel / info.width), count + 1];
  return { u: Math.round(u / count), v: Math.round(v / count), width: info.width, height: info.height };
}

export const distance = (a: { u: number; v: number }, b: { u: number; v: number }) => Math.hypot(a.u - b.u, a.v - b.v);
