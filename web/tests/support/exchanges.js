// What Node and the browsers both do with a member that echoes. It uses nothing that a browser lacks.

export const DELIVERIES = ["unreliable", "newest-only", "reliable-unordered", "reliable-ordered"];

/** The longest message that the relay takes, which with its header is 1 MiB. */
export const LONGEST = 2 ** 20 - 4;

export function echo(room) {
  room.on("message", ({ from, bytes, channel, delivery }) =>
    room.send(bytes, { to: from, channel, delivery }),
  );
}

/** Bytes that differ from piece to piece, so that one out of place shows. */
function pattern(length) {
  return Uint8Array.from({ length }, (_, index) => (index + 7 * (index >> 8) + length) % 251);
}

/** Sends a message, and describes its echo. An unreliable one is repeated until one comes. */
export function bounce(room, length, delivery, channel = 0) {
  const sent = pattern(length);
  const send = () => room.send(sent, { channel, delivery });
  const repeat = delivery.startsWith("reliable") ? undefined : setInterval(send, 500);
  return new Promise((resolve, reject) => {
    room.closed.then(reject);
    const stop = room.on("message", (message) => {
      if (message.channel !== channel) return;
      stop();
      const isIntact =
        message.bytes.length === length && message.bytes.every((byte, index) => byte === sent[index]);
      resolve({ from: message.from, delivery: message.delivery, isIntact });
    });
    send();
  }).finally(() => clearInterval(repeat));
}

/** Bounces an empty, a short and a split message by each delivery. */
export async function bounceEveryDelivery(room) {
  const echoes = [];
  for (const delivery of DELIVERIES) {
    for (const length of [0, 100, 16_380])
      echoes.push(await bounce(room, length, delivery, 10 + echoes.length));
  }
  return echoes;
}

export const EVERY_DELIVERY_INTACT = DELIVERIES.flatMap((delivery) =>
  Array(3).fill({ from: 1, delivery, isIntact: true }),
);

/** Sends numbered reliable messages, and gives the numbers as they come back. */
export function bounceNumbers(room, count) {
  const numbers = [];
  return new Promise((resolve, reject) => {
    room.closed.then(reject);
    room.on("message", ({ channel, text }) => {
      if (channel === 1 && numbers.push(Number(text)) === count) resolve(numbers);
    });
    for (let number = 0; number < count; number++) room.send(String(number).padEnd(200), { channel: 1 });
  });
}
