extends Node
## The base of every test file. Each `test_*` method runs on a fresh instance in the tree.

var check_count := 0
var failures: PackedStringArray = []


func expect(actual: Variant, expected: Variant) -> void:
	check_count += 1
	if typeof(actual) != typeof(expected) or actual != expected:
		failures.append("check %d: expected %s, got %s" % [check_count, expected, actual])


func expect_text(text: String, part: String) -> void:
	expect(part if part in text else text, part)


## Calls [param work] until [param condition] holds, and fails if that takes over five seconds.
func expect_soon(condition: Callable, work: Callable) -> void:
	var deadline := Time.get_ticks_msec() + 5000
	while not condition.call() and Time.get_ticks_msec() < deadline:
		work.call()
		OS.delay_usec(500)
	expect(condition.call(), true)


static func bytes(hex: String) -> PackedByteArray:
	return hex.replace(" ", "").hex_decode()
