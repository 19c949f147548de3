@tool
extends EditorPlugin

const PAGES = {
	"NodeStrikePeer":
	["no player forwards a port", "Opens a room on the server", "guests can join it", "try at it"],
	"NodeStrikeClient":
	["game logic is in Rust", "Sends a message at once", "has sent a message", "may join a room"],
}
const ON_BOTH = [
	"The room has another password", "round trip to the NodeStrike server", "keep it secret"
]


func _ready():
	for type in PAGES:
		var page = await read_help(type)
		var missing = (PAGES[type] + ON_BOTH).filter(func(words): return words not in page)
		if missing or "There is currently no description" in page:
			printerr("%s's help has a blank, or lacks %s: %s" % [type, missing, page])
			get_tree().quit(1)
			return
	print("the help is whole")
	get_tree().quit()


func read_help(type):
	var editor = EditorInterface.get_script_editor()
	var deadline = Time.get_ticks_msec() + 120_000
	while Time.get_ticks_msec() < deadline:
		await get_tree().create_timer(0.5).timeout
		editor.goto_help("class_name:" + type)
		for label in editor.find_children("*", "RichTextLabel", true, false):
			var page = label.get_parsed_text().replace("\u00a0", " ")
			if type in page.left(40):
				return page
	return ""
