extends RefCounted
## What a host chooses for its room, and how a join carries that to the relay.

const Failure := preload("../failure.gd")
const Names := preload("../wire/names.gd")
const Properties := preload("../wire/properties.gd")
const Reader := preload("../wire/reader.gd")
const RoomSettings := preload("room_settings.gd")
const Writer := preload("../wire/writer.gd")

const HOST_ONLY := 1
const PUBLIC := 2
const MIGRATES := 4
## What a size of 0 stands for.
const DEFAULT_SIZE := 128
const MOST_TEXT_IN_A_JOIN := 1000

var password := ""
## The relay's size is one more, since it counts the host.
var max_clients := 32
var is_public := false
var label := ""
var properties := {}
## In seconds.
var hold := 30.0
var grace := 3.0
var migrates := false
## A join does not carry this.
var is_locked := false


## As a new host is given them. Null if there are none.
static func read(from: Reader) -> RoomSettings:
	var settings := RoomSettings.new()
	var flags := from.u8()
	var size := from.u16()
	settings.max_clients = (size if size > 0 else DEFAULT_SIZE) - 1
	settings.is_public = flags & PUBLIC != 0
	settings.migrates = flags & MIGRATES != 0
	settings.password = Reader.to_text(from.raw(from.u16()))
	settings.label = Reader.to_text(from.raw(from.u16()))
	if from.has_failed:
		return null
	# The rest may be left out, and then reads as zeros.
	settings.hold = from.u32() / 1000.0
	settings.grace = from.u32() / 1000.0
	settings.properties = Properties.read(from)
	return settings


static func check_password(text: String) -> Failure:
	return Failure.unless_within("the password's length in bytes", Names.byte_count(text), 0, 512)


static func check_max_clients(count: int) -> Failure:
	return Failure.unless_within("max_clients", count, 1, 1023)


static func check_label(text: String) -> Failure:
	return Failure.unless_within("the label's length in bytes", Names.byte_count(text), 0, 500)


func check() -> Failure:
	var checks: Array[Failure] = [
		Failure.unless_within("host_grace", grace, 0, 3600),
		check_max_clients(max_clients),
		check_password(password),
		Failure.unless_within("seat_hold", hold, 0, 3600),
	]
	return Failure.first(checks)


## The copy shares `properties`, which is only ever replaced.
func copy() -> RoomSettings:
	var other := RoomSettings.new()
	for field: Dictionary in get_property_list():
		if field["usage"] & PROPERTY_USAGE_SCRIPT_VARIABLE:
			other.set(field["name"], get(field["name"]))
	return other


## The longest label and password do not both fit in a join, so such a label follows as a command.
func is_label_late() -> bool:
	return is_public and Names.byte_count(label + password) > MOST_TEXT_IN_A_JOIN


func encode_for_host() -> PackedByteArray:
	var is_listed := is_public and not is_label_late()
	var flags := HOST_ONLY | (PUBLIC if is_listed else 0) | (MIGRATES if migrates else 0)
	var to := _write_texts(Writer.new().u8(flags).u16(max_clients + 1), label if is_listed else "")
	return to.u32(roundi(hold * 1000)).u32(roundi(grace * 1000) if migrates else 0).out


## From a guest, only the password counts.
func encode_for_guest() -> PackedByteArray:
	return _write_texts(Writer.new().u8(0).u16(0), "").out


func _write_texts(to: Writer, shown_label: String) -> Writer:
	for text: String in [password, shown_label]:
		to.u16(Names.byte_count(text)).raw(text.to_utf8_buffer())
	return to
