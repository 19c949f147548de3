extends RefCounted
## Reads `--name value` and `--name=value` arguments. Read every flag, then call [method finish].

const ClassicClient := preload("res://addons/nodestrike/classic_client.gd")

## The exit code for a bad command line.
const EXIT_USAGE := 2

var _unread: PackedStringArray = []
var _known: PackedStringArray = []
var _problem := ""


func _init(arguments: PackedStringArray) -> void:
	for argument in arguments:
		if argument.begins_with("--"):
			_unread.append_array(argument.split("=", true, 1))
		else:
			_unread.append(argument)


## Whether a flag that takes no value is present.
func switch(flag: String) -> bool:
	_known.append(flag)
	var index := _unread.find(flag)
	if index >= 0:
		_unread.remove_at(index)
	return index >= 0


func text(flag: String, default: String) -> String:
	var index := _unread.find(flag)
	if not switch(flag):
		return default
	if index == _unread.size() or _unread[index].is_empty() or _unread[index].begins_with("--"):
		_report("%s needs a value" % flag)
		return default
	var value := _unread[index]
	_unread.remove_at(index)
	return value


func choice(flag: String, default: String, choices: PackedStringArray) -> String:
	var value := text(flag, default)
	if value == default or value in choices:
		return value
	_refuse(flag, value, "%s or %s" % [", ".join(choices.slice(0, -1)), choices[-1]])
	return default


func integer(flag: String, default: int, lowest: int, highest: int) -> int:
	var value := text(flag, "")
	if value.is_empty():
		return default
	# Compared as a float, because a long run of digits overflows an int.
	if value.is_valid_int() and value.to_float() >= lowest and value.to_float() <= highest:
		return value.to_int()
	_refuse(flag, value, "a whole number from %d to %d" % [lowest, highest])
	return default


## A positive time in seconds, written `5`, `2.5`, `5s`, `500ms` or `8m`.
func seconds(flag: String, default: float) -> float:
	const UNITS: Dictionary[String, float] = {"ms": 0.001, "s": 1.0, "m": 60.0, "": 1.0}
	const LONGEST := 1e9
	var value := text(flag, "")
	if value.is_empty():
		return default
	for unit in UNITS:
		var digits := value.trim_suffix(unit)
		var time := digits.to_float() * UNITS[unit]
		if digits + unit == value and digits.is_valid_float() and time > 0 and time < LONGEST:
			return time
	_refuse(flag, value, "a time such as 5, 2.5s or 500ms")
	return default


## An address in any spelling that the classic client accepts.
func address(flag: String, default: String) -> String:
	var value := text(flag, default)
	if value == default or ClassicClient.parse_address(value) != null:
		return value
	_refuse(flag, value, "an address such as localhost, :7777, 192.0.2.1:7777 or [::1]:7777")
	return default


## The first thing wrong with the command line, or an empty string.
func finish() -> String:
	if not _unread.is_empty():
		var problem := "repeated flag" if _unread[0] in _known else "unknown argument"
		_report("%s '%s'; the flags are %s" % [problem, _unread[0], ", ".join(_known)])
	return _problem


func _refuse(flag: String, value: String, expected: String) -> void:
	_report("%s cannot be '%s'; give %s" % [flag, value, expected])


func _report(problem: String) -> void:
	if _problem.is_empty():
		_problem = problem
