extends RefCounted
## Something that the game has for its room: a message, or one of the relay's commands.

## The others are numbered as on the wire.
enum Kind {
	MESSAGE,
	LOCK,
	KICK,
	LIST,
	STOP_LISTING,
	PASSWORD,
	SIZE,
	STATE,
	HAND_OVER,
	READY,
	BAN,
	PROPERTIES,
	ASK_ROUND_TRIPS,
	APPROVE_SUCCESSOR,
}

const Command := preload("command.gd")
const Names := preload("../wire/names.gd")
const Properties := preload("../wire/properties.gd")
const Protocol := preload("../wire/protocol.gd")
const Writer := preload("../wire/writer.gd")

## Commands and notices have the last channel.
const CHANNEL := Protocol.LAST_CHANNEL
const LONGEST_STATE := 256 << 10
const LONGEST_REASON := 255

var kind: Kind
## What follows the relay's header, and a command's first byte.
var body: PackedByteArray
## For a message in the relay, who it is for.
var member := 0
var channel := CHANNEL
var delivery := Protocol.Delivery.RELIABLE_ORDERED


func _init(command_kind: Kind, bytes := PackedByteArray()) -> void:
	kind = command_kind
	body = bytes


static func message(to: int, on_channel: int, bytes := PackedByteArray()) -> Command:
	var command := Command.new(Kind.MESSAGE, bytes)
	command.member = to
	command.channel = on_channel
	return command


static func lock(is_locked: bool) -> Command:
	return Command.new(Kind.LOCK, [int(is_locked)])


static func kick(guest: int) -> Command:
	return Command.new(Kind.KICK, Writer.new().u32(guest).out)


## A long reason is shortened, and ends in `…` to show it.
static func ban(guest: int, reason: String) -> Command:
	if Names.byte_count(reason) > LONGEST_REASON:
		reason = Names.cut(reason, LONGEST_REASON - Names.byte_count("…")) + "…"
	return Command.new(Kind.BAN, Writer.new().u32(guest).raw(reason.to_utf8_buffer()).out)


static func list(is_public: bool, label: String) -> Command:
	if is_public:
		return Command.new(Kind.LIST, label.to_utf8_buffer())
	return Command.new(Kind.STOP_LISTING)


static func password(text: String) -> Command:
	return Command.new(Kind.PASSWORD, text.to_utf8_buffer())


static func size(max_clients: int) -> Command:
	return Command.new(Kind.SIZE, Writer.new().u16(max_clients + 1).out)


static func properties(values: Dictionary) -> Command:
	var to := Writer.new()
	Properties.write(to, values)
	return Command.new(Kind.PROPERTIES, to.out)


static func approve_successor(id: int) -> Command:
	return Command.new(Kind.APPROVE_SUCCESSOR, Writer.new().u32(id).out)


## With 0, the server chooses.
static func hand_over(successor: int) -> Command:
	var to := Writer.new()
	return Command.new(Kind.HAND_OVER, to.u32(successor).out if successor > 0 else to.out)


static func ready(request: int) -> Command:
	return Command.new(Kind.READY, Writer.new().u32(request).out)


func is_reliable() -> bool:
	return delivery & Protocol.RELIABLE_BIT != 0


## Whether it must wait until the server has every reliable message that was sent before it.
func follows_messages() -> bool:
	return kind in [Kind.KICK, Kind.BAN, Kind.HAND_OVER, Kind.READY]
