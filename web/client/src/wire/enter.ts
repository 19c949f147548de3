// Enter: the client's request for a room.

import { Writer } from "./bytes.ts";
import { type Filter, type Properties, writeFilter, writeProperties } from "./lobby.ts";

const ENTER = 1;

/** In the order of their numbers on the wire. */
const INTENTS = ["join", "create", "joinOrCreate", "list", "return", "quickPlay"] as const;

export type Intent = (typeof INTENTS)[number];

export interface Enter {
  intent: Intent;
  game: string;
  version: string;
  room: string;
  /** The member id that is wanted, or for a return, 1 if the client is reconnecting by itself. */
  number?: number;
  token?: string;
  payload?: Uint8Array;
  after?: string;
  ticketSecret?: Uint8Array;
  properties?: Properties;
  filter?: Filter;
  willAskAgain?: boolean;
  hops?: number;
  /** The rooms that quick play has chosen in vain. */
  refusedBy?: string[];
  /** The server that it was last sent on to, if that did not answer. */
  silentServer?: string;
}

export function encodeEnter(enter: Enter): Uint8Array {
  const nothing = new Uint8Array();
  const spelling = "";
  return new Writer()
    .u8(ENTER)
    .u8(INTENTS.indexOf(enter.intent))
    .text(enter.game)
    .text(enter.version)
    .text(enter.room)
    .u32(enter.number ?? 0)
    .text(enter.token ?? "")
    .bytes(enter.payload ?? nothing)
    .text(spelling)
    .text(enter.after ?? "")
    .bytes(enter.ticketSecret ?? nothing)
    .bytes(encodeSearch(enter))
    .finish();
}

function encodeSearch(enter: Enter): Uint8Array {
  const { willAskAgain, hops = 0, properties = {}, filter = {}, refusedBy = [], silentServer } = enter;
  const canChangeServer = 1;
  const out = new Writer().u8(canChangeServer | (willAskAgain ? 2 : 0)).u8(hops);
  writeProperties(out, properties);
  writeFilter(out, filter);
  out.u8(refusedBy.length);
  for (const room of refusedBy) out.text(room);
  if (silentServer) out.text(silentServer);
  return out.finish();
}
