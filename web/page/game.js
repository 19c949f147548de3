// Generated from web/page/src and web/client/src. To change it, edit those and run `npm run page` in web/.

// page/src/walker.ts
var GRID_SIZE = 20;
var OBJECTIVE_COUNT = 8;
var PLAYER_STRIDE = 2654435761;
function isSameCell(first, second) {
  return first.x === second.x && first.y === second.y;
}
function clampToGrid({ x, y }) {
  const clamp = (value) => Math.min(Math.max(value, 0), GRID_SIZE - 1);
  return { x: clamp(x), y: clamp(y) };
}
function stepToward(from, to) {
  const x = to.x - from.x;
  const y = to.y - from.y;
  return Math.abs(x) >= Math.abs(y) ? { x: Math.sign(x), y: 0 } : { x: 0, y: Math.sign(y) };
}
function seededCells(seed) {
  let state = seed >>> 0;
  return () => {
    state = Math.imul(state, 1664525) + 1013904223 >>> 0;
    const index = Math.floor(state * GRID_SIZE * GRID_SIZE / 2 ** 32);
    return { x: index % GRID_SIZE, y: Math.floor(index / GRID_SIZE) };
  };
}
var Walker = class {
  cell;
  objectives = [];
  score = 0;
  #nextCell;
  constructor(seed, player) {
    this.cell = seededCells(seed + Math.imul(player + 1, PLAYER_STRIDE))();
    this.#nextCell = seededCells(seed);
    while (this.objectives.length < OBJECTIVE_COUNT) this.objectives.push(this.#spawn());
  }
  /** The nearest objective. */
  get goal() {
    const distance = ({ x, y }) => Math.abs(x - this.cell.x) + Math.abs(y - this.cell.y);
    return this.objectives.reduce((best, next) => distance(next) < distance(best) ? next : best);
  }
  /** The bot collects the goal that it stands on, or else steps toward it. */
  stepAsBot() {
    if (isSameCell(this.cell, this.goal)) this.#collect();
    else this.#move(stepToward(this.cell, this.goal));
  }
  stepByHand(step2) {
    this.#move(step2);
    this.#collect();
  }
  #move(step2) {
    this.cell = clampToGrid({ x: this.cell.x + step2.x, y: this.cell.y + step2.y });
  }
  #collect() {
    const index = this.objectives.findIndex((objective) => isSameCell(objective, this.cell));
    if (index < 0) return;
    this.score++;
    this.objectives[index] = this.#spawn();
  }
  #spawn() {
    for (; ; ) {
      const drawn = this.#nextCell();
      if (![this.cell, ...this.objectives].some((taken) => isSameCell(taken, drawn))) return drawn;
    }
  }
};

// page/src/board.ts
var BACKGROUND = "#0c101a";
var SQUARES = ["#141a29", "#191f2d"];
var TEXT = "#e6ecf7";
var ACCENT = "#4ee1c1";
var GOLD = "#ffcf56";
var CELL = 32;
var GLIDE_RATE = 0.025;
var Board = class {
  #canvas;
  #context;
  #positions = /* @__PURE__ */ new Map();
  #drawnAt = 0;
  constructor(canvas2) {
    const context = canvas2.getContext("2d");
    if (!context) throw new Error("this browser cannot draw on a canvas");
    this.#canvas = canvas2;
    this.#context = context;
  }
  draw(now, scene) {
    const players = new Map(scene.players).set(scene.id, scene.own);
    this.#glide(now, players);
    this.#fitCanvas();
    this.#drawGrid(scene.trail);
    const others = [...this.#positions].filter(([id]) => id !== scene.id);
    const own = this.#positions.get(scene.id) ?? centerOf(scene.own.cell);
    for (const [id, position] of others) {
      const player = players.get(id);
      if (player) this.#drawGoal(position, player.goal, colorOf(id), 0.55);
    }
    this.#drawGoal(own, scene.destination ?? scene.own.goal, ACCENT, 1);
    for (const objective of scene.objectives) this.#drawObjective(now, centerOf(objective));
    for (const [id, position] of others) this.#drawPlayer(position, id, 12, colorOf(id));
    this.#disc(own, 24, `${ACCENT}2e`);
    this.#disc(own, 16, TEXT);
    this.#drawPlayer(own, scene.id, 13.5, ACCENT);
  }
  #glide(now, players) {
    const share = 1 - Math.exp(-GLIDE_RATE * (now - this.#drawnAt));
    const positions = /* @__PURE__ */ new Map();
    for (const [id, { cell }] of players) {
      const target = centerOf(cell);
      const { x, y } = this.#positions.get(id) ?? target;
      positions.set(id, { x: x + (target.x - x) * share, y: y + (target.y - y) * share });
    }
    this.#positions = positions;
    this.#drawnAt = now;
  }
  #fitCanvas() {
    const pixels = Math.round(this.#canvas.clientWidth * devicePixelRatio);
    if (this.#canvas.width !== pixels || this.#canvas.height !== pixels) {
      this.#canvas.width = this.#canvas.height = pixels;
    }
    const scale = pixels / (GRID_SIZE * CELL);
    this.#context.setTransform(scale, 0, 0, scale, 0, 0);
  }
  #drawGrid(trail2) {
    const context = this.#context;
    const fillCell = ({ x, y }) => context.fillRect(x * CELL + 1, y * CELL + 1, CELL - 2, CELL - 2);
    context.clearRect(0, 0, GRID_SIZE * CELL, GRID_SIZE * CELL);
    for (let y = 0; y < GRID_SIZE; y++) {
      for (let x = 0; x < GRID_SIZE; x++) {
        context.fillStyle = SQUARES[(x + y) % 2 === 0 ? 0 : 1];
        fillCell({ x, y });
      }
    }
    context.fillStyle = ACCENT;
    trail2.forEach((cell, index) => {
      context.globalAlpha = 0.22 * (index + 1) / trail2.length;
      fillCell(cell);
    });
    context.globalAlpha = 1;
  }
  #drawGoal(from, goal, color, opacity) {
    const context = this.#context;
    const { x, y } = centerOf(goal);
    context.save();
    context.globalAlpha = opacity;
    context.strokeStyle = color;
    context.lineWidth = 2;
    context.strokeRect(x - 13, y - 13, 26, 26);
    context.lineWidth = 1.5;
    context.setLineDash([5, 5]);
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(from.x, from.y);
    context.stroke();
    context.restore();
  }
  #drawObjective(now, { x, y }) {
    const context = this.#context;
    const radius = 9 + Math.sin(now / 250 + x);
    this.#disc({ x, y }, 14, `${GOLD}1f`);
    context.fillStyle = GOLD;
    context.beginPath();
    context.moveTo(x, y - radius);
    context.lineTo(x + radius, y);
    context.lineTo(x, y + radius);
    context.lineTo(x - radius, y);
    context.fill();
  }
  #drawPlayer(center, id, radius, color) {
    const context = this.#context;
    this.#disc(center, radius, color);
    context.fillStyle = BACKGROUND;
    context.font = "600 13px system-ui, sans-serif";
    context.textAlign = "center";
    if (id !== 0) context.fillText(String(id), center.x, center.y + 4.5, 2 * radius - 3);
  }
  #disc({ x, y }, radius, color) {
    this.#context.fillStyle = color;
    this.#context.beginPath();
    this.#context.arc(x, y, radius, 0, 2 * Math.PI);
    this.#context.fill();
  }
};
function centerOf(cell) {
  const { x, y } = clampToGrid(cell);
  return { x: (x + 0.5) * CELL, y: (y + 0.5) * CELL };
}
function colorOf(id) {
  return `hsl(${Math.round(id * 0.618034 % 1 * 360)} 68% 66%)`;
}

// page/src/panel.ts
function element(id) {
  return document.getElementById(id);
}
function setText(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}
function showStatus({ status, id, room }) {
  const { state, title, text } = describe(status, id);
  document.body.dataset.state = state;
  setText("status", title);
  setText("notice-title", title);
  setText("notice-text", text && `${text.charAt(0).toUpperCase()}${text.slice(1)}.`);
  setText("room-name", room?.name ?? "–");
}
function showFigures({ status, room, players }, score, isByHand) {
  const roundTrip = status.is === "playing" ? room?.roundTrip : void 0;
  setText("score", String(score));
  setText("round-trip", roundTrip === void 0 ? "–" : `${roundTrip.toFixed(roundTrip < 10 ? 1 : 0)} ms`);
  setText("players", players.size === 0 ? "–" : String(players.size));
  setText("pilot", isByHand ? "you" : "bot");
  setText("switch-pilot", isByHand ? "Use the bot" : "Take over");
}
function describe(status, id) {
  switch (status.is) {
    case "connecting":
      return { state: "waiting", title: "Connecting…", text: status.lostBecause ?? "" };
    case "playing":
      return { state: "playing", title: `Connected as player ${id}`, text: "" };
    case "away":
      return { state: "waiting", title: "Away: reconnecting…", text: "the server has gone silent" };
    case "refused":
      return { state: "stopped", title: "Refused", text: status.because };
    case "unreachable":
      return { state: "stopped", title: "No answer", text: status.because };
    case "disconnected":
      return { state: "stopped", title: "Disconnected", text: status.because };
  }
}

// client/src/reason.ts
var REASONS = [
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
  ["sent_on", "the client was sent on to another room or server, and did not get there"]
];
function reasonOf(code) {
  return REASONS[code]?.[0] ?? "other";
}
var NodeStrikeError = class extends Error {
  name = "NodeStrikeError";
  reason;
  /** The reason's number on the wire. */
  code;
  /** What the server, the room or its host added. Another player may have written it. */
  text;
  constructor(reason, text = "") {
    const code = typeof reason === "number" ? reason : REASONS.findIndex(([label]) => label === reason);
    const meaning = REASONS[code]?.[1] ?? `the server gave the reason ${code}, which this client does not know`;
    super(text ? `${meaning}: ${JSON.stringify(text)}` : meaning);
    this.reason = reasonOf(code);
    this.code = code;
    this.text = text;
  }
};
function violation(what) {
  return new NodeStrikeError("protocol_violation", what);
}

