// The client for games whose rooms run code on the server.

import { BaseClient } from "./base-client.ts";
import { checkData, checkOptions, type Data, trimName } from "./checks.ts";
import { CONNECTION_OPTIONS, type ConnectionOptions } from "./options.ts";
import { type Platform, systemPlatform } from "./platform.ts";
import { checkGameName, checkTarget } from "./request.ts";
import { Room } from "./room.ts";

export interface ClientOptions extends ConnectionOptions {
  /** The game, as the server names it. Different games and versions never meet. */
  game: string;
  version: string;
}

export interface PayloadOptions {
  /** Up to 1,024 bytes for the room's `join`. */
  payload?: Data;
}

/** Joins one game's rooms on one server or fleet. It opens no socket until it is asked for a room. */
export class Client extends BaseClient<Room, PayloadOptions, PayloadOptions> {
  /** `address` is the server's web address, such as `wss://play.example.com`. */
  constructor(address: string | URL, options: ClientOptions);
  /** @internal */
  constructor(address: string | URL, options: ClientOptions, platform: Platform);
  constructor(address: string | URL, options: ClientOptions, platform = systemPlatform) {
    checkOptions("a client's options", options, ["game", "version", ...CONNECTION_OPTIONS]);
    const game = checkGameName(options.game);
    const version = trimName("the game's version", options.version);
    super(platform, checkTarget(address, game, version, options), {
      optionNames: () => ["payload"],
      payload: ({ payload = "" }) => checkData("a join's payload", payload, 1024).slice(),
      open: (platform, request) => new Room(platform, request),
    });
  }
}
