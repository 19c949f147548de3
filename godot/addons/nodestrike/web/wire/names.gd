extends RefCounted
## Names as players type or paste them. Godot lacks the tables to fold one, so the server does that.

const LONGEST := 64
const RULE := "a game, version or room name has at most 64 bytes, and no control characters"

const CODE_ALPHABET := "ACDEFHJKMNPRTWXY3479"
const CODE_LENGTH := 6

## Unicode's `White_Space`, as pairs of a first and a last character.
const SPACES: Array[Vector2i] = [
	Vector2i(0x09, 0x0d),
	Vector2i(0x20, 0x20),
	Vector2i(0x85, 0x85),
	Vector2i(0xa0, 0xa0),
	Vector2i(0x1680, 0x1680),
	Vector2i(0x2000, 0x200a),
	Vector2i(0x2028, 0x2029),
	Vector2i(0x202f, 0x202f),
	Vector2i(0x205f, 0x205f),
	Vector2i(0x3000, 0x3000),
]
## Unicode's `Default_Ignorable_Code_Point`.
const INVISIBLES: Array[Vector2i] = [
	Vector2i(0xad, 0xad),
	Vector2i(0x34f, 0x34f),
	Vector2i(0x61c, 0x61c),
	Vector2i(0x115f, 0x1160),
	Vector2i(0x17b4, 0x17b5),
	Vector2i(0x180b, 0x180f),
	Vector2i(0x200b, 0x200f),
	Vector2i(0x202a, 0x202e),
	Vector2i(0x2060, 0x206f),
	Vector2i(0x3164, 0x3164),
	Vector2i(0xfe00, 0xfe0f),
	Vector2i(0xfeff, 0xfeff),
	Vector2i(0xffa0, 0xffa0),
	Vector2i(0xfff0, 0xfff8),
	Vector2i(0x1bca0, 0x1bca3),
	Vector2i(0x1d173, 0x1d17a),
	Vector2i(0xe0000, 0xe0fff),
]
## These are invisible, but choose how the emoji or ideograph before them looks.
const SELECTORS: Array[Vector2i] = [Vector2i(0xfe00, 0xfe0f), Vector2i(0xe0020, 0xe01ef)]
const CONTROLS: Array[Vector2i] = [Vector2i(0x00, 0x1f), Vector2i(0x7f, 0x9f)]


static func byte_count(text: String) -> int:
	return text.to_utf8_buffer().size()


static func is_valid(name: String) -> bool:
	return byte_count(name) <= LONGEST and without(CONTROLS, name) == name


## Takes off the space and the invisible characters that pasting leaves at either end.
static func trim(text: String) -> String:
	var start := 0
	var end := text.length()
	while start < end and _is_blank(text.unicode_at(start)):
		start += 1
	while end > start and _is_blank(text.unicode_at(end - 1)):
		end -= 1
	if end > start and text.unicode_at(end - 1) >= 0x80:
		while end < text.length() and _is_among(SELECTORS, text.unicode_at(end)):
			end += 1
	return text.substr(start, end - start)


## For a key or a ticket, which may have been pasted with its quotes.
static func unquote(text: String) -> String:
	return trim(trim(text).lstrip("\"'").rstrip("\"'"))


static func without(ranges: Array[Vector2i], text: String) -> String:
	var kept := ""
	for character in text:
		if not _is_among(ranges, character.unicode_at(0)):
			kept += character
	return kept


## Takes out case and invisible characters. That is all of folding for a name in ASCII.
static func fold_roughly(name: String) -> String:
	return trim(without(INVISIBLES, name)).to_lower()


## False only if the server would surely take them for two rooms.
static func may_be_same(one: String, other: String) -> bool:
	var both := fold_roughly(one) + fold_roughly(other)
	return fold_roughly(one) == fold_roughly(other) or byte_count(both) > both.length()


static func is_join_code(name: String) -> bool:
	var code := fold_roughly(name).to_upper()
	return code.length() == CODE_LENGTH and code.lstrip(CODE_ALPHABET).is_empty()


## The longest start of a text that has no more than `most_bytes`.
static func cut(text: String, most_bytes: int) -> String:
	var start := text.left(most_bytes)
	while byte_count(start) > most_bytes:
		start = start.left(-1)
	return start


static func _is_blank(character: int) -> bool:
	return _is_among(SPACES, character) or _is_among(INVISIBLES, character)


static func _is_among(ranges: Array[Vector2i], character: int) -> bool:
	for ends in ranges:
		if character <= ends.y:
			return character >= ends.x
	return false
