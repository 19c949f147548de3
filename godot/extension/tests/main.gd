extends SceneTree
## Runs the tests whose names match the first user argument, in the suites that the others name.
## `run` starts it, with the servers.

## The tests that say nothing about the WebSocket classes, and why.
const NATIVE_ONLY = {
	"test_every_reason_has_a_constant": "web/members_test.gd compares the constants",
	"test_these_tests_know_every_property": "web/members_test.gd compares the properties",
	"test_the_editor_shows_the_settings": "the library adds them",
	"test_a_printed_failure_says_what_to_do_about_the_usual_mistakes": "those need UDP",
	"test_the_classic_client_refuses_what_would_do_nothing": "it is about another class",
	"test_the_members_of_a_room_that_is_slowed_are_told": "web/protocol_test.gd does so cheaply",
}


class ErrorLog:
	extends Logger

	var messages = []

	func _log_error(_function, file, line, code, rationale, _notify, _type, _backtraces):
		messages.append("%s:%d: %s %s" % [file, line, code, rationale])


func _initialize():
	var errors = ErrorLog.new()
	var pattern = RegEx.create_from_string(OS.get_cmdline_user_args()[0])
	var passed = 0
	var failed = 0
	OS.add_logger(errors)
	await process_frame
	for file in OS.get_cmdline_user_args().slice(1):
		var script = load("res://%s_test.gd" % file)
		if not script.can_instantiate():
			failed += 1
		for method in script.get_script_method_list():
			if not (method.name.begins_with("test_") and pattern.search(method.name)):
				continue
			var suite = script.new()
			if suite.is_web and method.name in NATIVE_ONLY:
				suite.free()
				continue
			suite.errors = errors.messages
			root.add_child(suite)
			await suite.call(method.name)
			var faults = suite.faults + errors.messages
			errors.messages.clear()
			suite.free()
			print("FAILED " if faults else "ok ", method.name, "\n  ".join([""] + faults))
			failed += int(not faults.is_empty())
			passed += int(faults.is_empty())
	OS.remove_logger(errors)
	print("%d passed, %d failed" % [passed, failed])
	quit(mini(failed, 1))
