extends RefCounted
## Compiles the code that a page of the manual shows.

## Godot learns the names of classes only from an import.
const CLASSES := """
const NodeStrike := preload("res://addons/nodestrike/nodestrike.gd")
const NodeStrikeLobby := preload("res://addons/nodestrike/lobby/lobby.gd")
"""


## The page's first block of GDScript. What it would print is added to its `said`.
static func first_script(page: String) -> GDScript:
	var text := FileAccess.get_file_as_string(OS.get_environment("DOCS").path_join(page))
	var code := text.get_slice("```gdscript\n", 1).get_slice("```", 0)
	var script := GDScript.new()
	script.source_code = code.replace("print(", "said += str(") + CLASSES + 'var said := ""\n'
	script.reload()
	return script
