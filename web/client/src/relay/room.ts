// A room in which the server forwards messages between members, one of whom is the host.

import { BaseRoom } from "../base-room.ts";
import { checkOptions, type Data } from "../checks.ts";
import { checkMessage, type Message, type SendOptions } from "../message.ts";
import type { Platform } from "../platform.ts";
import type { JoinRequest } from "../seat/search.ts";
import type { SeatEvent } from "../seat/seat.ts";
import { Writer } from "../wire/bytes.ts";
import type { Properties } from "../wire/lobby.ts";
import { checkMember, commands } from "./commands.ts";
import { HOST, RELAY_EVENTS, type RelayEvents } from "./events.ts";
import { View } from "./view.ts";

export interface RelaySendOptions extends SendOptions {
  /** The one member that the message is for. By default it is for all the others. */
  to?: number;
  /** The one member to leave out. */
  except?: number;
}

/**
 * A seat in a relay room. Add its listeners before you `await` anything else, and no event is missed.
 *
 * The methods that are for the host throw on a guest.
 */
export class RelayRoom extends BaseRoom<RelayEvents> {
  #view: View;
  /** A command that waits for earlier messages is dropped if the client has had to stand by since. */
  #standByCount = 0;

  /** @internal */
  constructor(platform: Platform, request: JoinRequest) {
    super(platform, request, RELAY_EVENTS);
    this.#view = new View({
      joined: (isReturn) => this.finishJoining(isReturn),
      emit: (name, event) => this.emit(name, event),
      standBy: (request) => {
        this.#standByCount++;
        this.#commandAfterMessages(commands.ready(request));
      },
    });
  }

  /** This client's id. The host's is always 1, so a change of host can change it. */
  get member(): number {
    return this.#view.member;
  }

  get isHost(): boolean {
    return this.member === HOST;
  }

  /** The ids of the other members that this client has heard of, in order. */
  get others(): number[] {
    return this.#view.others;
  }

  override get isAway(): boolean {
    return this.#view.isAway && this.isOpen;
  }

  /**
   * Queues a message for other members: 4 bytes under 1 MiB if it is reliable, and under 16 KiB if not.
   * Returns false if the room has been left or has closed.
   */
  send(data: Data, options: RelaySendOptions = {}): boolean {
    checkOptions("a message's options", options, ["to", "except", "channel", "delivery"]);
    const { to, except, ...rest } = options;
    if (to !== undefined && except !== undefined)
      throw new TypeError("give a message `to` or `except`, not both");
    for (const member of [to, except]) if (member !== undefined) checkMember(member);
    const header = this.#view.header(to, except);
    const message = checkMessage(data, rest, new Writer().u32(header ?? 0).finish());
    return header === undefined ? this.isOpen : this.seat.send(message);
  }

  /** For the host: refuses newcomers, or lets them in again. */
  setLocked(isLocked: boolean): void {
    this.#command(commands.lock(isLocked));
  }

  /** For the host: lists the room with this label, or with `null` takes it off the list. */
  setLabel(label: string | null): void {
    this.#command(label === null ? commands.unlist() : commands.list(label));
  }

  /** For the host: replaces what the room is found by while it is public. */
  setProperties(properties: Properties): void {
    this.#command(commands.properties(properties));
  }

  /** For the host: sets the password that newcomers need, or with `""` asks for none. */
  setPassword(password: string): void {
    this.#command(commands.password(password));
  }

  /** For the host: sets the most members. Those that are here stay. */
  setSize(size: number): void {
    this.#command(commands.size(size));
  }

  /** For the host of a room that holds seats or migrates: keeps up to 256 KiB on the server, for the next host. */
  setState(state: Data): void {
    this.#command(commands.state(state));
  }

  /** For the host: asks for the event `roundTrips`. */
  askRoundTrips(): void {
    this.#command(commands.askRoundTrips());
  }

  /** For the host: removes a member, which first gets every reliable message that was sent before this. */
  kick(member: number, text = ""): void {
    const command = commands.kick(member, text);
    if (this.#mayCommand()) this.#commandAfterMessages(command);
  }

  /** For the host: as `kick`, and the server keeps the member out for as long as the room lasts. */
  ban(member: number, text = ""): void {
    const command = commands.ban(member, text);
    if (this.#mayCommand()) this.#commandAfterMessages(command);
  }

  /** For the host of a room that migrates: makes this member the host, or the server's choice, and stays as a guest. */
  handOver(member?: number): void {
    const command = commands.handOver(member);
    if (this.#mayCommand()) this.#commandAfterMessages(command);
  }

  /** @internal */
  protected override handle(event: SeatEvent): void {
    this.#view.take(event);
  }

  #mayCommand(): boolean {
    if (!this.isHost) throw new Error("only the room's host can do that; check isHost first");
    return this.isOpen && !this.#view.isBetweenRoles;
  }

  #command(command: Message): void {
    if (this.#mayCommand()) this.seat.send(command);
  }

  /** Channels do not wait for each other, so the command would otherwise overtake messages on other channels. */
  #commandAfterMessages(command: Message): void {
    const standByCount = this.#standByCount;
    this.seat.whenFlushed((hasArrived) => {
      if (hasArrived && standByCount === this.#standByCount) this.seat.sendUncapped(command);
    });
  }
}
