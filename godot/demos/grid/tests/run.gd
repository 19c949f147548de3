extends SceneTree
## Compiles every script in the project, and runs the tests of this demo.

const Suite := preload("suite.gd")

var _passed := 0
var _failed := 0
var _errors := ErrorLog.new()


## A script error only aborts its function, so without this a broken test would pass.
class ErrorLog:
	extends Logger

	var messages: PackedStringArray = []

	func _log_error(
		_function: String,
		file: String,
		line: int,
		code: String,
		rationale: String,
		_editor_notify: bool,
		_error_type: int,
		_backtraces: Array[ScriptBacktrace]
	) -> void:
		messages.append("%s:%d: %s %s" % [file, line, code, rationale])


func _initialize() -> void:
	OS.add_logger(_errors)
	await process_frame
	for path in _scripts_under("res://"):
		var script: GDScript = load(path)
		var compiles := script != null and script.can_instantiate()
		_report("%s compiles" % path, [] if compiles else ["it does not"])
		if compiles and path.ends_with("_test.gd"):
			_run_suite(script)
	OS.remove_logger(_errors)
	print("%d passed, %d failed" % [_passed, _failed])
	quit(1 if _failed > 0 else 0)


func _run_suite(script: GDScript) -> void:
	for method in script.get_script_method_list():
		var test: String = method["name"]
		if not test.begins_with("test_"):
			continue
		var suite: Suite = script.new()
		root.add_child(suite)
		suite.call(test)
		var failures := suite.failures
		if suite.check_count == 0:
			failures.append("it checks nothing")
		suite.free()
		_report("%s %s" % [script.resource_path.get_file(), test], failures)


func _report(title: String, failures: PackedStringArray) -> void:
	failures.append_array(_errors.messages)
	_errors.messages.clear()
	if failures.is_empty():
		_passed += 1
	else:
		_failed += 1
		print("FAILED %s\n  %s" % [title, "\n  ".join(failures)])


func _scripts_under(folder: String) -> PackedStringArray:
	var paths: PackedStringArray = []
	# As in the editor, which leaves these to the projects that they belong to.
	for marker: String in [".gdignore", "project.godot"]:
		if folder != "res://" and FileAccess.file_exists(folder.path_join(marker)):
			return paths
	for file in DirAccess.get_files_at(folder):
		if file.get_extension() == "gd":
			paths.append(folder.path_join(file))
	for child in DirAccess.get_directories_at(folder):
		paths.append_array(_scripts_under(folder.path_join(child)))
	return paths
