extends SceneTree
## Unloads the extension while threads are at work in it. Then quits with a peer and a local
## server still open.

const EXTENSION = "res://addons/nodestrike/nodestrike.gdextension"

var peer
var local_host


func _initialize():
	var loads = 1
	while true:
		peer = ClassDB.instantiate("NodeStrikePeer")
		peer.host_room(OS.get_environment("SERVER").replace("127.0.0.1", "localhost"))
		local_host = ClassDB.instantiate("NodeStrikePeer")
		assert(local_host.host_local(0) == OK)
		while peer.get_room_name().is_empty():
			peer.poll()
			await process_frame
		if loads == 3:
			break
		# Its goodbye is never answered, so its thread stays.
		peer.simulate_network(0, 0, 1)
		peer = null
		local_host = null
		assert(GDExtensionManager.unload_extension(EXTENSION) == GDExtensionManager.LOAD_STATUS_OK)
		for id in DirAccess.get_directories_at("/proc/self/task"):
			var file = FileAccess.open("/proc/self/task/%s/comm" % id, FileAccess.READ)
			if file and file.get_line() == "nodestrike":
				quit(1)
				return
		assert(GDExtensionManager.load_extension(EXTENSION) == GDExtensionManager.LOAD_STATUS_OK)
		loads += 1
	print("loaded %d times" % loads)
	quit()
