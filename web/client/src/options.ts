// What a game passes to a client.

import type { Filter, Properties } from "./wire/lobby.ts";

/** Times are in milliseconds. */
export interface ConnectionOptions {
  /** How long a join waits for the server's answer. 10,000 by default. */
  connectTimeout?: number;
  /** The silence that ends a connection, if that is shorter than the server's own limit. */
  timeout?: number;
  /** Sends tokens over `ws://` to other machines, where anyone on the path can steal them. */
  trustAnyServer?: boolean;
}

export interface RequestOptions {
  /** A JWT from your backend, for a server that asks for one. */
  token?: string;
  /** Gives up the request. It does nothing to a room that has been joined. */
  signal?: AbortSignal;
}

export interface SeatOptions extends RequestOptions {
  /** Takes back an earlier `room.ticket`'s seat if that is still held, and otherwise goes on as it would have. */
  ticket?: string | null;
}

export interface JoinOptions extends SeatOptions {
  /** The id to have in the room, from 2 up. */
  member?: number;
  /** Goes on asking for so many milliseconds if there is no such room, since its host may not have opened it yet. */
  waitForRoom?: number;
}

export interface CreateOptions extends SeatOptions {
  /** What the room is found by, while it is public. */
  properties?: Properties;
}

export interface JoinOrCreateOptions extends CreateOptions {
  /** The id to have in the room, from 2 up. A room's creator always gets 1. */
  member?: number;
}

export interface QuickPlayOptions extends JoinOrCreateOptions {
  filter?: Filter;
}

export interface ListOptions extends RequestOptions {
  filter?: Filter;
  /** Starts after the room with this name, which need not still be open. */
  after?: string;
}

const REQUEST = ["token", "signal"];
const CREATE = [...REQUEST, "ticket", "properties"];

export const CONNECTION_OPTIONS = ["connectTimeout", "timeout", "trustAnyServer"];

export const OPTIONS_BY_INTENT = {
  join: [...REQUEST, "ticket", "member", "waitForRoom"],
  create: CREATE,
  joinOrCreate: [...CREATE, "member"],
  quickPlay: [...CREATE, "member", "filter"],
  list: [...REQUEST, "filter", "after"],
  return: REQUEST,
};
