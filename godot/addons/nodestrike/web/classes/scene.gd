extends RefCounted
## The SceneMultiplayer that a peer is assigned to.
##
## Godot starts over only when a peer says that it is disconnected, and games take the
## `server_disconnected` that comes of that for the end. A peer that carries on must therefore reach
## the SceneMultiplayer itself.


## Godot does not tell a peer whom it serves, but listens to its signals. Null if there is none.
static func multiplayer_of(peer: MultiplayerPeer) -> SceneMultiplayer:
	for listener in _listeners(peer.peer_disconnected):
		if listener is SceneMultiplayer:
			return listener
	return null


## The peers that have authenticated, in the order of their ids.
static func peers(multiplayer: SceneMultiplayer) -> Array[int]:
	var ids: Array[int] = []
	ids.assign(multiplayer.get_peers())
	ids.sort()
	return ids


## Frees on a host what Godot frees on its guests when it goes: every node that a spawner of peer 1
## replicates.
static func free_hosts_nodes(multiplayer: SceneMultiplayer) -> void:
	var tree := Engine.get_main_loop() as SceneTree
	var root := tree.root.get_node_or_null(multiplayer.root_path) if tree else null
	var unvisited: Array[Node] = []
	if root:
		unvisited.append(root)
	while unvisited:
		var node: Node = unvisited.pop_back()
		if _is_spawned_by_host(node, multiplayer):
			node.queue_free()
		else:
			unvisited.append_array(node.get_children())


## A spawner has no list that others can read, but watches each of its nodes leave the tree.
static func _is_spawned_by_host(node: Node, multiplayer: SceneMultiplayer) -> bool:
	for listener in _listeners(node.tree_exiting):
		var spawner := listener as MultiplayerSpawner
		if (
			spawner
			and spawner.get_multiplayer_authority() == 1
			and spawner.multiplayer == multiplayer
		):
			return true
	return false


static func _listeners(source: Signal) -> Array[Object]:
	var listeners: Array[Object] = []
	for connection: Dictionary in source.get_connections():
		var callable: Callable = connection["callable"]
		listeners.append(callable.get_object())
	return listeners
