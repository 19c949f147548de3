extends Node
## Prints who is in the room and where, one line for each change, for `--log-players`.

const Client := preload("res://addons/nodestrike/classic_client.gd")

var _client: Client
var _known: Dictionary[int, Client.Player] = {}


func _init(client: Client) -> void:
	_client = client
	client.joined.connect(func(id: int) -> void: print("joined %d" % id))
	client.tick_received.connect(_on_tick_received)


func _on_tick_received(_byte_count: int) -> void:
	var players := _client.get_players()
	for id in players:
		var cell := players[id].cell
		if not _known.has(id) or _known[id].cell != cell:
			print("player %d at %d,%d" % [id, cell.x, cell.y])
	for id in _known:
		if not players.has(id):
			print("player %d left" % id)
	_known = players
