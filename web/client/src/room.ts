// A room whose code runs on the server.

import { BaseRoom, type BaseRoomEvents } from "./base-room.ts";
import type { Data } from "./checks.ts";
import { checkMessage, type Message, type SendOptions } from "./message.ts";
import type { Platform } from "./platform.ts";
import type { JoinRequest } from "./seat/search.ts";
import type { SeatEvent } from "./seat/seat.ts";

export interface RoomEvents extends BaseRoomEvents {
  message: Message;
  /** The room needs more than its share of the server's time, and is being slowed. */
  throttled: undefined;
}

/** A seat in a room. Add its listeners before you `await` anything else, and no event is missed. */
export class Room extends BaseRoom<RoomEvents> {
  /** @internal */
  constructor(platform: Platform, request: JoinRequest) {
    super(platform, request, ["message", "throttled"]);
  }

  /** This client's id in the room. */
  get member(): number {
    return this.seat.ticket?.member ?? 0;
  }

  /**
   * Queues a message for the room: up to 1 MiB if it is reliable, and 16 KiB if not.
   * Returns false if the room has been left or has closed.
   */
  send(data: Data, options: SendOptions = {}): boolean {
    return this.seat.send(checkMessage(data, options));
  }

  /** @internal */
  protected override handle(event: SeatEvent): void {
    if (event.type === "joined") this.finishJoining(event.isReturn);
    else if (event.type === "message") this.emit("message", event.message);
    else if (event.type === "back") this.emit("back", { isFreshStart: event.isFreshStart });
    else if (event.type === "retiring") this.emit("retiring", { closesIn: event.closesIn });
    else if (event.type === "closed") this.emit("close", event.error);
    else this.emit(event.type, undefined);
  }
}
