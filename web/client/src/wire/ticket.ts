// A ticket: proof that a seat is this client's, in the text that the Rust and Godot clients use too.

import { hostOf } from "../address.ts";
import { checkText } from "../checks.ts";
import { Reader, Writer } from "./bytes.ts";

const PREFIX = "nodestrike-ticket-1.";

export interface Ticket {
  secret: Uint8Array;
  serverKey: Uint8Array;
  member: number;
  game: string;
  version: string;
  room: string;
  /** The host that the client dialled, or nothing if that was over UDP. */
  webHost: string;
}

export function formatTicket({ secret, serverKey, member, game, version, room, webHost }: Ticket): string {
  const to = new Writer().put(secret).put(serverKey).u32(member).text(game).text(version).text(room);
  const bytes = (webHost ? to.text(webHost) : to).finish();
  const base64 = btoa(String.fromCharCode(...bytes));
  return PREFIX + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** It goes out before the server has proved anything but its name, so another host must never be shown it. */
export function isTicketFor(ticket: Ticket, game: string, version: string, address: string): boolean {
  return ticket.game === game && ticket.version === version && ["", hostOf(address)].includes(ticket.webHost);
}

/** Its errors never repeat the text, which may be secret. */
export function parseTicket(given: string): Ticket {
  const text = checkText("a ticket", given).trim();
  if (!text.startsWith(PREFIX)) throw new TypeError(`that is not a ticket, which starts with ${PREFIX}`);
  try {
    const binary = atob(text.slice(PREFIX.length).replaceAll("-", "+").replaceAll("_", "/"));
    const from = new Reader(Uint8Array.from(binary, (character) => character.charCodeAt(0)));
    return {
      secret: from.take(16),
      serverKey: from.take(32),
      member: from.u32(),
      game: from.text(),
      version: from.text(),
      room: from.text(),
      webHost: from.remaining > 0 ? from.text() : "",
    };
  } catch {
    throw new TypeError("the ticket is damaged or cut short");
  }
}
