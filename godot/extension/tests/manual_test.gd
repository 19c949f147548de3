extends "suite.gd"
## The reference page keeps up with the classes. `run-guide` runs the guide.

var _page := FileAccess.get_file_as_string(OS.get_environment("REFERENCE"))


func test_the_references_code_compiles() -> void:
	var blocks := RegEx.create_from_string("(?s)```gdscript\n(.*?)```").search_all(_page)
	expect(blocks.size() >= 5, true)
	for block in blocks:
		var code := block.get_string(1)
		if "func _ready" not in code:
			code = "func fragment(peer: NodeStrikePeer) -> void:\n" + code.indent("\t")
		var script := GDScript.new()
		script.source_code = "extends Node\n" + code
		expect([code, script.reload()], [code, OK])


func test_the_reference_names_every_member() -> void:
	for type: String in ["NodeStrikePeer", "NodeStrikeClient"]:
		var properties := ClassDB.class_get_property_list(type, true)
		var accessors := []
		for property in properties:
			accessors += ["get_" + property.name, "set_" + property.name]
		var members := ClassDB.class_get_method_list(type, true)
		members += ClassDB.class_get_signal_list(type, true) + properties
		for member in members:
			if member.name not in accessors:
				expect([member.name, "`" + member.name in _page], [member.name, true])
