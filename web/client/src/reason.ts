// Why a connection was refused or has ended.

/** Each reason's label and meaning, at the index that is its number on the wire. */
const REASONS = [
  ["left", "the client left"],
  ["wrong_version", "the server and the client speak different versions of Link; update the older one"],
  ["full", "the server or the room is full"],
  ["bad_token", "the server needs a valid token for this room"],
  ["wrong_game", "the server does not serve this game"],
  ["wrong_game_version", "the server does not serve this version of the game"],
  ["kicked", "kicked from the room"],
  ["too_slow", "one end was too slow to take or finish its messages"],
  ["too_fast", "one end sent faster than the other allows"],
  ["timed_out", "the connection timed out"],
  ["shutting_down", "the server is shutting down"],
  ["server_restarted", "the server restarted"],
  ["no_such_room", "there is no such room"],
  ["room_exists", "a room of that name exists already"],
  ["wrong_password", "the password is wrong"],
  ["locked", "the room is locked"],
  ["refused", "the room refused"],
  ["room_closed", "the room has closed"],
  ["room_failed", "the room's code failed on the server"],
  ["replaced", "the same player has connected again"],
  ["id_taken", "another member has that id"],
  ["rate_limited", "too many connections, new rooms or failed attempts from this address; try again later"],
  ["protocol_violation", "one end broke the protocol"],
  ["no_answer", "the server did not answer; check its address, its certificate and its --web-origin"],
  ["wrong_key", "the server's key is not the pinned one"],
  ["unknown_host", "the server's name could not be looked up"],
  ["path_mtu", "the network path's MTU is too small"],
  ["over_share", "the room or the address took more than its share of the server"],
  ["lookup_failed", "the name server did not answer"],
  ["seat_lost", "the seat is no longer held; join again"],
  ["banned", "banned from the room or the server"],
  ["unavailable", "the server cannot do that just now"],
  ["sent_on", "the client was sent on to another room or server, and did not get there"],
] as const;

/** A reason's label. `other` is one from a later release. */
export type Reason = (typeof REASONS)[number][0] | "other";

export function reasonOf(code: number): Reason {
  return REASONS[code]?.[0] ?? "other";
}

/** Why a join failed, or a room was left. `message` is for people, and `reason` is for code. */
export class NodeStrikeError extends Error {
  override readonly name = "NodeStrikeError";
  readonly reason: Reason;
  /** The reason's number on the wire. */
  readonly code: number;
  /** What the server, the room or its host added. Another player may have written it. */
  readonly text: string;

  constructor(reason: Exclude<Reason, "other"> | number, text = "") {
    const code = typeof reason === "number" ? reason : REASONS.findIndex(([label]) => label === reason);
    const meaning =
      REASONS[code]?.[1] ?? `the server gave the reason ${code}, which this client does not know`;
    super(text ? `${meaning}: ${JSON.stringify(text)}` : meaning);
    this.reason = reasonOf(code);
    this.code = code;
    this.text = text;
  }
}

export function violation(what: string): NodeStrikeError {
  return new NodeStrikeError("protocol_violation", what);
}
