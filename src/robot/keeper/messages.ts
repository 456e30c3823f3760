/** What Thea and its keeper say to each other. */
import type { Config, Reached } from '../../protocols/index.ts';

/** What a keeper needs in order to reach the robot by itself. */
export interface KeeperSetup {
  /** The URL of a module that is a `Reach`. */
  reach: string;
  config: Config;
  factory?: string;
}

export interface Reach {
  reach(orders: KeeperSetup): Promise<Reached>;
}

export type ToKeeper =
  | { type: 'orders'; orders: KeeperSetup; silenceMs: number }
  /** A motion call is open. */
  | { type: 'guard'; id: number }
  | { type: 'alive' | 'rest' };

export type FromKeeper = { type: 'ready'; problem?: string } | { type: 'guarding'; id: number } | { type: 'fired' };
