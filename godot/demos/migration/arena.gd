extends Node2D
## The match: players collect coins. It holds everything that host migration asks of a game.

@warning_ignore_start("unsafe_method_access", "unsafe_property_access")

const Coin := preload("coin.gd")
const Player := preload("player.gd")
const PLAYER_SCENE := preload("player.tscn")

const COIN_COUNT := 5
const SAVE_INTERVAL := 0.25
## Past this many, the player who joined first and has left is forgotten.
const MOST_RECORDS := 64

var _peer: MultiplayerPeer
var _own_name := ""
## Where this player stood as the host changed. Nobody else knows that as well.
var _own_position := Vector2.INF
## Whether this is the host, and has spawned the match.
var _is_running := false
## On the host: each player's name, position and score by id, those who have left included.
var _records := {}
var _since_save := 0.0

@onready var _players: Node2D = $Players
@onready var _coins: Node2D = $Coins
@onready var _player_spawner: MultiplayerSpawner = $PlayerSpawner
@onready var _coin_spawner: MultiplayerSpawner = $CoinSpawner


func set_up(peer: MultiplayerPeer, own_name: String) -> void:
	_peer = peer
	_own_name = own_name
	_player_spawner.spawn_function = _make_player
	_coin_spawner.spawn_function = _make_coin
	peer.room_opened.connect(func(_room: String) -> void: _run({}, []))
	peer.host_changing.connect(_on_host_changing)
	peer.host_changed.connect(_on_host_changed)
	peer.failed.connect(func(_code: int, _reason: String) -> void: _is_running = false)
	# It comes again after each change of host.
	multiplayer.connected_to_server.connect(func() -> void: _enter.rpc_id(1, _own_name))
	multiplayer.peer_disconnected.connect(_on_peer_disconnected)


func _process(delta: float) -> void:
	if not _is_running:
		return
	_since_save += delta
	if _collect_coins() or _since_save >= SAVE_INTERVAL:
		save()


func _draw() -> void:
	draw_rect(Player.FIELD.grow(Player.RADIUS + 10), Color("141a29"))


## For when the player has left the room.
func clear() -> void:
	hide()
	_is_running = false
	_own_position = Vector2.INF
	for node in _players.get_children() + _coins.get_children():
		node.queue_free()


## Gives the server what a successor needs.
func save() -> void:
	_since_save = 0
	for player: Player in _players.get_children():
		_records[player.id] = player.to_record()
	var coins := _coins.get_children().map(func(coin: Coin) -> Vector2: return coin.position)
	_peer.set_room_state(var_to_bytes({"records": _records, "coins": coins}))


## The old host's nodes are still there, for the last time.
func _on_host_changing(_successor: int, _former_host: int, _state: PackedByteArray) -> void:
	_is_running = false
	var own: Player = _players.get_node_or_null(str(multiplayer.get_unique_id()))
	if own:
		_own_position = own.position


func _on_host_changed(successor: int, former_host: int, state: PackedByteArray) -> void:
	if not multiplayer.is_server():
		return
	var saved: Dictionary = bytes_to_var(state) if state else {"records": {}, "coins": []}
	var records := {}
	for id: int in saved.records:
		var new_id := 1 if id == successor else (former_host if id == 1 else id)
		if new_id != 0:
			records[new_id] = saved.records[id]
	_run(records, saved.coins)


func _run(records: Dictionary, coins: Array) -> void:
	_is_running = true
	_records = records
	for index in COIN_COUNT:
		_coin_spawner.spawn(coins[index] if index < coins.size() else _free_place())
	_spawn_player(1, _own_name)


@rpc("any_peer", "reliable")
func _enter(player_name: String) -> void:
	var id := multiplayer.get_remote_sender_id()
	if _is_running and not _players.has_node(str(id)):
		_spawn_player(id, player_name.left(16))


func _spawn_player(id: int, player_name: String) -> void:
	var record: Dictionary = _records.get(id, {"position": _free_place(), "score": 0})
	_player_spawner.spawn([id, record.merged({"name": player_name})])
	for other: int in _records.keys():
		if _records.size() >= MOST_RECORDS and not _players.has_node(str(other)):
			_records.erase(other)
	save()


## The record stays, for a player who takes the seat back.
func _on_peer_disconnected(id: int) -> void:
	var player: Player = _players.get_node_or_null(str(id))
	if _is_running and player:
		_records[id] = player.to_record()
		player.queue_free()


## Returns whether any was collected.
func _collect_coins() -> bool:
	var is_any_collected := false
	for coin: Coin in _coins.get_children():
		for player: Player in _players.get_children():
			if player.position.distance_to(coin.position) < Player.RADIUS + Coin.RADIUS:
				player.score += 1
				coin.free()
				_coin_spawner.spawn(_free_place())
				is_any_collected = true
				break
	return is_any_collected


## A random place that is clear of the players and the coins, if one is soon found.
func _free_place() -> Vector2:
	var place := Vector2.ZERO
	var taken := _players.get_children() + _coins.get_children()
	for attempt in 100:
		place = Player.FIELD.position + Player.FIELD.size * Vector2(randf(), randf())
		if taken.all(func(node: Node2D) -> bool: return node.position.distance_to(place) > 60):
			break
	return place


func _make_player(data: Array) -> Node:
	var player: Player = PLAYER_SCENE.instantiate()
	player.set_up(data[0], data[1])
	if player.id == multiplayer.get_unique_id() and _own_position.is_finite():
		player.position = _own_position
		_own_position = Vector2.INF
	return player


func _make_coin(place: Vector2) -> Node:
	var coin := Coin.new()
	coin.name = "Coin"
	coin.position = place
	return coin
