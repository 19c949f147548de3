// What a host chooses for its room, which travels as the join's payload.

import { checkBoolean, checkInteger, checkMilliseconds, checkText } from "../checks.ts";
import { Reader, utf8, Writer } from "../wire/bytes.ts";
import { type Properties, readProperties } from "../wire/lobby.ts";

const HOST_ONLY = 1;
const PUBLIC = 2;
const MIGRATES = 4;

const DEFAULT_SIZE = 128;

export interface GuestOptions {
  /** The room's password, or a guest's try at it. */
  password?: string;
}

/** Apart from the password, these count only if the room is created. */
export interface HostOptions extends GuestOptions {
  /** The most members, the host included, up to 1,024. 128 by default. */
  size?: number;
  /** Puts the room on the public list with this label, of up to 500 bytes. It may be empty. */
  label?: string;
  /** Guests hear of the host alone, and can send to it alone. */
  hostOnly?: boolean;
  /** For how many milliseconds the seat of a member that is away is kept. */
  hold?: number;
  /** Turns on host migration. A guest succeeds a host that leaves, hands over, or is away for so many milliseconds. */
  migrateHostAfter?: number;
}

export const GUEST_OPTIONS = ["password"];
export const HOST_OPTIONS = ["password", "size", "label", "hostOnly", "hold", "migrateHostAfter"];

/** How a room is set, as its new host finds it. */
export interface RoomSettings {
  /** Empty if there is none. */
  password: string;
  size: number;
  /** Only if the room is on the public list. */
  label: string | undefined;
  properties: Properties;
  isLocked: boolean;
  hostOnly: boolean;
  hold: number;
  migrateHostAfter: number | undefined;
}

export const checkPassword = (password: string) => utf8(checkText("a password", password, 1017));
export const checkLabel = (label: string) => utf8(checkText("a label", label, 500));
export const checkSize = (size: number) => checkInteger("a room's size", size, 1, 1024);

export function encodeSettings(options: HostOptions): Uint8Array {
  const { password = "", size, label, hostOnly = false, hold = 0, migrateHostAfter } = options;
  const flags =
    (checkBoolean("hostOnly", hostOnly) ? HOST_ONLY : 0) |
    (label === undefined ? 0 : PUBLIC) |
    (migrateHostAfter === undefined ? 0 : MIGRATES);
  const out = new Writer().u8(flags).u16(size === undefined ? 0 : checkSize(size));
  for (const text of [checkPassword(password), checkLabel(label === undefined ? "" : label)]) {
    out.u16(text.length).put(text);
  }
  if (hold !== 0 || migrateHostAfter !== undefined) {
    out.u32(checkMilliseconds("hold", hold));
    out.u32(migrateHostAfter === undefined ? 0 : checkMilliseconds("migrateHostAfter", migrateHostAfter));
  }
  if (out.length > 1024) {
    throw new RangeError(`the password and the label are together ${out.length - 1024} bytes too long`);
  }
  return out.finish();
}

export function decodeSettings(bytes: Uint8Array, isLocked: boolean): RoomSettings {
  const from = new Reader(bytes.length > 0 ? bytes : encodeSettings({}));
  const flags = from.u8();
  const size = from.u16() || DEFAULT_SIZE;
  const password = from.text(from.u16());
  const label = from.text(from.u16());
  const hold = from.remaining > 0 ? from.u32() : 0;
  const grace = from.remaining > 0 ? from.u32() : 0;
  return {
    password,
    size,
    label: flags & PUBLIC ? label : undefined,
    properties: from.remaining > 0 ? readProperties(from) : {},
    isLocked,
    hostOnly: (flags & HOST_ONLY) !== 0,
    hold,
    migrateHostAfter: flags & MIGRATES ? grace : undefined,
  };
}