// client/src/wire/bytes.ts
var encoder = new TextEncoder();
var decoder = new TextDecoder("utf-8", { ignoreBOM: true });
function utf8(text) {
  return encoder.encode(text);
}
function cutText(text, mostBytes) {
  return text.slice(0, encoder.encodeInto(text, new Uint8Array(mostBytes)).read);
}
function shorten(text) {
  return utf8(text).length <= 255 ? text : `${cutText(text, 252)}…`;
}
var Reader = class {
  #bytes;
  #offset = 0;
  constructor(bytes) {
    this.#bytes = bytes;
  }
  get remaining() {
    return this.#bytes.length - this.#offset;
  }
  take(length) {
    if (length > this.remaining) throw violation("a field is cut short");
    this.#offset += length;
    return this.#bytes.subarray(this.#offset - length, this.#offset);
  }
  rest() {
    return this.take(this.remaining);
  }
  u8() {
    return this.#unsigned(1);
  }
  u16() {
    return this.#unsigned(2);
  }
  u24() {
    return this.#unsigned(3);
  }
  u32() {
    return this.#unsigned(4);
  }
  f64() {
    const bytes = this.take(8);
    return new DataView(bytes.buffer, bytes.byteOffset).getFloat64(0, true);
  }
  varint() {
    let value = 0;
    for (let index = 0; index < 8; index++) {
      const byte = this.u8();
      value += byte % 128 * 128 ** index;
      if (byte < 128) return value;
    }
    throw violation("a varint has over 8 bytes");
  }
  bytes() {
    return this.take(this.varint());
  }
  /** Its length is a varint before it, unless that is given. */
  text(length = this.varint()) {
    return decoder.decode(this.take(length));
  }
  #unsigned(length) {
    return this.take(length).reduceRight((value, byte) => value * 256 + byte, 0);
  }
};
var Writer = class {
  #buffer = new Uint8Array(64);
  #length = 0;
  get length() {
    return this.#length;
  }
  put(bytes) {
    const end = this.#length + bytes.length;
    if (end > this.#buffer.length) {
      const larger = new Uint8Array(Math.max(end, 2 * this.#buffer.length));
      larger.set(this.#buffer);
      this.#buffer = larger;
    }
    this.#buffer.set(bytes, this.#length);
    this.#length = end;
    return this;
  }
  // Each of these keeps the low bits of a number that is too large.
  u8(value) {
    return this.put([value]);
  }
  u16(value) {
    return this.put([value, value >>> 8]);
  }
  u24(value) {
    return this.put([value, value >>> 8, value >>> 16]);
  }
  u32(value) {
    return this.put([value, value >>> 8, value >>> 16, value >>> 24]);
  }
  f64(value) {
    const view = new DataView(new ArrayBuffer(8));
    view.setFloat64(0, value, true);
    return this.put(new Uint8Array(view.buffer));
  }
  varint(value) {
    return value < 128 ? this.u8(value) : this.u8(128 + value % 128).varint(Math.floor(value / 128));
  }
  bytes(bytes) {
    return this.varint(bytes.length).put(bytes);
  }
  text(text) {
    return this.bytes(utf8(text));
  }
  finish() {
    return this.#buffer.subarray(0, this.#length);
  }
};

// client/src/checks.ts
var MAX_MEMBER_ID = 2 ** 31 - 1;
function checkInteger(what, value, least, most) {
  if (typeof value !== "number") throw new TypeError(`${what} must be a number, and is ${kindOf(value)}`);
  if (!Number.isInteger(value) || value < least || value > most) {
    throw new RangeError(`${what} must be a whole number from ${least} to ${most}, and is ${value}`);
  }
  return value;
}
function checkMilliseconds(what, value) {
  const rounded = typeof value === "number" ? Math.ceil(value) : value;
  return checkInteger(`${what}, in milliseconds,`, rounded, 0, 2 ** 32 - 1);
}
function checkBoolean(what, value) {
  if (typeof value !== "boolean")
    throw new TypeError(`${what} must be true or false, and is ${kindOf(value)}`);
  return value;
}
function checkText(what, text, mostBytes = Infinity) {
  if (typeof text !== "string") throw new TypeError(`${what} must be a string, and is ${kindOf(text)}`);
  checkLength(what, utf8(text).length, mostBytes);
  return text;
}
function checkName(what, name, mostBytes = 64) {
  if (/\p{Cc}/u.test(checkText(what, name, mostBytes))) {
    throw new RangeError(`${what} must have no control characters`);
  }
  return name;
}
function trimName(what, typed, mostBytes = 64) {
  const characters = [...checkText(what, typed)];
  const isBlank = (index) => /[\p{White_Space}\p{DI}]/u.test(characters[index] ?? "");
  const isSelector = (index) => /[\ufe00-\ufe0f]|[\u{e0020}-\u{e01ef}]/u.test(characters[index] ?? "");
  let start = 0;
  let end = characters.length;
  while (isBlank(start)) start++;
  while (end > start && isBlank(end - 1)) end--;
  if (end > start && /\P{ASCII}/u.test(characters[end - 1] ?? "")) {
    while (isSelector(end)) end++;
  }
  return checkName(what, characters.slice(start, end).join(""), mostBytes);
}
function checkData(what, data, mostBytes) {
  let bytes;
  if (typeof data === "string") bytes = utf8(data);
  else if (ArrayBuffer.isView(data)) bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  else if (data instanceof ArrayBuffer) bytes = new Uint8Array(data);
  else
    throw new TypeError(`${what} must be a string, an ArrayBuffer or a typed array, and is ${kindOf(data)}`);
  checkLength(what, bytes.length, mostBytes);
  return bytes;
}
function checkObject(what, value) {
  if (kindOf(value) !== "an object")
    throw new TypeError(`${what} must be an object, and is ${kindOf(value)}`);
}
function checkOptions(what, options, known) {
  checkObject(what, options);
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== void 0) throw new TypeError(`${what} cannot have "${unknown}"; use ${known.join(", ")}`);
}
function checkLength(what, length, mostBytes) {
  if (length > mostBytes)
    throw new RangeError(`${what} has at most ${mostBytes} bytes, and this has ${length}`);
}
function kindOf(value) {
  if (value === null || value === void 0) return String(value);
  if (Array.isArray(value)) return "an array";
  if (value instanceof Map) return "a Map";
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}

// client/src/options.ts
var REQUEST = ["token", "signal"];
var CREATE = [...REQUEST, "ticket", "properties"];
var CONNECTION_OPTIONS = ["connectTimeout", "timeout", "trustAnyServer"];
var OPTIONS_BY_INTENT = {
  join: [...REQUEST, "ticket", "member", "waitForRoom"],
  create: CREATE,
  joinOrCreate: [...CREATE, "member"],
  quickPlay: [...CREATE, "member", "filter"],
  list: [...REQUEST, "filter", "after"],
  return: REQUEST
};

// client/src/address.ts
var SCHEMES = { "ws:": "ws:", "wss:": "wss:", "http:": "ws:", "https:": "wss:" };
function parseAddress(text) {
  let url;
  try {
    url = new URL(text);
  } catch {
    return void 0;
  }
  const scheme = SCHEMES[url.protocol];
  return scheme && `${scheme}//${url.host}${url.pathname}${url.search}`;
}
function checkAddress(given) {
  const text = checkText("the server's address", given instanceof URL ? given.href : given);
  const address = parseAddress(text);
  if (address === void 0) {
    throw new TypeError(`"${text}" is not a server's web address; write wss://HOST or ws://HOST:PORT`);
  }
  if (globalThis.location?.protocol === "https:" && !isPrivate(address)) {
    throw new TypeError(`a page that is served by https cannot reach ${address}; use wss://`);
  }
  return address;
}
function hostOf(address) {
  return new URL(address).hostname.replace(/^\[|\]$/g, "");
}
function isEncrypted(address) {
  return address.startsWith("wss:");
}
function isPrivate(address) {
  return isEncrypted(address) || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(address).hostname);
}

// client/src/wire/lobby.ts
var MOST_PROPERTIES = 8;
var TEXT2 = 0;
var NUMBER = 1;
var BOOLEAN = 2;
var RANGE = 3;
function writeProperties(out, properties) {
  return writeNamed(out, "a room's properties", properties, writeValue);
}
function writeFilter(out, filter) {
  checkOptions("a filter", filter, ["properties", "size", "joinable"]);
  const { properties = {}, size, joinable = false } = filter;
  out.u8((checkBoolean("joinable", joinable) ? 1 : 0) | (size === void 0 ? 0 : 2));
  if (size !== void 0) out.u32(checkInteger("a filter's size", size, 1, 2 ** 32 - 1));
  return writeNamed(out, "a filter's properties", properties, writeCondition);
}
function writeNamed(out, what, values, write) {
  checkObject(what, values);
  const entries = Object.entries(values);
  if (entries.length > MOST_PROPERTIES) {
    throw new RangeError(`${what} are at most ${MOST_PROPERTIES}, and these are ${entries.length}`);
  }
  out.u8(entries.length);
  for (const [name, value] of entries) {
    if (name === "") throw new RangeError("a property needs a name");
    write(out.text(checkName("a property's name", name, 32)), name, value);
  }
  return out;
}
function writeValue(out, name, value) {
  if (typeof value === "string") out.u8(TEXT2).text(checkName(`the property "${name}"`, value));
  else if (typeof value === "boolean") out.u8(BOOLEAN).u8(Number(value));
  else if (Number.isFinite(value)) out.u8(NUMBER).f64(value);
  else throw new TypeError(`the property "${name}" must be a string, a finite number, true or false`);
}
function writeCondition(out, name, condition) {
  if (typeof condition !== "object") {
    writeValue(out, name, condition);
    return;
  }
  checkOptions(`the range of "${name}"`, condition, ["min", "max"]);
  const { min = -Infinity, max = Infinity } = condition;
  const areNumbers = typeof min === "number" && typeof max === "number";
  if (!(areNumbers && min <= max && min < Infinity && max > -Infinity)) {
    throw new RangeError(`the range of "${name}" has no number in it; give a min that is at most its max`);
  }
  out.u8(RANGE).f64(min).f64(max);
}
function readProperties(from) {
  return Object.fromEntries(Array.from({ length: from.u8() }, () => [from.text(), readValue(from)]));
}
function readValue(from) {
  const kind = from.u8();
  if (kind === TEXT2) return from.text();
  if (kind === NUMBER) return from.f64();
  if (kind === BOOLEAN) return from.u8() !== 0;
  throw violation("a property is of an unknown kind");
}
function readListings(from) {
  const readHead = () => ({ name: from.text(), players: from.u32(), label: from.text() });
  const heads = Array.from({ length: from.u16() }, readHead);
  const hasDetails = from.remaining > 0;
  return heads.map((head) => {
    const details = new Reader(hasDetails ? from.bytes() : new Uint8Array(6));
    const size = details.u32() || void 0;
    const flags = details.u8();
    return {
      ...head,
      size,
      properties: readProperties(details),
      isFull: size !== void 0 && head.players >= size,
      isLocked: (flags & 1) !== 0,
      hasPassword: (flags & 2) !== 0
    };
  });
}

// client/src/wire/enter.ts
var ENTER = 1;
var INTENTS = ["join", "create", "joinOrCreate", "list", "return", "quickPlay"];
function encodeEnter(enter) {
  const nothing = new Uint8Array();
  const spelling = "";
  return new Writer().u8(ENTER).u8(INTENTS.indexOf(enter.intent)).text(enter.game).text(enter.version).text(enter.room).u32(enter.number ?? 0).text(enter.token ?? "").bytes(enter.payload ?? nothing).text(spelling).text(enter.after ?? "").bytes(enter.ticketSecret ?? nothing).bytes(encodeSearch(enter)).finish();
}
function encodeSearch(enter) {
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

// client/src/wire/ticket.ts
var PREFIX = "nodestrike-ticket-1.";
function formatTicket({ secret, serverKey, member, game, version, room, webHost }) {
  const to = new Writer().put(secret).put(serverKey).u32(member).text(game).text(version).text(room);
  const bytes = (webHost ? to.text(webHost) : to).finish();
  const base64 = btoa(String.fromCharCode(...bytes));
  return PREFIX + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
function isTicketFor(ticket, game, version, address) {
  return ticket.game === game && ticket.version === version && ["", hostOf(address)].includes(ticket.webHost);
}
function parseTicket(given) {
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
      webHost: from.remaining > 0 ? from.text() : ""
    };
  } catch {
    throw new TypeError("the ticket is damaged or cut short");
  }
}

// client/src/request.ts
function checkTarget(address, game, version, options) {
  const { connectTimeout = 1e4, timeout = 0, trustAnyServer = false } = options;
  return {
    address: checkAddress(address),
    game,
    version,
    connectTimeout: checkMilliseconds("connectTimeout", connectTimeout),
    timeout: checkMilliseconds("timeout", timeout),
    trustAnyServer: checkBoolean("trustAnyServer", trustAnyServer)
  };
}
function checkGameName(typed) {
  const name = trimName("the game's name", typed);
  if (name === "") throw new RangeError("the game needs a name");
  return name;
}
function buildRequest(target, intent, room, options, payload) {
  const { game, version, ...connection } = target;
  const { token = "", member, after = "", waitForRoom = 0, properties, filter } = options;
  const ticket = options.ticket ? parseTicket(options.ticket) : void 0;
  const enter = {
    intent,
    game,
    version,
    room: trimName("a room's name", room),
    number: member === void 0 ? 0 : checkInteger("a member id", member, 2, MAX_MEMBER_ID),
    token: trimName("a token", token, 1e3),
    payload,
    after: checkName("after", after),
    ticketSecret: ticket && isTicketFor(ticket, game, version, target.address) ? ticket.secret : void 0,
    properties,
    filter
  };
  if (enter.room === "" && (intent === "join" || intent === "joinOrCreate")) {
    throw new RangeError("joining needs a room's name or its join code");
  }
  if (enter.token && !isPrivate(target.address) && !target.trustAnyServer) {
    throw new TypeError(
      `a token sent to ${target.address} could be stolen; use wss://, or set trustAnyServer`
    );
  }
  encodeEnter(enter);
  if (intent === "quickPlay" && Object.keys({ ...properties, ...filter?.properties }).length > MOST_PROPERTIES) {
    throw new RangeError(
      `a room has at most ${MOST_PROPERTIES} properties, with those that its filter names`
    );
  }
  return {
    ...connection,
    enter: structuredClone(enter),
    waitForRoom: checkMilliseconds("waitForRoom", waitForRoom)
  };
}

// client/src/seat/left-rooms.ts
var MOST_REMEMBERED = 64;
var CREATOR = 1;
var LeftRooms = class {
  #rooms = [];
  remember(address, ticket, error) {
    const wasBanned = error.reason === "banned";
    if (!wasBanned && ticket.member !== CREATOR) return;
    this.#rooms = [{ address, ticket, wasBanned }, ...this.#rooms].slice(0, MOST_REMEMBERED);
  }
  /** The latest ticket that bears on a request. */
  find({ address, enter }) {
    return this.#rooms.find(
      (left) => left.address === address && left.ticket.game === enter.game && left.ticket.version === enter.version && (left.wasBanned || enter.intent === "create") && (enter.intent === "quickPlay" || foldRoughly(left.ticket.room) === foldRoughly(enter.room))
    )?.ticket;
  }
};
function foldRoughly(name) {
  return name.normalize("NFKC").replace(/\p{DI}/gu, "").toLowerCase().toUpperCase();
}

