import { expect, onTestFinished } from 'vitest';
import { startBridge } from './bridge.ts';

/** A bridge that ends with the test, which fails if any message broke the ROS definitions. */
export async function standIn() {
  const bridge = await startBridge();
  onTestFinished(() => {
    bridge.close();
    expect(bridge.violations).toEqual([]);
  });
  return bridge;
}
