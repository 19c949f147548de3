extends RefCounted
## Which public rooms a script wants, read from the Dictionary that it gives.

const Failure := preload("../failure.gd")
const Properties := preload("properties.gd")
const Writer := preload("writer.gd")

const JOINABLE := 1
const HAS_SIZE := 2
## On the wire, in the place of a property's kind.
const RANGE := 3

## 0 for any.
var size := 0

var _is_joinable_only := false
## By a property's name: the value that it must have, or an Interval.
var _conditions: Dictionary[String, Variant] = {}


## Both ends are included, and an open end is infinite.
class Interval:
	var least := -INF
	var most := INF

	func has(value: Variant) -> bool:
		return (value is int or value is float) and value >= least and value <= most

	## Its middle or its one end, and a whole number if it can be.
	func example() -> float:
		var candidates: Array[float] = [least / 2 + most / 2, least, most, 0.0]
		var middle := candidates[candidates.find_custom(is_finite)]
		for whole: float in [roundf(middle), ceilf(middle), floorf(middle)]:
			if has(whole):
				return whole
		return middle


func parse(dictionary: Dictionary) -> Failure:
	for key: Variant in dictionary:
		var failure := Properties.check_key(key)
		if not failure:
			failure = _parse_entry(str(key), dictionary[key])
		if failure:
			return failure
	if _conditions.size() > Properties.MOST:
		return Failure.bad_argument("a filter has at most 8 conditions")
	return null


## The properties of a room that quick play opens: the player's own, changed where they would fail.
func properties_for_new_room(own: Dictionary) -> Dictionary:
	var properties := own.duplicate()
	for name in _conditions:
		if _conditions[name] is not Interval:
			properties[name] = _conditions[name]
			continue
		var interval: Interval = _conditions[name]
		if not interval.has(own.get(name)):
			properties[name] = interval.example()
	return Properties.tidy(properties)


func write(to: Writer) -> void:
	to.u8((JOINABLE if _is_joinable_only else 0) | (HAS_SIZE if size > 0 else 0))
	if size > 0:
		to.u32(size)
	to.u8(_conditions.size())
	for name in _conditions:
		to.text(name)
		if _conditions[name] is Interval:
			var interval: Interval = _conditions[name]
			to.u8(RANGE).f64(interval.least).f64(interval.most)
		else:
			Properties.write_value(to, _conditions[name])


func _parse_entry(key: String, value: Variant) -> Failure:
	var what := "the filter's " + key
	match [key, typeof(value)]:
		["properties", TYPE_DICTIONARY]:
			return _parse_conditions(value)
		["size", TYPE_INT]:
			size = value
			return Failure.unless_within(what, size, 1, 0xffff_ffff)
		["joinable", TYPE_BOOL]:
			_is_joinable_only = value
			return null
	var wanted := {"properties": "a Dictionary", "size": "an int", "joinable": "a bool"}
	if key in wanted:
		return Failure.wrong_type(what, value, wanted[key])
	var fault := 'a filter has no key %s, only "properties", "size" and "joinable"; '
	fault += 'for a property, write {"properties": {%s: ...}}'
	return Failure.bad_argument(fault.replace("%s", Failure.quoted(key)))


func _parse_conditions(conditions: Dictionary) -> Failure:
	for key: Variant in conditions:
		var wanted: Variant = conditions[key]
		var failure := Properties.check_key(key)
		if not failure and wanted is Dictionary:
			failure = _parse_range(str(key), wanted)
		elif not failure:
			failure = Properties.check_property(str(key), wanted)
			_conditions[str(key)] = Properties.tidy_value(wanted)
		if failure:
			return failure
	return null


func _parse_range(name: String, ends: Dictionary) -> Failure:
	var shown := Failure.quoted(name)
	for key: Variant in ends:
		if str(key) not in ["min", "max"]:
			var fault := 'the range of %s has the key %s; it may have "min" and "max"'
			return Failure.bad_argument(fault % [shown, Failure.quoted(str(key))])
		if not (ends[key] is int or ends[key] is float):
			return Failure.wrong_type("the %s of %s" % [key, shown], ends[key], "an int or a float")
		# An end may be infinite, where a property may not.
		var failure := Properties.check_property(name, ends[key] if ends[key] is int else 0)
		if failure:
			return failure
	var interval := Interval.new()
	interval.least = ends.get("min", -INF)
	interval.most = ends.get("max", INF)
	if not (interval.least <= interval.most and interval.least < INF and interval.most > -INF):
		var fault := "a filter's range has no number in it; give its least before its greatest"
		return Failure.bad_argument(fault)
	_conditions[name] = interval
	return Properties.check_property(name, 0)