// client/src/message.ts
var DELIVERIES = ["unreliable", "newest-only", "reliable-unordered", "reliable-ordered"];
var CONTROL_CHANNEL = 255;
var Message = class {
  channel;
  delivery;
  bytes;
  constructor(channel, delivery, bytes) {
    this.channel = channel;
    this.delivery = delivery;
    this.bytes = bytes;
  }
  /** The bytes, read as UTF-8. */
  get text() {
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(this.bytes);
  }
};
function isReliable(delivery) {
  return delivery === "reliable-ordered" || delivery === "reliable-unordered";
}
function longestMessage(delivery) {
  return isReliable(delivery) ? 1048576 : 16384;
}
function costOf(length) {
  return length + 64;
}
function checkMessage(data, options, header = []) {
  checkOptions("a message's options", options, ["channel", "delivery"]);
  const { channel = 0, delivery = "reliable-ordered" } = options;
  checkInteger("a channel", channel, 0, CONTROL_CHANNEL - 1);
  if (!DELIVERIES.includes(delivery)) {
    throw new TypeError(`there is no delivery "${delivery}"; use one of ${DELIVERIES.join(", ")}`);
  }
  const body = checkData(`a message that is ${delivery}`, data, longestMessage(delivery) - header.length);
  const bytes = new Uint8Array(header.length + body.length);
  bytes.set(header);
  bytes.set(body, header.length);
  return new Message(channel, delivery, bytes);
}

// client/src/wire/packet.ts
var VERSION = 1;
var HELLO = 144;
var ACCEPT = 145;
var DATA = 146;
var RESUME = 147;
var RESUMED = 148;
var UNKNOWN = 149;
var REFUSAL = 150;
var MAX_FRAMES = 1168;
var DELAY_UNIT = 0.016;
var DELAY_TOO_LONG = 65535;
function encodeHello(clientId, timeout, enter) {
  return new Writer().u8(HELLO).u8(VERSION).put(clientId).u32(timeout).bytes(enter).finish();
}
function encodeResume(session2, newest) {
  return new Writer().u8(RESUME).u8(VERSION).put(session2).u32(newest).finish();
}
function encodeData({ number, newest, delay, frames }) {
  const units = Math.min(Math.floor(delay / DELAY_UNIT), DELAY_TOO_LONG);
  return new Writer().u8(DATA).u32(number).u32(newest).u16(units).put(frames).finish();
}
function decodePacket(bytes) {
  const from = new Reader(bytes);
  switch (bytes.length > 0 && from.u8()) {
    case ACCEPT:
      return {
        type: "accept",
        session: from.take(21),
        timeout: from.u32(),
        run: from.u32(),
        serverKey: from.take(32)
      };
    case DATA:
      return decodeData(from);
    case RESUMED:
      return { type: "resumed", newest: from.u32() };
    case UNKNOWN:
      return { type: "unknown", run: from.u32() };
    case REFUSAL:
      return { type: "refusal", code: from.u8() };
    default:
      throw violation("a WebSocket message is not one of NodeStrike's packets");
  }
}
function decodeData(from) {
  const number = from.u32();
  const newest = from.u32();
  const units = from.u16();
  if (from.remaining > MAX_FRAMES) throw violation("a packet is too long");
  const delay = units === DELAY_TOO_LONG ? Infinity : units * DELAY_UNIT;
  return { type: "data", number, newest, delay, frames: from.rest() };
}

// client/src/connection/line.ts
var FIRST_RETRY = 250;
var LONGEST_RETRY = 2e3;
var LONGEST_WAIT_FOR_LAST_ANSWER = 3e3;
var Line = class {
  #platform;
  #address;
  #handler;
  #socket;
  #isGreeted = false;
  #isAnswered = false;
  /** What to send when the answer comes, on a line that is closing. */
  #lastPacket;
  #activeAt = 0;
  #greetedAt = 0;
  #retryDelay = FIRST_RETRY;
  #cancelTimer;
  constructor(platform, address, handler) {
    this.#platform = platform;
    this.#address = address;
    this.#handler = handler;
  }
  /** Whether the server has answered this socket's greeting, so that Data may flow. */
  get isAnswered() {
    return this.#isAnswered;
  }
  /** Since when the socket has brought nothing. It is infinite between sockets. */
  get silentSince() {
    return this.#socket ? this.#activeAt : Infinity;
  }
  get greetedAt() {
    return this.#greetedAt;
  }
  open() {
    this.#activeAt = this.#platform.now();
    try {
      this.#socket = this.#platform.openSocket(this.#address, {
        opened: () => {
          this.#activeAt = this.#greetedAt = this.#platform.now();
          this.#isGreeted = true;
          this.send(this.#handler.greeting());
        },
        received: (packet) => {
          this.#activeAt = this.#platform.now();
          if (this.#lastPacket) {
            this.send(this.#lastPacket);
            this.#dropSocket();
          } else {
            this.#handler.received(packet);
          }
        },
        broke: () => {
          this.replaceSocket();
          this.#handler.broke();
        }
      });
    } catch (error) {
      this.#platform.soon(
        () => this.#handler.forbidden(error instanceof Error ? error.message : String(error))
      );
    }
  }
  markAnswered() {
    this.#isAnswered = true;
  }
  send(packet) {
    this.#socket?.send(packet);
  }
  /** Replaces a socket that has worked for a while at once, and waits longer after each that has not. */
  replaceSocket() {
    const hasWorked = this.#isAnswered && this.#platform.now() - this.#greetedAt >= FIRST_RETRY;
    this.#dropSocket();
    if (this.#lastPacket) return;
    if (hasWorked) {
      this.#retryDelay = FIRST_RETRY;
      this.open();
    } else {
      this.#cancelTimer = this.#platform.after(this.#retryDelay, () => this.open());
      this.#retryDelay = Math.min(2 * this.#retryDelay, LONGEST_RETRY);
    }
  }
  /** If the greeting has gone out, `close` leaves the socket open for the answer, and then this packet. */
  closeAfterAnswer(lastPacket) {
    if (!this.#isGreeted) return;
    this.#lastPacket = lastPacket;
    this.#cancelTimer = this.#platform.after(LONGEST_WAIT_FOR_LAST_ANSWER, () => this.#dropSocket());
  }
  close() {
    if (!this.#lastPacket) this.#dropSocket();
  }
  #dropSocket() {
    this.#cancelTimer?.();
    this.#socket?.close();
    this.#socket = void 0;
    this.#isGreeted = false;
    this.#isAnswered = false;
  }
};

// client/src/connection/presence.ts
var AWAY_AFTER = 2e3;
var STALL = 1500;
var Presence = class {
  timeout = 1e4;
  /** How long the room keeps the seat of a member that is away. */
  hold = 0;
  isAway = false;
  /** The last packet or stall. Time in which the client did not run is not the server's silence. */
  silentSince = 0;
  /** The end of the last absence or stall, before which the server owed no acknowledgement. */
  steadySince = 0;
  get awayAt() {
    return this.isAway ? Infinity : this.silentSince + AWAY_AFTER;
  }
  /** The silence after which the server has given the seat up. */
  get patience() {
    return Math.max(this.timeout, this.hold > 0 ? AWAY_AFTER + this.hold : 0);
  }
  get giveUpAt() {
    return this.silentSince + this.patience;
  }
  isStall(lateness) {
    return lateness > Math.min(STALL, this.timeout / 2);
  }
  startAfresh(now) {
    this.silentSince = this.steadySince = now;
  }
};

// client/src/wire/frame.ts
var PING = 1;
var WINDOW = 3;
var CLOCK = 4;
var CLOSE = 7;
var LEAVING = 8;
var MESSAGE = 16;
var SPLIT_BIT = 4;
var RECEIPT_BIT = 8;
var LONGEST_UNSPLIT = 1160;
var PIECE_LENGTH = 1152;
var FIRST_WINDOW = 2097152;
var WINDOW_STEP = 65536;
function countPieces(length) {
  return length <= LONGEST_UNSPLIT ? 1 : Math.ceil(length / PIECE_LENGTH);
}
function encodeWindow(limit) {
  return new Writer().u8(WINDOW).varint(limit).finish();
}
function encodeClose({ code, text }) {
  return new Writer().u8(CLOSE).u8(code).text(shorten(text)).finish();
}
function encodePiece({ channel, delivery, bytes }, sequence, index) {
  const isSplit = bytes.length > LONGEST_UNSPLIT;
  const out = new Writer().u8(MESSAGE | DELIVERIES.indexOf(delivery) | (isSplit ? SPLIT_BIT : 0)).u8(channel);
  if (isSplit || isReliable(delivery)) out.u24(sequence);
  if (!isSplit) return out.bytes(bytes).finish();
  const piece = bytes.subarray(index * PIECE_LENGTH, (index + 1) * PIECE_LENGTH);
  return out.u24(bytes.length).u16(index).put(piece).finish();
}
function decodeFrames(bytes) {
  const from = new Reader(bytes);
  const frames = [];
  while (from.remaining > 0) {
    const type = from.u8();
    if (type === PING) frames.push({ type: "ping" });
    else if (type === WINDOW) frames.push({ type: "window", limit: from.varint() });
    else if (type === CLOCK) frames.push({ type: "clock", milliseconds: from.varint() / 1e3 });
    else if (type === CLOSE)
      frames.push({ type: "close", error: new NodeStrikeError(from.u8(), from.text()) });
    else if ((type & 240) === MESSAGE) frames.push(decodeMessage(type, from));
    else if (type !== LEAVING) throw violation(`a frame has the unknown type ${type}`);
  }
  return frames;
}
function decodeMessage(type, from) {
  const delivery = DELIVERIES[type & 3];
  const wantsReceipt = (type & RECEIPT_BIT) !== 0;
  const isSplit = (type & SPLIT_BIT) !== 0;
  const head = { type: "message", channel: from.u8(), delivery, wantsReceipt };
  if (isSplit || isReliable(delivery)) from.u24();
  if (!isSplit) return { ...head, bytes: from.bytes() };
  const length = from.u24();
  const index = from.u16();
  if (length <= LONGEST_UNSPLIT || length > longestMessage(delivery) || index >= countPieces(length)) {
    throw violation("a piece does not fit its message");
  }
  const bytes = from.take(Math.min(PIECE_LENGTH, length - index * PIECE_LENGTH));
  return { ...head, split: { length, index }, bytes };
}

// client/src/connection/queue.ts
var Queue = class {
  #items = [];
  #start = 0;
  get first() {
    return this.#items[this.#start];
  }
  push(item) {
    this.#items.push(item);
  }
  removeFirst() {
    this.#items[this.#start++] = void 0;
    if (2 * this.#start >= this.#items.length) {
      this.#items = this.#items.slice(this.#start);
      this.#start = 0;
    }
  }
  removeAll() {
    const items = this.#items.slice(this.#start);
    this.#items = [];
    this.#start = 0;
    return items;
  }
};

// client/src/connection/flight.ts
var FIRST_ALLOWANCE = 8 << 10;
var LEAST_ALLOWANCE = 4 << 10;
var MOST_ALLOWANCE = 256 << 10;
var EXTRA_FOR_SHORT_MESSAGES = 8 << 10;
var MOST_QUEUE_DELAY = 50;
var Flight = class {
  #packets = new Queue();
  #lastNumber = 0;
  #acknowledged = 0;
  #bytes = 0;
  #allowance = FIRST_ALLOWANCE;
  #roundTrip;
  #leastRoundTrip;
  #jitter = 0;
  #firstTimedNumber = 0;
  get nextNumber() {
    return this.#lastNumber + 1;
  }
  get acknowledged() {
    return this.#acknowledged;
  }
  get oldestSentAt() {
    return this.#packets.first?.sentAt;
  }
  get roundTrip() {
    return this.#roundTrip;
  }
  get leastRoundTrip() {
    return this.#leastRoundTrip;
  }
  get jitter() {
    return this.#jitter;
  }
  get maySendSplit() {
    return this.#bytes < this.#allowance;
  }
  get maySendShort() {
    return this.#bytes < this.#allowance + EXTRA_FOR_SHORT_MESSAGES;
  }
  add(now, bytes, reliablePieces) {
    this.#packets.push({
      number: ++this.#lastNumber,
      sentAt: now,
      bytes,
      reliablePieces,
      allowance: this.#allowance
    });
    this.#bytes += bytes;
  }
  /** Takes an acknowledgement of the number with these low 32 bits, and gives the pieces that it covers. */
  acknowledge(now, newest, delay) {
    const number = this.#lastNumber - (this.#lastNumber - newest >>> 0);
    if (number < 0) throw violation("the server acknowledged a packet that was never sent");
    this.#acknowledged = Math.max(this.#acknowledged, number);
    const bytesBefore = this.#bytes;
    const pieces = [];
    let sample;
    for (let sent = this.#packets.first; sent && sent.number <= number; sent = this.#packets.first) {
      this.#packets.removeFirst();
      this.#bytes -= sent.bytes;
      pieces.push(...sent.reliablePieces);
      if (sent.number === number && number >= this.#firstTimedNumber && delay < Infinity) {
        sample = Math.max(now - sent.sentAt - delay, 0);
        if (sent.allowance === LEAST_ALLOWANCE) this.#leastRoundTrip = sample;
      }
    }
    if (sample !== void 0) this.measure(sample);
    if (bytesBefore > this.#allowance / 2) this.#adjustAllowance(bytesBefore - this.#bytes, sample);
    return pieces;
  }
  /** Forgets the packets that a broken socket lost, and gives their reliable pieces. The path may be new. */
  takeLost() {
    this.#bytes = 0;
    this.#allowance = FIRST_ALLOWANCE;
    this.#leastRoundTrip = void 0;
    return this.#packets.removeAll().flatMap((sent) => sent.reliablePieces);
  }
  /** After a stall or an outage, the packets in flight would measure that and not the path. */
  stopTimingEarlierPackets() {
    this.#firstTimedNumber = this.nextNumber;
  }
  measure(sample) {
    const smoothed = this.#roundTrip ?? sample;
    this.#jitter += (Math.abs(sample - smoothed) - this.#jitter) / 4;
    this.#roundTrip = smoothed + (sample - smoothed) / 8;
    this.#leastRoundTrip = Math.min(this.#leastRoundTrip ?? sample, sample);
  }
  #adjustAllowance(covered, sample) {
    if (sample === void 0) return;
    const hasQueue = sample > (this.#leastRoundTrip ?? sample) + MOST_QUEUE_DELAY;
    const allowance = this.#allowance + (hasQueue ? -covered / 2 : covered);
    this.#allowance = Math.min(Math.max(allowance, LEAST_ALLOWANCE), MOST_ALLOWANCE);
  }
};

