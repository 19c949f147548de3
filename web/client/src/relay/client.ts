// The client for games with no code on the server.

import { BaseClient } from "../base-client.ts";
import { checkOptions } from "../checks.ts";
import { CONNECTION_OPTIONS, type ConnectionOptions } from "../options.ts";
import { type Platform, systemPlatform } from "../platform.ts";
import { checkGameName, checkTarget } from "../request.ts";
import { RelayRoom } from "./room.ts";
import {
  encodeSettings,
  GUEST_OPTIONS,
  type GuestOptions,
  HOST_OPTIONS,
  type HostOptions,
} from "./settings.ts";

export interface RelayClientOptions extends ConnectionOptions {
  /** Your game and its version, such as `space chess 1.0`. Different games never meet. */
  game: string;
}

/** Joins and hosts one game's relay rooms on one server or fleet. It opens no socket until it is asked for a room. */
export class RelayClient extends BaseClient<RelayRoom, GuestOptions, HostOptions> {
  /** `address` is the server's web address, such as `wss://play.example.com`. */
  constructor(address: string | URL, options: RelayClientOptions);
  /** @internal */
  constructor(address: string | URL, options: RelayClientOptions, platform: Platform);
  constructor(address: string | URL, options: RelayClientOptions, platform = systemPlatform) {
    checkOptions("a client's options", options, ["game", ...CONNECTION_OPTIONS]);
    // To the server, the game is the relay, and the player's game is its version.
    super(platform, checkTarget(address, "relay", checkGameName(options.game), options), {
      optionNames: (intent) => (intent === "join" ? GUEST_OPTIONS : HOST_OPTIONS),
      payload: encodeSettings,
      open: (platform, request) => new RelayRoom(platform, request),
    });
  }
}
