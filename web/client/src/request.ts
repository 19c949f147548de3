// Turns a game's options into a request, and says what is wrong with them before anything is sent.

import { checkAddress, isPrivate } from "./address.ts";
import {
  checkBoolean,
  checkInteger,
  checkMilliseconds,
  checkName,
  MAX_MEMBER_ID,
  trimName,
} from "./checks.ts";
import type { ConnectionOptions, JoinOptions, ListOptions, QuickPlayOptions } from "./options.ts";
import type { JoinRequest } from "./seat/search.ts";
import { type Enter, encodeEnter, type Intent } from "./wire/enter.ts";
import { MOST_PROPERTIES } from "./wire/lobby.ts";
import { isTicketFor, parseTicket } from "./wire/ticket.ts";

export type AnyOptions = JoinOptions & QuickPlayOptions & ListOptions;

/** What all of a client's requests have in common. */
export interface Target extends Required<ConnectionOptions> {
  address: string;
  game: string;
  version: string;
}

export function checkTarget(
  address: string | URL,
  game: string,
  version: string,
  options: ConnectionOptions,
): Target {
  const { connectTimeout = 10_000, timeout = 0, trustAnyServer = false } = options;
  return {
    address: checkAddress(address),
    game,
    version,
    connectTimeout: checkMilliseconds("connectTimeout", connectTimeout),
    timeout: checkMilliseconds("timeout", timeout),
    trustAnyServer: checkBoolean("trustAnyServer", trustAnyServer),
  };
}

export function checkGameName(typed: string): string {
  const name = trimName("the game's name", typed);
  if (name === "") throw new RangeError("the game needs a name");
  return name;
}

export function buildRequest(
  target: Target,
  intent: Intent,
  room: string,
  options: AnyOptions,
  payload?: Uint8Array,
): JoinRequest {
  const { game, version, ...connection } = target;
  const { token = "", member, after = "", waitForRoom = 0, properties, filter } = options;
  const ticket = options.ticket ? parseTicket(options.ticket) : undefined;
  const enter: Enter = {
    intent,
    game,
    version,
    room: trimName("a room's name", room),
    number: member === undefined ? 0 : checkInteger("a member id", member, 2, MAX_MEMBER_ID),
    token: trimName("a token", token, 1000),
    payload,
    after: checkName("after", after),
    ticketSecret: ticket && isTicketFor(ticket, game, version, target.address) ? ticket.secret : undefined,
    properties,
    filter,
  };
  if (enter.room === "" && (intent === "join" || intent === "joinOrCreate")) {
    throw new RangeError("joining needs a room's name or its join code");
  }
  if (enter.token && !isPrivate(target.address) && !target.trustAnyServer) {
    throw new TypeError(
      `a token sent to ${target.address} could be stolen; use wss://, or set trustAnyServer`,
    );
  }
  // Encoding checks the properties and the filter.
  encodeEnter(enter);
  if (
    intent === "quickPlay" &&
    Object.keys({ ...properties, ...filter?.properties }).length > MOST_PROPERTIES
  ) {
    throw new RangeError(
      `a room has at most ${MOST_PROPERTIES} properties, with those that its filter names`,
    );
  }
  // It may be sent again later, by when the game may have changed its objects.
  return {
    ...connection,
    enter: structuredClone(enter),
    waitForRoom: checkMilliseconds("waitForRoom", waitForRoom),
  };
}
