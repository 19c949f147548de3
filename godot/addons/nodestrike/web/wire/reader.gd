extends RefCounted
## Reads Link's types. Past the end it gives zeros and sets `has_failed`, so one check will do.

const LONGEST_VARINT := 8

var has_failed := false

var _bytes: PackedByteArray
var _at: int


func _init(source: PackedByteArray, start := 0) -> void:
	_bytes = source
	_at = mini(start, source.size())


## Godot's strings cannot hold a NUL, which another machine's may.
static func to_text(utf8: PackedByteArray) -> String:
	var pieces := PackedStringArray()
	var start := 0
	var end := utf8.find(0)
	while end >= 0:
		pieces.append(utf8.slice(start, end).get_string_from_utf8())
		start = end + 1
		end = utf8.find(0, start)
	pieces.append(utf8.slice(start).get_string_from_utf8())
	return "\ufffd".join(pieces)


func left() -> int:
	return _bytes.size() - _at


func u8() -> int:
	return _bytes[_at - 1] if _advance(1) else 0


func u16() -> int:
	return _bytes.decode_u16(_at - 2) if _advance(2) else 0


func u24() -> int:
	return _bytes.decode_u16(_at - 3) | _bytes[_at - 1] << 16 if _advance(3) else 0


func u32() -> int:
	return _bytes.decode_u32(_at - 4) if _advance(4) else 0


func f64() -> float:
	return _bytes.decode_double(_at - 8) if _advance(8) else 0.0


func varint() -> int:
	var value := 0
	for index in LONGEST_VARINT:
		var byte := u8()
		value |= (byte & 0x7f) << (7 * index)
		if byte < 0x80:
			return value
	has_failed = true
	return 0


func raw(count: int) -> PackedByteArray:
	return _bytes.slice(_at - count, _at) if _advance(count) else PackedByteArray()


func rest() -> PackedByteArray:
	return raw(left())


func bytes() -> PackedByteArray:
	return raw(varint())


func text() -> String:
	return to_text(bytes())


func _advance(count: int) -> bool:
	if count > _bytes.size() - _at:
		has_failed = true
		_at = _bytes.size()
		return false
	_at += count
	return true
