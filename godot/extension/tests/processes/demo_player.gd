extends Node
## Plays `godot/demos/migration` for `demo_test.gd`.

const Main := preload("res://demos/migration/main.gd")
const Player := preload("res://demos/migration/player.gd")

var _main: Main = preload("res://demos/migration/main.tscn").instantiate()
## When the host went away, and when this player next saw another one move.
var _away_at := 0.0
var _moved_at := 0.0


func _ready() -> void:
	# The first two are the puppet's.
	_main.flags = Main.Flags.new(OS.get_cmdline_user_args().slice(2))
	add_child(_main)
	_main.lobby.peer.connect(&"peer_away", _on_peer_away)
	_main.get_node("Arena/Players").child_entered_tree.connect(_on_player_entered)


## What every player should agree on.
func view() -> Dictionary:
	var players := {}
	for player: Player in _main.get_node("Arena/Players").get_children():
		var nodes: Array[Node] = [player, player.get_node("Movement"), player.get_node("Standing")]
		players[player.player_name] = {
			"id": player.name.to_int(),
			"position": player.position,
			"score": player.score,
			"authority":
			nodes.map(func(node: Node) -> int: return node.get_multiplayer_authority()),
		}
	var coins := _main.get_node("Arena/Coins").get_children()
	var places := coins.map(func(coin: Node2D) -> Vector2: return coin.position)
	places.sort()
	return {"players": players, "coins": places}


func id() -> int:
	return multiplayer.get_unique_id()


func move_to(place: Vector2) -> void:
	var player: Player = _main.get_node("Arena/Players/%d" % id())
	player.position = place


func press(keycode: Key) -> void:
	var event := InputEventKey.new()
	event.keycode = keycode
	event.pressed = true
	Input.parse_input_event(event)


func times() -> Dictionary:
	return {"away": _away_at, "moved": _moved_at, "grace": _main.lobby.peer.get(&"host_grace")}


func _on_peer_away(peer: int) -> void:
	if peer == 1:
		_away_at = Time.get_unix_time_from_system()


func _on_player_entered(player: Node) -> void:
	var movement: MultiplayerSynchronizer = player.get_node("Movement")
	var note := func() -> void:
		if _away_at > 0 and _moved_at == 0:
			_moved_at = Time.get_unix_time_from_system()
	if _away_at > 0:
		movement.synchronized.connect(note)
