extends RefCounted
## Lets the demos run from a fresh clone. Your own game needs none of this.

const PATH := "res://addons/nodestrike/nodestrike.gdextension"


## Loads the addon's library if it has been built, and returns whether it is loaded.
## Godot does that by itself only in a project that the editor has imported.
static func load_if_built() -> bool:
	if not GDExtensionManager.is_extension_loaded(PATH) and FileAccess.file_exists(PATH):
		GDExtensionManager.load_extension(PATH)
	return GDExtensionManager.is_extension_loaded(PATH)
