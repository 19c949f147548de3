// What a client tells the relay itself.

import { checkBoolean, checkData, checkInteger, checkText, type Data, MAX_MEMBER_ID } from "../checks.ts";
import { Message } from "../message.ts";
import { shorten, utf8, Writer } from "../wire/bytes.ts";
import { type Properties, writeProperties } from "../wire/lobby.ts";
import { checkLabel, checkPassword, checkSize } from "./settings.ts";

/** In a message's header, this bit turns an id into the one member to leave out. Alone, it marks a command. */
export const EXCEPT = 2 ** 31;

const COMMAND_CHANNEL = 254;

export function checkMember(member: number): number {
  return checkInteger("a member id", member, 1, MAX_MEMBER_ID);
}

function command(type: number, write: (out: Writer) => unknown = () => {}): Message {
  const out = new Writer().u32(EXCEPT).u8(type);
  write(out);
  return new Message(COMMAND_CHANNEL, "reliable-ordered", out.finish());
}

function removal(type: number, member: number, text: string): Message {
  return command(type, (out) => out.u32(checkMember(member)).put(utf8(shorten(checkText("the text", text)))));
}

export const commands = {
  lock: (isLocked: boolean) => command(1, (out) => out.u8(Number(checkBoolean("isLocked", isLocked)))),
  kick: (member: number, text: string) => removal(2, member, text),
  list: (label: string) => command(3, (out) => out.put(checkLabel(label))),
  unlist: () => command(4),
  password: (password: string) => command(5, (out) => out.put(checkPassword(password))),
  size: (size: number) => command(6, (out) => out.u16(checkSize(size))),
  state: (state: Data) => command(7, (out) => out.put(checkData("a room's state", state, 262_144))),
  handOver: (member?: number) => command(8, (out) => member !== undefined && out.u32(checkMember(member))),
  ready: (request: number) => command(9, (out) => out.u32(request)),
  ban: (member: number, text: string) => removal(10, member, text),
  properties: (properties: Properties) => command(11, (out) => writeProperties(out, properties)),
  askRoundTrips: () => command(12),
};
