extends VBoxContainer
## The figures beside the board: score, connection, round trip, room, and who is steering.

const Look := preload("look.gd")
const GameLoop := preload("../client/game_loop.gd")

var _game_loop: GameLoop
var _lost_because := ""
var _score := Look.label("", 44, Look.GOLD)
var _connection := Look.label("", 20)
var _round_trip := Look.label("–", 28)
var _players := Look.label("", 28)
var _pilot := Look.label("", 20)
var _keys := Look.label("", 14, Look.MUTED)


func _init(game_loop: GameLoop, transport_title: String, server: String) -> void:
	_game_loop = game_loop
	size_flags_horizontal = SIZE_EXPAND_FILL
	add_child(Look.label("NodeStrike", 30, Look.ACCENT))
	_add_card("SCORE", [_score])
	var route := Look.label("%s · %s" % [transport_title, server], 14, Look.MUTED)
	_add_card("CONNECTION", [_connection, route])
	_add_card("ROUND TRIP", [_round_trip])
	_add_card("PLAYERS IN THE ROOM", [_players])
	_add_card("PILOT", [_pilot, _keys])
	game_loop.client.round_trip_measured.connect(_on_round_trip_measured)
	game_loop.client.left.connect(_on_left)


func _process(_delta: float) -> void:
	var is_seated := _game_loop.client.status == GameLoop.Client.Status.SEATED
	var is_by_hand := _game_loop.steering.is_valid()
	_score.text = str(_game_loop.walker.score)
	_connection.text = _describe_connection()
	_connection.modulate = Look.ACCENT if is_seated else Look.GOLD
	_players.text = str(_game_loop.client.get_players().size())
	_pilot.text = "You" if is_by_hand else "Bot"
	_keys.text = ("Space: back to the bot" if is_by_hand else "Arrows: take over") + " · Esc: menu"


func _describe_connection() -> String:
	match _game_loop.client.status:
		GameLoop.Client.Status.SEATED:
			return "Connected as player %d" % _game_loop.client.id
		GameLoop.Client.Status.RESOLVING:
			return "Looking up the server…"
		GameLoop.Client.Status.JOINING:
			return "Rejoining: %s" % _lost_because if _lost_because else "Joining…"
	return "Disconnected"


func _add_card(title: String, lines: Array[Label]) -> void:
	var column := VBoxContainer.new()
	column.alignment = ALIGNMENT_CENTER
	column.add_theme_constant_override(&"separation", 0)
	column.add_child(Look.label(title, 12, Look.MUTED))
	for line in lines:
		column.add_child(line)
	var card := PanelContainer.new()
	card.size_flags_vertical = SIZE_EXPAND_FILL
	card.add_child(column)
	add_child(card)


func _on_round_trip_measured(milliseconds: float) -> void:
	_round_trip.text = "%.1f ms" % milliseconds


func _on_left(reason: String) -> void:
	_lost_because = reason
	_round_trip.text = "–"
