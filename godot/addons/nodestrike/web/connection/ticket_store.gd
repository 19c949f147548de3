extends RefCounted
## Keeps hosts' tickets for the game's next run. Hosting does not need it, so no failure is
## reported.
##
## The server takes a host that does not run for a dead one, so a second copy of the game should not
## find the ticket of a living host. In a browser each tab has a store of its own, which outlasts a
## reload. Elsewhere copies share `user://`, so a file names its process.

const FORMAT := "nodestrike-web-host-ticket-1"
const FOLDER := "user://nodestrike"
const EXTENSION := "web-ticket"
const LONGEST_FILE := 4096
## Past this many, the oldest is deleted.
const MOST_FILES := 256


## Empty if there is none, or its host is known to be alive.
static func read(key: String) -> String:
	if OS.has_feature("web"):
		var stored: Variant = _call_session_storage("getItem", [FORMAT + key])
		return stored if stored is String else ""
	var file := FileAccess.open(_path(key), FileAccess.READ)
	if not file:
		return ""
	var lines := file.get_buffer(LONGEST_FILE).get_string_from_ascii().split("\n")
	if lines.size() < 3 or lines[0] != FORMAT or _is_another_living_process(lines[2]):
		return ""
	return lines[1]


static func write(key: String, ticket: String) -> void:
	if OS.has_feature("web"):
		_call_session_storage("setItem", [FORMAT + key, ticket])
		return
	DirAccess.make_dir_absolute(FOLDER)
	var file := FileAccess.open(_path(key), FileAccess.WRITE)
	if file:
		var owner_only := FileAccess.UNIX_READ_OWNER | FileAccess.UNIX_WRITE_OWNER
		FileAccess.set_unix_permissions(_path(key), owner_only)
		file.store_string("%s\n%s\n%d\n" % [FORMAT, ticket, OS.get_process_id()])
		file.close()
		_delete_oldest()


## It is left alone if a later host has written another ticket.
static func delete(key: String, ticket: String) -> void:
	if read(key) != ticket:
		return
	if OS.has_feature("web"):
		_call_session_storage("removeItem", [FORMAT + key])
	else:
		DirAccess.remove_absolute(_path(key))


static func _path(key: String) -> String:
	return "%s/%s.%s" % [FOLDER, key, EXTENSION]


## Only Linux can say. Elsewhere the server's pings protect a host for as long as it runs.
static func _is_another_living_process(id: String) -> bool:
	if not OS.has_feature("linux") or not id.is_valid_int() or id == str(OS.get_process_id()):
		return false
	return DirAccess.dir_exists_absolute("/proc/" + id)


static func _delete_oldest() -> void:
	var paths: Array[String] = []
	for name in DirAccess.get_files_at(FOLDER):
		if name.get_extension() == EXTENSION:
			paths.append(FOLDER.path_join(name))
	if paths.size() > MOST_FILES:
		var times := paths.map(FileAccess.get_modified_time)
		DirAccess.remove_absolute(paths[times.find(times.min())])


## A browser may refuse a page its storage.
static func _call_session_storage(method: String, arguments: Array[String]) -> Variant:
	var code := "(() => { try { return sessionStorage.%s(...%s); } catch { return null; } })()"
	return JavaScriptBridge.eval(code % [method, JSON.stringify(arguments)], true)
