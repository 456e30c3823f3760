import { LRUCache } from 'lru-cache';

/** The pictures of every live session, as base64. Those unused the longest go first; the run log still has them. */
export type PictureStore = LRUCache<string, string>;

export const pictureStore = (): PictureStore =>
  new LRUCache({ maxSize: 192 * 2 ** 20, sizeCalculation: (base64) => base64.length || 1 });
