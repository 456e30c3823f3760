import { messageOf, type ObservationProvider, type Visual } from '../../protocols/index.ts';
import { type Frame, type Odometry, yawOf } from './messages.ts';
import type { Sensor } from './sensor.ts';

/** For each raw encoding: the bytes of a pixel, and where its red, green and blue are. */
const LAYOUTS: Record<string, [bytes: number, red: number, green: number, blue: number]> = {
  rgb8: [3, 0, 1, 2],
  bgr8: [3, 2, 1, 0],
  rgba8: [4, 0, 1, 2],
  bgra8: [4, 2, 1, 0],
  mono8: [1, 0, 0, 0],
};

/** Only what was measured after the request counts: a frame from before a motion ended is no evidence of it. */
export function rosObservation(cameras: Map<string, Sensor<Frame>>, odometry?: Sensor<Odometry>): ObservationProvider {
  return {
    async observe({ signal }) {
      const since = performance.now();
      const missing: string[] = [];
      const note = (name: string) => (error: unknown) => void missing.push(`${name}: ${messageOf(error)}`);
      const [pose, ...pictures] = await Promise.all([
        odometry?.read(signal, since).then(describePose, note('odometry')),
        ...[...cameras].map(([name, camera]) =>
          camera
            .read(signal, since)
            .then((frame) => pictureOf(name, frame))
            .catch(note(name)),
        ),
      ]);
      const visuals = pictures.filter((picture) => picture !== undefined);
      if (cameras.size ? !visuals.length : !pose) throw new Error(missing.join('; '));
      return { summary: pose, visuals, ...(missing.length && { missing }) };
    },
  };
}

function describePose({ header, pose: { pose } }: Odometry): string {
  const yaw = yawOf(pose.orientation);
  const place = `x ${pose.position.x.toFixed(2)} m, y ${pose.position.y.toFixed(2)} m, yaw ${yaw.toFixed(2)} rad`;
  return `The base is at ${place}${header.frame_id && `, in the ${header.frame_id} frame`}.`;
}

export async function pictureOf(name: string, frame: Frame): Promise<Visual> {
  const bytes = typeof frame.data === 'string' ? Buffer.from(frame.data, 'base64') : Buffer.from(frame.data);
  if (!('encoding' in frame)) {
    const magic = bytes.toString('hex', 0, 3);
    if (magic !== 'ffd8ff' && magic !== '89504e') throw new Error('its picture is neither JPEG nor PNG');
    return { name, mime_type: magic === 'ffd8ff' ? 'image/jpeg' : 'image/png', data: bytes.toString('base64') };
  }
  const { width, height, step, encoding } = frame;
  if (!Object.hasOwn(LAYOUTS, encoding))
    throw new Error(
      `its encoding is ${encoding}. Use a compressed topic, or one of ${Object.keys(LAYOUTS).join(', ')}`,
    );
  const [size, red, green, blue] = LAYOUTS[encoding]!;
  if (step < width * size || bytes.length < step * height) throw new Error('its picture is shorter than its size says');
  const rgb = Buffer.allocUnsafe(width * height * 3);
  for (let row = 0, to = 0; row < height; row++)
    for (let from = row * step, end = from + width * size; from < end; from += size) {
      rgb[to++] = bytes[from + red]!;
      rgb[to++] = bytes[from + green]!;
      rgb[to++] = bytes[from + blue]!;
    }
  const { default: sharp } = await import('sharp');
  const jpeg = await sharp(rgb, { raw: { width, height, channels: 3 } })
    .jpeg({ quality: 85 })
    .toBuffer();
  return { name, mime_type: 'image/jpeg', data: jpeg.toString('base64'), width, height };
}