// client/src/connection/inbox.ts
var Inbox = class {
  #reliableByChannel = /* @__PURE__ */ new Map();
  #unreliable;
  #costBegun = 0;
  #costTaken = 0;
  #limit = FIRST_WINDOW;
  /** What a WINDOW frame should say. It rises in steps. */
  get limit() {
    return this.#limit;
  }
  /** Gives the message, if this frame completes one. */
  add(frame) {
    return isReliable(frame.delivery) ? this.#addReliable(frame) : this.#addUnreliable(frame);
  }
  /** After a broken socket, the next piece of the right index may be another message's. */
  dropUnfinishedUnreliable() {
    this.#unreliable = void 0;
  }
  #addReliable(frame) {
    let unfinished = this.#reliableByChannel.get(frame.channel);
    if (!unfinished) {
      this.#costBegun += costOf(lengthOf(frame));
      if (this.#costBegun > this.#limit) throw violation("the server overstepped the window");
      unfinished = begin(frame);
    }
    if (!isNextPiece(unfinished, frame)) throw violation("a reliable message's pieces are out of order");
    if (!addPiece(unfinished, frame)) {
      this.#reliableByChannel.set(frame.channel, unfinished);
      return void 0;
    }
    this.#reliableByChannel.delete(frame.channel);
    this.#costTaken += costOf(lengthOf(frame));
    if (this.#costTaken + FIRST_WINDOW >= this.#limit + WINDOW_STEP)
      this.#limit = this.#costTaken + FIRST_WINDOW;
    return unfinished.message;
  }
  #addUnreliable(frame) {
    if (!frame.split) return new Message(frame.channel, frame.delivery, frame.bytes.slice());
    if (frame.split.index === 0) this.#unreliable = begin(frame);
    const unfinished = this.#unreliable;
    if (!unfinished || !isNextPiece(unfinished, frame) || !addPiece(unfinished, frame)) return void 0;
    this.#unreliable = void 0;
    return unfinished.message;
  }
};
function lengthOf(frame) {
  return frame.split?.length ?? frame.bytes.length;
}
function begin(frame) {
  return {
    message: new Message(frame.channel, frame.delivery, new Uint8Array(lengthOf(frame))),
    nextIndex: 0
  };
}
function isNextPiece({ message, nextIndex }, frame) {
  const isOfSameMessage = message.channel === frame.channel && message.delivery === frame.delivery && message.bytes.length === lengthOf(frame);
  return isOfSameMessage && (frame.split?.index ?? 0) === nextIndex;
}
function addPiece(unfinished, frame) {
  const offset = unfinished.nextIndex++ * PIECE_LENGTH;
  unfinished.message.bytes.set(frame.bytes, offset);
  return offset + frame.bytes.length === unfinished.message.bytes.length;
}

