extends RefCounted
## A room's properties. They are kept as a script gets them: a Dictionary in the order of its names.

enum Kind { TEXT, NUMBER, FLAG }

const Failure := preload("../failure.gd")
const Names := preload("names.gd")
const Reader := preload("reader.gd")
const Writer := preload("writer.gd")

const MOST := 8
const LONGEST_NAME := 32
## The server keeps every number as a float, which holds whole numbers exactly up to this.
const LARGEST_INT := 1 << 53


static func check(properties: Dictionary) -> Failure:
	for key: Variant in properties:
		var failure := check_key(key)
		if not failure:
			failure = check_property(str(key), properties[key])
		if failure:
			return failure
	if properties.size() > MOST:
		return Failure.bad_argument("a room has at most 8 properties")
	return null


## `{map = "ice"}` has a StringName for its key.
static func check_key(key: Variant) -> Failure:
	if key is String or key is StringName:
		return null
	return Failure.wrong_type("a key", key, "a String or a StringName")


static func check_property(name: String, value: Variant) -> Failure:
	var shown := Failure.quoted(name)
	var fault := ""
	match typeof(value):
		TYPE_STRING, TYPE_STRING_NAME:
			if not Names.is_valid(str(value)):
				fault = "a property's text has at most 64 bytes, and no control characters"
		TYPE_FLOAT:
			if not is_finite(value):
				fault = "a property's number must be finite"
		TYPE_INT:
			var failure := Failure.unless_within(shown, value, -LARGEST_INT, LARGEST_INT)
			if failure:
				return failure
		TYPE_BOOL:
			pass
		_:
			return Failure.wrong_type(shown, value, "a String, an int, a float or a bool")
	if name.is_empty() or Names.byte_count(name) > LONGEST_NAME or not Names.is_valid(name):
		fault = "a property's name has 1 to 32 bytes, and no control characters"
	return Failure.bad_argument("%s is no good: %s" % [shown, fault]) if fault else null


## A copy of checked properties, as they would come back from the server.
static func tidy(properties: Dictionary) -> Dictionary:
	var names := properties.keys().map(func(key: Variant) -> String: return str(key))
	names.sort()
	var tidied := {}
	for name: String in names:
		tidied[name] = tidy_value(properties[name])
	return tidied


static func tidy_value(value: Variant) -> Variant:
	if value is StringName:
		return str(value)
	if value is float and value == floorf(value) and absf(value) <= LARGEST_INT:
		return int(value)
	return value


## A change to a script's copy would never reach the room, so the copy refuses it.
static func read_only(properties: Dictionary) -> Dictionary:
	var copy := properties.duplicate()
	copy.make_read_only()
	return copy


static func write(to: Writer, properties: Dictionary) -> void:
	to.u8(properties.size())
	for name: String in properties:
		write_value(to.text(name), properties[name])


static func write_value(to: Writer, value: Variant) -> void:
	if value is String:
		to.u8(Kind.TEXT).text(value)
	elif value is bool:
		to.u8(Kind.FLAG).u8(int(value))
	else:
		to.u8(Kind.NUMBER).f64(value)


static func read(from: Reader) -> Dictionary:
	var properties := {}
	for index in from.u8():
		var name := from.text()
		match from.u8():
			Kind.TEXT:
				properties[name] = from.text()
			Kind.NUMBER:
				properties[name] = from.f64()
			Kind.FLAG:
				properties[name] = from.u8() != 0
			_:
				from.has_failed = true
	return {} if from.has_failed else tidy(properties)
