// What the tests against a real server share.

import { RelayClient } from "../../client/src/index.ts";
import { startProxy } from "./proxy.js";

/** Gives a test a game of its own, and leaves its rooms and stops its proxies when it ends. */
export function scene(context, server) {
  const game = `game ${crypto.randomUUID()}`;
  return {
    game,
    client(address = server.web) {
      const client = new RelayClient(address, { game });
      for (const name of ["join", "create", "joinOrCreate", "quickPlay", "rejoin"]) {
        const enter = client[name].bind(client);
        client[name] = async (...args) => {
          const room = await enter(...args);
          context.after(() => room.hangUp());
          return room;
        };
      }
      return client;
    },
    async proxy() {
      const proxy = await startProxy(server);
      context.after(() => proxy.stop());
      return proxy;
    },
  };
}
