extends SceneTree
## Runs scenarios in turn on one transport, and writes FOLDER/FILE.NAME.TRANSPORT for each.
## Its arguments are: TRANSPORT UDP_PORT,WEB_PORT FOLDER FILE.NAME...

const ErrorLog := preload("error_log.gd")
const Scenario := preload("scenario.gd")
const Transcript := preload("transcript.gd")
const Transport := preload("transport.gd")


func _initialize() -> void:
	var arguments := OS.get_cmdline_user_args()
	var kind := arguments[0]
	await process_frame
	for title in arguments.slice(3):
		print("== ", title)
		var script: GDScript = load("res://scenarios/%s.gd" % title.get_basename())
		if script.can_instantiate():
			var scenario: Scenario = script.new()
			scenario.transport = Transport.new(kind, arguments[1], title.md5_text())
			scenario.transcript = Transcript.new("%s/%s.%s" % [arguments[2], title, kind])
			await _play(scenario, "test_" + title.get_extension())
	quit()


func _play(scenario: Scenario, method: String) -> void:
	var errors := ErrorLog.new(scenario.engine)
	OS.add_logger(errors)
	root.add_child(scenario)
	scenario.play(method)
	while not scenario.transcript.is_closed:
		await process_frame
	OS.remove_logger(errors)
	paused = false
	scenario.queue_free()
	await process_frame