// client/src/connection/outbox.ts
var MOST_RELIABLE_BYTES = 4 << 20;
var MOST_UNRELIABLE_BYTES = 256 << 10;
var UNRELIABLE_LIFETIME = 150;
var UNRELIABLE_LANE = -1;
var Outbox = class {
  /** The lanes that have messages, in the order of their turns. */
  #lanes = /* @__PURE__ */ new Map();
  #nextSequences = /* @__PURE__ */ new Map();
  #toResend = new Queue();
  /** Reliable messages, from the oldest that is unacknowledged, and whoever waits for those up to each. */
  #unacknowledged = new Queue();
  #lastWaiters = [];
  #reliableBytes = 0;
  #unreliableBytes = 0;
  #costPaid = 0;
  #limit = FIRST_WINDOW;
  /** The cost of the reliable messages that are unacknowledged. */
  get reliableBytes() {
    return this.#reliableBytes;
  }
  /** Whether a game may queue this. An unreliable message that finds no room is dropped by `push`. */
  hasRoomFor({ delivery, bytes }) {
    return !isReliable(delivery) || this.#reliableBytes + costOf(bytes.length) <= MOST_RELIABLE_BYTES;
  }
  push(now, message) {
    const cost = costOf(message.bytes.length);
    const pieces = countPieces(message.bytes.length);
    const outgoing = { message, queuedAt: now, sequence: 0, pieces, piecesSent: 0, piecesAcknowledged: 0 };
    if (isReliable(message.delivery)) {
      this.#reliableBytes += cost;
      this.#lastWaiters = [];
      this.#unacknowledged.push({ outgoing, waiters: this.#lastWaiters });
    } else {
      this.#dropStale(now);
      if (this.#unreliableBytes + cost > MOST_UNRELIABLE_BYTES) return;
      this.#unreliableBytes += cost;
    }
    const lane = laneOf(message);
    const queue = this.#lanes.get(lane) ?? new Queue();
    queue.push(outgoing);
    this.#lanes.set(lane, queue);
  }
  /** Calls back once every reliable message that has been queued so far is acknowledged. */
  whenAcknowledged(callback) {
    if (this.#unacknowledged.first) this.#lastWaiters.push(callback);
    else callback();
  }
  raiseLimit(limit) {
    this.#limit = Math.max(this.#limit, limit);
  }
  /** The next piece whose frame fits in `space`, of a split message only if `maySplit`. */
  take(now, space, maySplit) {
    const again = this.#toResend.first;
    if (again) {
      if (again.frame.length > space || again.of.pieces > 1 && !maySplit) return void 0;
      this.#toResend.removeFirst();
      return again;
    }
    this.#dropStale(now);
    for (const [lane, queue] of this.#lanes) {
      const outgoing = queue.first;
      if (!outgoing || outgoing.pieces > 1 && !maySplit || !this.#fitsWindow(outgoing)) continue;
      if (outgoing.piecesSent === 0) outgoing.sequence = this.#nextSequences.get(lane) ?? 0;
      const frame = encodePiece(outgoing.message, outgoing.sequence, outgoing.piecesSent);
      if (frame.length > space) return void 0;
      this.#countAsSent(lane, queue, outgoing);
      return { frame, of: outgoing };
    }
    return void 0;
  }
  acknowledge(pieces) {
    for (const { of } of pieces) {
      if (++of.piecesAcknowledged === of.pieces) this.#reliableBytes -= costOf(of.message.bytes.length);
    }
    for (let oldest = this.#unacknowledged.first; oldest; oldest = this.#unacknowledged.first) {
      if (oldest.outgoing.piecesAcknowledged < oldest.outgoing.pieces) break;
      this.#unacknowledged.removeFirst();
      for (const callback of oldest.waiters) callback();
    }
  }
  /** Sends these before any others, even those that still wait from an earlier broken socket. */
  resend(pieces) {
    for (const piece of [...pieces, ...this.#toResend.removeAll()]) this.#toResend.push(piece);
  }
  dropUnreliable() {
    this.#lanes.delete(UNRELIABLE_LANE);
    this.#unreliableBytes = 0;
  }
  #fitsWindow({ message, pieces, piecesSent }) {
    if (piecesSent > 0 || !isReliable(message.delivery)) return true;
    const leftForOtherChannels = pieces > 1 ? WINDOW_STEP : 0;
    return this.#costPaid + costOf(message.bytes.length) + leftForOtherChannels <= this.#limit;
  }
  #countAsSent(lane, queue, outgoing) {
    const cost = costOf(outgoing.message.bytes.length);
    const isUnreliable = lane === UNRELIABLE_LANE;
    if (outgoing.piecesSent++ === 0) {
      if (!isUnreliable) this.#costPaid += cost;
      if (!isUnreliable || outgoing.pieces > 1) this.#nextSequences.set(lane, outgoing.sequence + 1);
    }
    if (outgoing.piecesSent === outgoing.pieces) {
      queue.removeFirst();
      if (isUnreliable) this.#unreliableBytes -= cost;
    }
    this.#lanes.delete(lane);
    if (queue.first) this.#lanes.set(lane, queue);
  }
  /** A message that has been begun is finished, however long that takes. */
  #dropStale(now) {
    const queue = this.#lanes.get(UNRELIABLE_LANE);
    while (queue?.first?.piecesSent === 0 && now - queue.first.queuedAt >= UNRELIABLE_LIFETIME) {
      this.#unreliableBytes -= costOf(queue.first.message.bytes.length);
      queue.removeFirst();
    }
  }
};
function laneOf(message) {
  return isReliable(message.delivery) ? message.channel : UNRELIABLE_LANE;
}

// client/src/connection/pace.ts
var PACKETS_PER_MILLISECOND = 4;
var LONGEST_BURST = 4e3;
var Pace = class {
  #credit = LONGEST_BURST;
  #updatedAt = 0;
  /** The time from which another packet may be sent. */
  get readyAt() {
    return this.#updatedAt + Math.max(-this.#credit, 0) / PACKETS_PER_MILLISECOND;
  }
  spend(now, messageFrames) {
    const earned = (now - this.#updatedAt) * PACKETS_PER_MILLISECOND;
    this.#credit = Math.min(this.#credit + earned, LONGEST_BURST) - 1 - Math.floor(messageFrames / 16);
    this.#updatedAt = now;
  }
};

// client/src/connection/server-clock.ts
var READINGS = 8;
var ServerClock = class {
  #offsets = [];
  record(now, reading) {
    this.#offsets = [reading - now, ...this.#offsets].slice(0, READINGS);
  }
  /** Each reading was true when it was sent, so the one that puts the clock furthest on was delayed least. */
  at(now, leastRoundTrip) {
    return now + Math.max(...this.#offsets) + leastRoundTrip / 2;
  }
};

// client/src/connection/stream.ts
var UNRELIABLE_ACK_DELAY = 100;
var MOST_PACKETS_UNANSWERED = 4;
var Stream = class {
  outbox = new Outbox();
  flight = new Flight();
  clock = new ServerClock();
  #inbox = new Inbox();
  #pace = new Pace();
  #keepAlive = 1e3;
  #newest = 0;
  #newestArrivedAt = -Infinity;
  #packetsUnanswered = 0;
  #ackAt = Infinity;
  #pingAt = 0;
  #limitSent = FIRST_WINDOW;
  /** Unreliable messages are stale until the server has acknowledged this packet. */
  #freshFrom = 0;
  #isLeaving = false;
  #closeFrame;
  /** The packet that carried the CLOSE. */
  #closeNumber;
  /** The number of the last packet that was received. */
  get newest() {
    return this.#newest;
  }
  get isCloseAcknowledged() {
    return this.#closeNumber !== void 0 && this.flight.acknowledged >= this.#closeNumber;
  }
  start(now, timeout) {
    this.#keepAlive = Math.min(1e3, timeout / 10);
    this.#pingAt = now + this.#keepAlive;
  }
  /** Gives the messages that the packet completes, and the server's reason if it closes. */
  receive(now, packet) {
    const frames = decodeFrames(packet.frames);
    this.outbox.acknowledge(this.flight.acknowledge(now, packet.newest, packet.delay));
    this.#newest = packet.number;
    this.#newestArrivedAt = now;
    if (frames.some((frame) => frame.type !== "clock")) {
      const delay = ++this.#packetsUnanswered >= MOST_PACKETS_UNANSWERED ? 0 : UNRELIABLE_ACK_DELAY;
      this.#ackAt = Math.min(this.#ackAt, now + delay);
    }
    const messages = [];
    for (const frame of frames) {
      const isUnreliable = frame.type === "message" && !isReliable(frame.delivery);
      if (frame.type !== "clock" && !isUnreliable) this.#ackAt = now;
      if (frame.type === "close") return { messages, closed: frame.error };
      if (frame.type === "clock") this.clock.record(now, frame.milliseconds);
      if (frame.type === "window") this.outbox.raiseLimit(frame.limit);
      if (frame.type !== "message") continue;
      const message = this.#inbox.add(frame);
      const isStale = isUnreliable && !frame.wantsReceipt && this.flight.acknowledged < this.#freshFrom;
      if (message && !isStale) messages.push(message);
    }
    return { messages };
  }
  /** After a silence or a stall, what is waiting in the socket is old. An answered PING marks its end. */
  distrustBacklog(now) {
    this.#freshFrom = this.flight.nextNumber;
    this.flight.stopTimingEarlierPackets();
    this.#pingAt = now;
  }
  /** Goes on over a new socket. The server has had our packets up to `newest`. */
  resume(now, newest) {
    this.outbox.acknowledge(this.flight.acknowledge(now, newest, Infinity));
    this.outbox.resend(this.flight.takeLost());
    this.#inbox.dropUnfinishedUnreliable();
    this.#limitSent = FIRST_WINDOW;
    this.#pingAt = now;
    if (!this.isCloseAcknowledged) this.#closeNumber = void 0;
  }
  announceLeaving(now) {
    this.#isLeaving = true;
    this.#pingAt = now;
  }
  /** Sends CLOSE next, and no more messages. */
  close(error) {
    this.#closeFrame ??= encodeClose(error);
  }
  /** When `transmit` may next have a packet, unless something is received or queued before. */
  deadline(now) {
    const readyAt = this.#pace.readyAt;
    return Math.min(this.#ackAt, this.#pingAt, readyAt > now ? readyAt : Infinity);
  }
  /** The next packet for the server. Call it until it gives none. */
  transmit(now) {
    const frames = new Writer();
    let pieces = [];
    if (this.#closeFrame && this.#closeNumber === void 0) {
      frames.put(this.#closeFrame);
      this.#closeNumber = this.flight.nextNumber;
    } else if (!this.#closeFrame) {
      if (this.#inbox.limit > this.#limitSent) frames.put(encodeWindow(this.#inbox.limit));
      this.#limitSent = this.#inbox.limit;
      pieces = this.#writePieces(now, frames);
    }
    if (frames.length === 0 && now >= this.#pingAt) frames.u8(PING);
    if (frames.length === 0 && now < this.#ackAt) return void 0;
    const asksForAck = frames.length > 0;
    if (this.#isLeaving && !this.#closeFrame && frames.length < MAX_FRAMES) frames.u8(LEAVING);
    const delay = now - this.#newestArrivedAt;
    const number = this.flight.nextNumber;
    const packet = encodeData({ number, newest: this.#newest, delay, frames: frames.finish() });
    const reliablePieces = pieces.filter((piece) => isReliable(piece.of.message.delivery));
    this.flight.add(now, asksForAck ? packet.length : 0, reliablePieces);
    this.#ackAt = Infinity;
    this.#packetsUnanswered = 0;
    if (asksForAck) {
      this.#pingAt = now + this.#keepAlive;
      this.#pace.spend(now, pieces.length);
    }
    return packet;
  }
  /** For the server's CLOSE, which is answered with nothing else. */
  acknowledgement() {
    return encodeData({
      number: this.flight.nextNumber,
      newest: this.#newest,
      delay: 0,
      frames: new Uint8Array()
    });
  }
  #writePieces(now, frames) {
    const pieces = [];
    if (!this.flight.maySendShort || now < this.#pace.readyAt) return pieces;
    for (; ; ) {
      const piece = this.outbox.take(now, MAX_FRAMES - frames.length, this.flight.maySendSplit);
      if (!piece) return pieces;
      frames.put(piece.frame);
      pieces.push(piece);
    }
  }
};

// client/src/connection/connection.ts
var LEAVE_SILENT_SOCKET_AFTER = 4e3;
var LEAVE_OPENING_SOCKET_AFTER = 1e4;
var LONGEST_WAIT_FOR_MESSAGES = 3e4;
var LONGEST_WAIT_FOR_CLOSE = 3e3;
var Connection = class {
  stream = new Stream();
  presence = new Presence();
  #platform;
  #handler;
  #line;
  #accept;
  #state = "open";
  #stopLeavingAt = Infinity;
  #wakeAt = Infinity;
  #cancelTimer;
  #isFlushPending = false;
  constructor(platform, dial, handler) {
    this.#platform = platform;
    this.#handler = handler;
    this.#line = new Line(platform, dial.address, {
      greeting: () => this.#accept ? encodeResume(this.#accept.session, this.stream.newest) : encodeHello(dial.clientId, dial.timeout, dial.enter),
      received: (packet) => this.#run((now) => this.#receive(now, decodePacket(packet))),
      broke: () => this.#run(),
      forbidden: (why) => this.abandon(new NodeStrikeError("no_answer", why))
    });
    this.#line.open();
  }
  /** The server's terms, once it has answered. */
  get accept() {
    return this.#accept;
  }
  send(message) {
    if (this.presence.isAway && this.presence.hold > 0 && !isReliable(message.delivery)) return;
    this.stream.outbox.push(this.#platform.now(), message);
    this.#flushSoon();
  }
  /** Ends once the server has had every reliable message, and then the CLOSE. */
  leave() {
    if (this.#state !== "open") return;
    const now = this.#platform.now();
    this.#state = "leaving";
    this.#stopLeavingAt = now + LONGEST_WAIT_FOR_MESSAGES;
    this.stream.announceLeaving(now);
    this.#flushSoon();
  }
  /** Ends at once, and tells the server if there is a socket. */
  hangUp(error) {
    if (this.#state === "ended") return;
    const now = this.#platform.now();
    if (error.reason === "left") this.#transmit(now);
    this.stream.close(error);
    this.#transmit(now);
    const isHelloUnanswered = !this.#accept && error.reason === "left";
    if (isHelloUnanswered) this.#line.closeAfterAnswer(this.stream.transmit(now));
    this.abandon(error);
  }
  /** Ends at once, without a word to the server. */
  abandon(error, isForgotten = false) {
    if (this.#state === "ended") return;
    this.#state = "ended";
    this.#cancelTimer?.();
    this.#line.close();
    this.#handler.ended(error, isForgotten);
  }
  /** Messages that a game sends together share packets. */
  #flushSoon() {
    if (this.#isFlushPending) return;
    this.#isFlushPending = true;
    this.#platform.soon(() => {
      this.#isFlushPending = false;
      this.#run();
    });
  }
  /** Every event does all that is due, so a hidden tab that hears from the server needs no timer. */
  #run(event) {
    if (this.#hasEnded()) return;
    const now = this.#platform.now();
    if (this.presence.isStall(now - this.#wakeAt)) this.#recoverFromStall(now);
    try {
      event?.(now);
    } catch (error) {
      if (!(error instanceof NodeStrikeError)) throw error;
      this.hangUp(error);
    }
    if (!this.#accept || this.#hasEnded()) return;
    this.#checkDeadlines(now);
    if (this.#hasEnded()) return;
    this.#transmit(this.#platform.now());
    this.#setTimer(now);
  }
  #hasEnded() {
    return this.#state === "ended";
  }
  #recoverFromStall(now) {
    this.presence.startAfresh(now);
    this.stream.distrustBacklog(now);
    if (this.#state === "leaving") this.#stopLeavingAt += now - this.#wakeAt;
  }
  #receive(now, packet) {
    const isAnswered = this.#line.isAnswered;
    if (packet.type === "data" && isAnswered) {
      this.#hear(now);
      this.#receiveData(now, packet);
    } else if (packet.type === "accept" && !this.#accept) {
      this.#accept = packet;
      this.#line.markAnswered();
      this.presence.timeout = packet.timeout;
      this.presence.startAfresh(now);
      this.stream.start(now, packet.timeout);
      this.stream.flight.measure(now - this.#line.greetedAt);
    } else if (packet.type === "resumed" && this.#accept && !isAnswered) {
      this.#line.markAnswered();
      this.stream.resume(now, packet.newest);
      this.#hear(now);
    } else if (packet.type === "unknown" && this.#accept && !isAnswered) {
      const isSameRun = packet.run === this.#accept.run;
      if (this.#state === "closing") this.abandon(new NodeStrikeError("left"));
      else this.abandon(new NodeStrikeError(isSameRun ? "timed_out" : "server_restarted"), isSameRun);
    } else if (packet.type === "refusal" && !isAnswered) {
      this.abandon(new NodeStrikeError(packet.code));
    } else {
      throw violation("a packet came out of turn");
    }
  }
  #hear(now) {
    this.presence.silentSince = now;
    if (!this.presence.isAway) return;
    this.presence.isAway = false;
    this.presence.startAfresh(now);
    this.stream.distrustBacklog(now);
    this.#handler.back();
  }
  #receiveData(now, packet) {
    const { messages, closed } = this.stream.receive(now, packet);
    for (const message of messages) {
      if (!this.#hasEnded()) this.#handler.message(message);
    }
    if (closed) {
      this.#line.send(this.stream.acknowledgement());
      this.abandon(closed);
    }
  }
  #checkDeadlines(now) {
    if (this.#state === "leaving" && this.stream.outbox.reliableBytes === 0) {
      this.#state = "closing";
      this.#stopLeavingAt = now + LONGEST_WAIT_FOR_CLOSE;
      this.stream.close(new NodeStrikeError("left"));
    }
    if (this.#state === "closing" && (this.stream.isCloseAcknowledged || now >= this.#stopLeavingAt)) {
      this.abandon(new NodeStrikeError("left"));
    } else if (now >= this.presence.giveUpAt) {
      this.hangUp(new NodeStrikeError("timed_out"));
    } else if (now >= this.#stopLeavingAt || this.#isIgnored(now)) {
      this.hangUp(new NodeStrikeError("too_slow"));
    } else if (now >= this.presence.awayAt) {
      this.presence.isAway = true;
      if (this.presence.hold > 0) this.stream.outbox.dropUnreliable();
      this.#handler.away();
    } else if (now >= this.#leaveSocketAt()) {
      this.#line.replaceSocket();
    }
  }
  /** Whether the server is heard, but has long acknowledged nothing. */
  #isIgnored(now) {
    const waitingSince = Math.max(this.stream.flight.oldestSentAt ?? now, this.presence.steadySince);
    return this.presence.silentSince - waitingSince > this.presence.patience;
  }
  #leaveSocketAt() {
    const patience = this.#line.isAnswered ? LEAVE_SILENT_SOCKET_AFTER : LEAVE_OPENING_SOCKET_AFTER;
    return Math.max(this.#line.silentSince, this.presence.steadySince) + patience;
  }
  #transmit(now) {
    if (!this.#line.isAnswered) return;
    for (let packet = this.stream.transmit(now); packet; packet = this.stream.transmit(now)) {
      this.#line.send(packet);
    }
  }
  #setTimer(now) {
    const due = Math.min(
      this.#line.isAnswered ? this.stream.deadline(now) : now + 1e3,
      this.presence.awayAt,
      this.presence.giveUpAt,
      this.#leaveSocketAt(),
      this.#stopLeavingAt
    );
    if (this.#wakeAt > now && this.#wakeAt <= due) return;
    this.#cancelTimer?.();
    this.#wakeAt = Math.max(due, now);
    this.#cancelTimer = this.#platform.after(due - this.#platform.now(), () => {
      this.#wakeAt = Math.min(this.#wakeAt, this.#platform.now());
      this.#run();
    });
  }
};

// client/src/wire/control.ts
function decodeControl(bytes) {
  const from = new Reader(bytes);
  const time = () => from.varint() / 1e3;
  const ticks = () => ({ origin: time(), hertz: from.u16() });
  switch (from.u8()) {
    case 2:
      return {
        type: "welcome",
        member: from.u32(),
        room: from.text(),
        clock: time(),
        ticks: ticks(),
        secret: from.take(16),
        isReturn: from.u8() === 1,
        hold: time()
      };
    case 3:
      return { type: "ticks", ticks: ticks() };
    case 4:
      return { type: "rooms", rooms: readListings(from) };
    case 5:
      return { type: "throttled" };
    case 6:
      return { type: "hold", hold: time() };
    case 7:
      return { type: "retiring", closesIn: from.u8() === 0 ? void 0 : time() };
    default:
      return void 0;
  }
}

// client/src/seat/search.ts
var MOST_HOPS = 12;
var MOST_REFUSALS = 3;
var ASK_AGAIN_AFTER = 400;
var PATIENCE_WITH_NEXT_SERVER = 3e3;
var Search = class {
  giveUpAt;
  #request;
  #address;
  /** The fleet knows a server by its own spelling of the address. */
  #addressAsGiven = "";
  #enter;
  #stopWaitingAt;
  #askedAt;
  constructor(now, request) {
    this.#request = request;
    this.#address = request.address;
    this.#enter = { ...request.enter };
    this.#askedAt = now;
    this.#stopWaitingAt = now + request.waitForRoom;
    this.giveUpAt = this.#stopWaitingAt + request.connectTimeout;
  }
  get address() {
    return this.#address;
  }
  /** What to ask now, and by when the server must have shown any sign of life. */
  ask(now) {
    this.#askedAt = now;
    const enter = { ...this.#enter, willAskAgain: now < this.#stopWaitingAt };
    return { enter, acceptBy: this.#isAtFirstServer() ? Infinity : now + PATIENCE_WITH_NEXT_SERVER };
  }
  /** Gives the time at which to ask again, or the error that ends the search. */
  follow(now, answer, isForgotten) {
    if (isForgotten && now < this.giveUpAt) return now;
    const mayHop = (this.#enter.hops ?? 0) < MOST_HOPS;
    if (answer.reason === "sent_on" && mayHop) return this.#goOn(answer) ?? now;
    if (answer.reason === "no_answer" && !this.#isAtFirstServer()) {
      if (!mayHop || now >= this.giveUpAt) {
        return new NodeStrikeError("unavailable", `the room's server, ${this.#address}, does not answer`);
      }
      this.#enter.silentServer = cutText(this.#addressAsGiven, 48);
      this.#address = this.#request.address;
      this.#hop("", this.#enter.room);
      return now;
    }
    if (answer.reason === "no_such_room" && this.#askedAt < this.#stopWaitingAt) {
      this.#enter.hops = 0;
      return Math.min(this.#askedAt + ASK_AGAIN_AFTER, this.#stopWaitingAt);
    }
    return answer;
  }
  #isAtFirstServer() {
    return this.#address === this.#request.address;
  }
  #goOn(answer) {
    const [server = "", room = "", refusedBy] = answer.text.split("\n");
    if (refusedBy === void 0) return answer;
    if (server !== "") {
      const address = parseAddress(server);
      if (address === void 0) {
        return new NodeStrikeError("unavailable", `the room's server, ${server}, has no web address`);
      }
      const wouldShowToken = this.#enter.token && !this.#request.trustAnyServer && !isPrivate(address);
      if (wouldShowToken || isEncrypted(this.#address) && !isEncrypted(address)) {
        return new NodeStrikeError("unavailable", `the room's server, ${server}, is not encrypted`);
      }
      this.#address = address;
      this.#addressAsGiven = server;
    }
    this.#hop(room, refusedBy);
    return void 0;
  }
  #hop(nextRoom, refusedBy) {
    const enter = this.#enter;
    enter.hops = (enter.hops ?? 0) + 1;
    if (enter.intent !== "quickPlay") return;
    enter.room = nextRoom;
    if (refusedBy !== "") enter.refusedBy = [...enter.refusedBy ?? [], refusedBy].slice(0, MOST_REFUSALS);
  }
};

// client/src/seat/visit.ts
var MOST_BYTES_BEFORE_WELCOME = 4 << 20;
var Visit = class {
  #platform;
  #request;
  #clientId;
  #handler;
  #search;
  #connection;
  #ticks = { origin: 0, hertz: 0 };
  #isWelcomed = false;
  /** What has overtaken Welcome. */
  #early = [];
  #earlyBytes = 0;
  #cancelTimer;
  #isBetweenConnections = false;
  constructor(platform, request, clientId, handler) {
    this.#platform = platform;
    this.#request = request;
    this.#clientId = clientId;
    this.#handler = handler;
    this.#search = new Search(platform.now(), request);
    this.#connection = this.#ask();
  }
  get connection() {
    return this.#connection;
  }
  /** The server that has the room, which in a fleet need not be the one that was dialled. */
  get address() {
    return this.#search.address;
  }
  get ticks() {
    return this.#ticks;
  }
  hangUp() {
    const left = new NodeStrikeError("left");
    this.#cancelTimer?.();
    if (this.#isBetweenConnections) this.#handler.ended(left, false);
    else this.#connection.hangUp(left);
    this.#isBetweenConnections = false;
  }
  #ask() {
    const { enter, acceptBy } = this.#search.ask(this.#platform.now());
    const { timeout } = this.#request;
    const dial = { address: this.address, clientId: this.#clientId, timeout, enter: encodeEnter(enter) };
    this.#isBetweenConnections = false;
    this.#early = [];
    this.#earlyBytes = 0;
    this.#at(Math.min(acceptBy, this.#search.giveUpAt), () => {
      const giveUp = () => this.#connection.hangUp(new NodeStrikeError("no_answer"));
      if (this.#connection.accept) this.#at(this.#search.giveUpAt, giveUp);
      else giveUp();
    });
    return new Connection(this.#platform, dial, {
      message: (message) => this.#read(message),
      away: () => this.#isWelcomed && this.#handler.news({ type: "away" }),
      back: () => this.#isWelcomed && this.#handler.news({ type: "back", isFreshStart: false }),
      ended: (error, isForgotten) => this.#ended(error, isForgotten)
    });
  }
  #at(time, callback) {
    this.#cancelTimer = this.#platform.after(time - this.#platform.now(), callback);
  }
  #ended(error, isForgotten) {
    this.#cancelTimer?.();
    const now = this.#platform.now();
    const next = this.#isWelcomed ? error : this.#search.follow(now, error, isForgotten);
    if (typeof next !== "number") {
      this.#handler.ended(next, isForgotten);
    } else if (next <= now) {
      this.#connection = this.#ask();
    } else {
      this.#isBetweenConnections = true;
      this.#at(next, () => {
        this.#connection = this.#ask();
      });
    }
  }
  #read(message) {
    if (!this.#isWelcomed) {
      this.#earlyBytes += costOf(message.bytes.length);
      if (this.#earlyBytes > MOST_BYTES_BEFORE_WELCOME) throw violation("too much came before Welcome");
    }
    if (message.channel !== CONTROL_CHANNEL) {
      this.#tell({ type: "message", message });
      return;
    }
    const control = decodeControl(message.bytes);
    if (control) this.#obey(control);
  }
  #obey(control) {
    const isList = this.#request.enter.intent === "list";
    if (control.type === "ticks") this.#ticks = control.ticks;
    else if (control.type === "hold") this.#connection.presence.hold = control.hold;
    else if (control.type === "throttled" || control.type === "retiring") this.#tell(control);
    else if (control.type === "rooms" && isList) this.#handler.listed(control.rooms);
    else if (control.type === "welcome" && !isList && !this.#isWelcomed) this.#welcome(control);
    else throw violation("an answer came that was not asked for");
  }
  #welcome(welcome) {
    this.#cancelTimer?.();
    this.#isWelcomed = true;
    this.#ticks = welcome.ticks;
    this.#connection.presence.hold = welcome.hold;
    this.#connection.stream.clock.record(this.#platform.now(), welcome.clock);
    this.#handler.welcomed(welcome);
    for (const news of this.#early.splice(0)) this.#handler.news(news);
  }
  #tell(news) {
    if (this.#isWelcomed) this.#handler.news(news);
    else this.#early.push(news);
  }
};

// client/src/base-client.ts
var PAGE_LENGTH = 200;
var leftRooms = /* @__PURE__ */ new LeftRooms();
var BaseClient = class {
  #platform;
  #target;
  #kind;
  /** @internal */
  constructor(platform, target, kind) {
    this.#platform = platform;
    this.#target = target;
    this.#kind = kind;
  }
  /** Joins the room with this name or join code. */
  join(room, options) {
    return this.#enter("join", room, options);
  }
  /** Creates a room. With no name, the server issues a join code, which is then the room's `name`. */
  create(room = "", options) {
    return this.#enter("create", room, options);
  }
  /** Joins the room, and creates it first if there is none. */
  joinOrCreate(room, options) {
    return this.#enter("joinOrCreate", room, options);
  }
  /** Joins the fullest public room that passes the filter and is open to all, or else opens one that does. */
  quickPlay(options) {
    return this.#enter("quickPlay", "", options);
  }
  /** Takes back the ticket's seat, or is refused as `seat_lost`. It needs no name, token or password. */
  async rejoin(ticket, options = {}) {
    checkOptions("the options of rejoin", options, OPTIONS_BY_INTENT.return);
    const parsed = parseTicket(ticket);
    const { game, version, address } = this.#target;
    if (!isTicketFor(parsed, game, version, address)) {
      throw new RangeError("the ticket is for another game, version or server");
    }
    const { room } = parsed;
    return this.#open(buildRequest(this.#target, "return", room, { ...options, ticket }), options.signal);
  }
  /** Up to 200 public rooms, in the order of their names. For the next page, give the last name as `after`. */
  async list(options = {}) {
    checkOptions("the options of list", options, OPTIONS_BY_INTENT.list);
    const request = buildRequest(this.#target, "list", "", options);
    checkSignal(options.signal);
    let visit;
    const answer = new Promise((resolve, reject) => {
      visit = new Visit(this.#platform, request, this.#platform.randomBytes(5), {
        welcomed: () => {
        },
        news: () => {
        },
        ended: reject,
        listed: (rooms) => {
          resolve(rooms);
          this.#platform.soon(() => visit.hangUp());
        }
      });
    });
    return unlessAborted(answer, options.signal, () => visit.hangUp());
  }
  /** Every public room. Each page is asked for when the one before has been read. */
  async *listAll(options = {}) {
    let page = await this.list(options);
    yield* page;
    while (page.length >= PAGE_LENGTH) {
      page = await this.list({ ...options, after: page.at(-1)?.name });
      yield* page;
    }
  }
  async #enter(intent, room, options = {}) {
    const known = [...OPTIONS_BY_INTENT[intent], ...this.#kind.optionNames(intent)];
    checkOptions(`the options of ${intent}`, options, known);
    const payload = this.#kind.payload(options);
    const request = buildRequest(this.#target, intent, room, options, payload);
    request.enter.ticketSecret ??= leftRooms.find(request)?.secret;
    return this.#open(request, options.signal);
  }
  async #open(request, signal) {
    checkSignal(signal);
    const room = this.#kind.open(this.#platform, request);
    const { seat } = room;
    seat.closed.then((error) => seat.ticket && leftRooms.remember(request.address, seat.ticket, error));
    await unlessAborted(room.joined, signal, () => seat.hangUp());
    return room;
  }
};
function checkSignal(signal) {
  if (signal === void 0) return;
  if (!(signal instanceof AbortSignal)) throw new TypeError("signal must be an AbortSignal");
  signal.throwIfAborted();
}
async function unlessAborted(answer, signal, giveUp) {
  signal?.addEventListener("abort", giveUp);
  return answer.finally(() => {
    signal?.removeEventListener("abort", giveUp);
    signal?.throwIfAborted();
  });
}

// client/src/platform.ts
var LONGEST_TIMER = 2 ** 31 - 1;
var systemPlatform = {
  now: () => performance.now(),
  after(milliseconds, callback) {
    const timer = setTimeout(callback, Math.min(Math.max(Math.ceil(milliseconds), 0), LONGEST_TIMER));
    return () => clearTimeout(timer);
  },
  soon: (callback) => queueMicrotask(callback),
  randomBytes: (length) => crypto.getRandomValues(new Uint8Array(length)),
  openSocket(address, handler) {
    const socket = new WebSocket(address);
    const close = () => {
      socket.onopen = socket.onmessage = socket.onclose = socket.onerror = null;
      socket.close();
    };
    socket.binaryType = "arraybuffer";
    socket.onopen = () => handler.opened();
    socket.onmessage = ({ data }) => handler.received(new Uint8Array(typeof data === "string" ? [] : data));
    socket.onclose = socket.onerror = () => {
      close();
      handler.broke();
    };
    const send = (packet) => {
      if (socket.readyState === WebSocket.OPEN) socket.send(packet);
    };
    return { send, close };
  },
  onPageHide(callback) {
    globalThis.addEventListener?.("pagehide", callback);
    return () => globalThis.removeEventListener?.("pagehide", callback);
  }
};

// client/src/emitter.ts
var Emitter = class {
  #listeners = /* @__PURE__ */ Object.create(null);
  #names;
  /** A room has news before whoever awaits it can listen, so events wait here at first. */
  #waiting = [];
  constructor(names) {
    this.#names = names;
  }
  /** Calls `listener` at each such event, until the function that this returns is called. */
  on(name, listener) {
    if (!this.#names.includes(name)) {
      throw new TypeError(`there is no event "${String(name)}"; use one of ${this.#names.join(", ")}`);
    }
    if (typeof listener !== "function") throw new TypeError("a listener must be a function");
    this.#listeners[name] ??= /* @__PURE__ */ new Set();
    this.#listeners[name].add(listener);
    return () => this.off(name, listener);
  }
  off(name, listener) {
    this.#listeners[name]?.delete(listener);
  }
  /** Calls `listener` at the next such event only. */
  once(name, listener) {
    if (typeof listener !== "function") throw new TypeError("a listener must be a function");
    const stop = this.on(name, (event) => {
      stop();
      listener(event);
    });
    return stop;
  }
  emit(name, event) {
    if (this.#waiting) this.#waiting.push(() => this.#call(name, event));
    else this.#call(name, event);
  }
  releaseEvents() {
    for (const call of this.#waiting ?? []) call();
    this.#waiting = void 0;
  }
  #call(name, event) {
    for (const listener of [...this.#listeners[name] ?? []]) {
      try {
        listener(event);
      } catch (error) {
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
};

// client/src/seat/seat.ts
var SAME_CLIENT = 1;
var Seat = class {
  /** Resolves with the reason, once the seat has been refused, left or lost. */
  closed;
  #platform;
  #request;
  #listener;
  #clientId;
  #current;
  /** While the client is taking its seat back: that attempt. */
  #return;
  #ticket;
  #isAway = false;
  #isLeaving = false;
  #closeReason;
  #resolveClosed;
  #flushWaiters = /* @__PURE__ */ new Set();
  #stopWatchingPage;
  constructor(platform, request, listener) {
    this.#platform = platform;
    this.#request = request;
    this.#listener = listener;
    this.#clientId = platform.randomBytes(5);
    this.closed = new Promise((resolve) => {
      this.#resolveClosed = resolve;
    });
    this.#current = this.#visit(request);
    this.#stopWatchingPage = platform.onPageHide(() => {
      if (this.#isLeaving || this.#current.connection.presence.hold === 0) this.hangUp();
    });
  }
  /** The visit that the game knows of, which during a return is the one that was lost. */
  get visit() {
    return this.#current;
  }
  get ticket() {
    return this.#ticket;
  }
  get isAway() {
    return this.#isAway && !this.#closeReason;
  }
  get isOpen() {
    return !this.#isLeaving && !this.#closeReason;
  }
  /** Queues a game's message, and returns whether it did. */
  send(message) {
    if (!this.isOpen) return false;
    if (!this.#return && !this.#current.connection.stream.outbox.hasRoomFor(message)) {
      throw new RangeError(
        "4 MiB of reliable messages are unacknowledged; await flush() before sending more"
      );
    }
    this.sendUncapped(message);
    return true;
  }
  /** For the relay's own short commands, which no full queue may lose. */
  sendUncapped(message) {
    if (!this.#return && !this.#closeReason) this.#current.connection.send(message);
  }
  /** Calls back once the server has every reliable message so far, or with `false` once it never will. */
  whenFlushed(callback) {
    if (this.#return || this.#closeReason) {
      callback(false);
      return;
    }
    const waiter = (hasArrived) => this.#flushWaiters.delete(waiter) && callback(hasArrived);
    this.#flushWaiters.add(waiter);
    this.#current.connection.stream.outbox.whenAcknowledged(() => waiter(true));
  }
  leave() {
    this.#isLeaving = true;
    if (this.#return) this.hangUp();
    else this.#current.connection.leave();
  }
  hangUp() {
    this.#isLeaving = true;
    (this.#return ?? this.#current).hangUp();
  }
  #visit(request) {
    const visit = new Visit(this.#platform, request, this.#clientId, {
      welcomed: (welcome) => this.#welcomed(visit, welcome),
      listed: () => {
      },
      news: (news) => this.#tell(news),
      ended: (error, isForgotten) => this.#ended(visit, error, isForgotten)
    });
    return visit;
  }
  #welcomed(visit, { secret, member, room, isReturn }) {
    const { game, version } = this.#request.enter;
    const serverKey = visit.connection.accept?.serverKey ?? new Uint8Array(32);
    const isFreshStart = this.#return !== void 0;
    this.#ticket = { secret, serverKey, member, game, version, room, webHost: hostOf(this.#request.address) };
    this.#current = visit;
    this.#return = void 0;
    this.#tell(isFreshStart ? { type: "back", isFreshStart } : { type: "joined", member, isReturn });
  }
  #ended(visit, error, isForgotten) {
    for (const waiter of [...this.#flushWaiters]) waiter(false);
    const { presence, accept } = visit.connection;
    if (!this.#return) {
      if (isForgotten && presence.hold > 0 && this.#ticket && !this.#isLeaving) {
        this.#startReturn(this.#ticket, presence.giveUpAt);
      } else {
        this.#close(error);
      }
    } else if (accept && accept.run !== this.#current.connection.accept?.run && error.reason === "seat_lost") {
      this.#close(new NodeStrikeError("server_restarted"));
    } else {
      this.#close(error.reason === "no_answer" ? new NodeStrikeError("timed_out") : error);
    }
  }
  #startReturn({ game, version, room, secret }, giveUpAt) {
    this.#return = this.#visit({
      ...this.#request,
      address: this.#current.address,
      enter: { intent: "return", game, version, room, number: SAME_CLIENT, ticketSecret: secret },
      connectTimeout: giveUpAt - this.#platform.now(),
      waitForRoom: 0
    });
    if (!this.#isAway) this.#tell({ type: "away" });
  }
  #close(error) {
    this.#stopWatchingPage();
    this.#closeReason = error;
    this.#resolveClosed(error);
    this.#listener({ type: "closed", error });
  }
  #tell(event) {
    if (this.#closeReason) return;
    if (event.type === "away" || event.type === "back") this.#isAway = event.type === "away";
    this.#listener(event);
  }
};

// client/src/base-room.ts
var TICK_MARGIN = 2;
var BaseRoom = class extends Emitter {
  /** @internal */
  seat;
  /** @internal Resolves once the room can be given to the game. */
  joined;
  #platform;
  #resolveJoined;
  #isReturn = false;
  /** @internal */
  constructor(platform, request, eventNames) {
    super([...eventNames, "away", "back", "retiring", "close"]);
    this.#platform = platform;
    this.seat = new Seat(platform, request, (event) => this.handle(event));
    this.joined = new Promise((resolve, reject) => {
      this.#resolveJoined = resolve;
      this.seat.closed.then(reject);
    });
  }
  /** The room's name, or its join code. Another player may have written it. */
  get name() {
    return this.seat.ticket?.room ?? "";
  }
  /** Whether the join took back a seat that was held for this player. */
  get isReturn() {
    return this.#isReturn;
  }
  /** Gives this seat to a later page or process. Whoever has it can take the seat, so keep it as you would a token. */
  get ticket() {
    return this.seat.ticket ? formatTicket(this.seat.ticket) : "";
  }
  /** False once the room has been left or has closed. */
  get isOpen() {
    return this.seat.isOpen;
  }
  get isAway() {
    return this.seat.isAway;
  }
  /** Resolves with the `close` event's reason. It never rejects. */
  get closed() {
    return this.seat.closed;
  }
  /** For how many milliseconds the room keeps the seat of a member that is away. */
  get hold() {
    return this.seat.visit.connection.presence.hold;
  }
  /** The smoothed round trip to the server, in milliseconds. */
  get roundTrip() {
    return this.seat.visit.connection.stream.flight.roundTrip ?? 0;
  }
  /** How much the round trip varies, in milliseconds. */
  get jitter() {
    return this.seat.visit.connection.stream.flight.jitter;
  }
  /** The bytes of the reliable messages that the server has yet to acknowledge, with 64 for each. */
  get bufferedAmount() {
    return this.seat.visit.connection.stream.outbox.reliableBytes;
  }
  /** The room's ticks a second, or 0 if it has none. */
  get tickRate() {
    return this.seat.visit.ticks.hertz;
  }
  /** The server's clock, in milliseconds. It may step a little either way as the estimate improves. */
  serverTime() {
    const { clock, flight } = this.seat.visit.connection.stream;
    return clock.at(this.#platform.now(), flight.leastRoundTrip ?? this.roundTrip);
  }
  /** The milliseconds until a message would arrive just before one of the room's ticks, if it has any. */
  timeUntilNextSend() {
    const { origin, hertz } = this.seat.visit.ticks;
    if (hertz === 0) return void 0;
    const leastRoundTrip = this.seat.visit.connection.stream.flight.leastRoundTrip ?? this.roundTrip;
    const arrival = this.serverTime() + this.roundTrip - leastRoundTrip / 2 + 2 * this.jitter + TICK_MARGIN;
    const period = 1e3 / hertz;
    const nextTick = Math.max(Math.floor((arrival - origin) / period) + 1, 0);
    return origin + nextTick * period - arrival;
  }
  /** Resolves with `true` once the server has every reliable message so far, or with `false` once it never will. */
  flush() {
    return new Promise((resolve) => this.seat.whenFlushed(resolve));
  }
  /** Leaves once the server has every reliable message. Resolves with the reason, which is `left` if it has. */
  leave() {
    this.seat.leave();
    return this.closed;
  }
  /** Leaves at once, and drops the messages that are queued. */
  hangUp() {
    this.seat.hangUp();
  }
  /** @internal */
  finishJoining(isReturn) {
    this.#isReturn = isReturn;
    this.#resolveJoined();
    this.#platform.after(0, () => this.releaseEvents());
  }
};

// client/src/room.ts
var Room = class extends BaseRoom {
  /** @internal */
  constructor(platform, request) {
    super(platform, request, ["message", "throttled"]);
  }
  /** This client's id in the room. */
  get member() {
    return this.seat.ticket?.member ?? 0;
  }
  /**
   * Queues a message for the room: up to 1 MiB if it is reliable, and 16 KiB if not.
   * Returns false if the room has been left or has closed.
   */
  send(data, options = {}) {
    return this.seat.send(checkMessage(data, options));
  }
  /** @internal */
  handle(event) {
    if (event.type === "joined") this.finishJoining(event.isReturn);
    else if (event.type === "message") this.emit("message", event.message);
    else if (event.type === "back") this.emit("back", { isFreshStart: event.isFreshStart });
    else if (event.type === "retiring") this.emit("retiring", { closesIn: event.closesIn });
    else if (event.type === "closed") this.emit("close", event.error);
    else this.emit(event.type, void 0);
  }
};

// client/src/client.ts
var Client = class extends BaseClient {
  constructor(address, options, platform = systemPlatform) {
    checkOptions("a client's options", options, ["game", "version", ...CONNECTION_OPTIONS]);
    const game = checkGameName(options.game);
    const version = trimName("the game's version", options.version);
    super(platform, checkTarget(address, game, version, options), {
      optionNames: () => ["payload"],
      payload: ({ payload = "" }) => checkData("a join's payload", payload, 1024).slice(),
      open: (platform2, request) => new Room(platform2, request)
    });
  }
};

// page/src/messages.ts
var JOIN = 1;
var STATE = 2;
var ACK = 1;
var TICK = 2;
var ENTRY_LENGTH = 9;
function encodeJoin() {
  return Uint8Array.of(JOIN);
}
function encodeState(id, { cell, goal }, milliseconds) {
  const view = new DataView(new ArrayBuffer(14));
  view.setUint8(0, STATE);
  view.setUint8(1, id);
  view.setUint16(2, cell.x, true);
  view.setUint16(4, cell.y, true);
  view.setUint32(6, milliseconds, true);
  view.setUint16(10, goal.x, true);
  view.setUint16(12, goal.y, true);
  return view;
}
function decodeAck(bytes) {
  return bytes.length === 2 && bytes[0] === ACK ? bytes[1] : void 0;
}
function decodeTick(bytes) {
  if (bytes[0] !== TICK || bytes.length !== 2 + ENTRY_LENGTH * (bytes[1] ?? 0)) return void 0;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const cellAt = (offset) => ({
    x: view.getUint16(offset, true),
    y: view.getUint16(offset + 2, true)
  });
  const players = /* @__PURE__ */ new Map();
  for (let offset = 2; offset < bytes.length; offset += ENTRY_LENGTH) {
    players.set(view.getUint8(offset), { cell: cellAt(offset + 1), goal: cellAt(offset + 5) });
  }
  return players;
}

// page/src/session.ts
var REJOIN_AFTER = ["timed_out", "server_restarted", "shutting_down", "too_slow", "room_closed"];
var REJOIN_DELAY = 1e3;
var Session = class {
  status = { is: "connecting" };
  room;
  /** The player's number on the board, or 0 until the room has said. */
  id = 0;
  /** Everyone in the last TICK, this player included. */
  players = /* @__PURE__ */ new Map();
  #client;
  #changed;
  #attempt = new AbortController();
  constructor(address, changed) {
    this.#client = new Client(address, { game: "positions", version: "1" });
    this.#changed = changed;
  }
  async join(name, lostBecause) {
    this.#attempt.abort();
    this.#attempt = new AbortController();
    const { signal } = this.#attempt;
    this.room?.hangUp();
    this.#forgetRoom({ is: "connecting", lostBecause });
    try {
      if (lostBecause) await new Promise((resolve) => setTimeout(resolve, REJOIN_DELAY));
      this.#play(await this.#client.joinOrCreate(name, { signal }), signal);
    } catch (error) {
      if (signal.aborted) return;
      const isUnreachable = error instanceof NodeStrikeError && error.reason === "no_answer";
      if (isUnreachable && lostBecause) return this.join(name, lostBecause);
      this.#forgetRoom({ is: isUnreachable ? "unreachable" : "refused", because: error.message });
    }
  }
  sendState(player) {
    this.room?.send(encodeState(this.id, player, performance.now()), { delivery: "newest-only" });
  }
  #play(room, signal) {
    this.room = room;
    const askForId = () => room.send(encodeJoin(), { delivery: "unreliable" });
    askForId();
    room.on("message", ({ bytes }) => {
      if (signal.aborted) return;
      this.players = decodeTick(bytes) ?? this.players;
      if (this.id !== 0) return;
      this.id = decodeAck(bytes) ?? 0;
      if (this.id === 0) askForId();
      else this.#setStatus({ is: "playing" });
    });
    room.on("away", () => this.#setStatus({ is: "away" }));
    room.on("back", () => this.#setStatus({ is: this.id === 0 ? "connecting" : "playing" }));
    room.on("close", ({ reason, message }) => {
      if (signal.aborted) return;
      if (REJOIN_AFTER.includes(reason)) this.join(room.name, message);
      else this.#forgetRoom({ is: "disconnected", because: message });
    });
  }
  #forgetRoom(status) {
    this.room = void 0;
    this.id = 0;
    this.players = /* @__PURE__ */ new Map();
    this.#setStatus(status);
  }
  #setStatus(status) {
    this.status = status;
    this.#changed();
  }
};

// page/src/steering.ts
var STILL = { x: 0, y: 0 };
var STEPS = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
  KeyA: { x: -1, y: 0 },
  KeyD: { x: 1, y: 0 },
  KeyW: { x: 0, y: -1 },
  KeyS: { x: 0, y: 1 }
};
var STEPS_BEFORE_REPEAT = 3;
var MOST_TAPS_WAITING = 8;
var Steering = class {
  isByHand = false;
  /** The cell that was last touched, until the player gets there. */
  destination;
  #taps = [];
  #held = [];
  #stepsSinceTap = 0;
  constructor(board2) {
    addEventListener("keydown", (event) => this.#press(event));
    addEventListener("keyup", ({ code }) => this.#release(code));
    addEventListener("blur", () => this.#held.splice(0));
    board2.addEventListener("pointerdown", (event) => this.#point(board2, event));
    board2.addEventListener("pointermove", (event) => event.buttons !== 0 && this.#point(board2, event));
  }
  switchPilot() {
    this.isByHand = !this.isByHand;
    this.destination = void 0;
    this.#taps = [];
  }
  nextStep(from) {
    if (this.destination && isSameCell(from, this.destination)) this.destination = void 0;
    if (this.destination) return stepToward(from, this.destination);
    const tap = this.#taps.shift();
    this.#stepsSinceTap = tap ? 0 : this.#stepsSinceTap + 1;
    const key = tap ?? (this.#stepsSinceTap > STEPS_BEFORE_REPEAT ? this.#held.at(-1) : void 0);
    return STEPS[key ?? ""] ?? STILL;
  }
  #press(event) {
    if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey) return;
    const isSwitch = event.code === "Space" && !(event.target instanceof HTMLButtonElement);
    if (!isSwitch && !(event.code in STEPS)) return;
    event.preventDefault();
    if (event.repeat) return;
    if (isSwitch) {
      this.switchPilot();
      return;
    }
    this.isByHand = true;
    this.destination = void 0;
    this.#release(event.code);
    this.#held.push(event.code);
    if (this.#taps.length < MOST_TAPS_WAITING) this.#taps.push(event.code);
  }
  #release(key) {
    this.#held = this.#held.filter((held) => held !== key);
  }
  #point(board2, { clientX, clientY }) {
    const { left, top, width, height } = board2.getBoundingClientRect();
    this.isByHand = true;
    this.destination = clampToGrid({
      x: Math.floor((clientX - left) / width * GRID_SIZE),
      y: Math.floor((clientY - top) / height * GRID_SIZE)
    });
  }
};

// page/src/main.ts
var DEFAULT_ROOM = "lobby";
var SEED = 1;
var STEP_MILLISECONDS = 50;
var TRAIL_CELLS = 8;
var canvas = element("board");
var board = new Board(canvas);
var steering = new Steering(canvas);
var walker = new Walker(SEED, Math.floor(Math.random() * 2 ** 31));
var session = new Session(new URL(".", location.href), () => showStatus(session));
var trail = [];
function join() {
  session.join(new URLSearchParams(location.search).get("room") || DEFAULT_ROOM);
}
function step() {
  if (session.status.is === "playing") {
    const from = walker.cell;
    if (steering.isByHand) walker.stepByHand(steering.nextStep(from));
    else walker.stepAsBot();
    trail = isSameCell(from, walker.cell) ? trail.slice(1) : [...trail, from].slice(-TRAIL_CELLS);
    session.sendState(walker);
  }
  showFigures(session, walker.score, steering.isByHand);
}
function draw(now) {
  const { id, players } = session;
  const { destination } = steering;
  board.draw(now, { id, own: walker, players, objectives: walker.objectives, trail, destination });
  requestAnimationFrame(draw);
}
element("retry").addEventListener("click", join);
element("switch-pilot").addEventListener("click", () => steering.switchPilot());
element("room-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const input = element("room-input");
  history.replaceState(null, "", `?${new URLSearchParams({ room: input.value })}`);
  input.value = "";
  input.blur();
  join();
});
addEventListener("pageshow", ({ persisted }) => persisted && join());
join();
setInterval(step, STEP_MILLISECONDS);
requestAnimationFrame(draw);
