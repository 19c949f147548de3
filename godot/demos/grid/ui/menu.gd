extends CenterContainer
## The menu: choose a transport and a server, and read why the last attempt failed.

signal play_requested(transport: String, server: String)

const Look := preload("look.gd")
const Transports := preload("../client/transports.gd")

var _transport: String
var _server := LineEdit.new()
var _problem := Look.label("", 15, Look.ALERT)


func _init(transport: String, server: String) -> void:
	_transport = transport
	_server.text = server
	_server.placeholder_text = "host or host:port"
	_server.text_submitted.connect(func(_text: String) -> void: _request_play())
	var play := Button.new()
	play.text = "Play"
	play.theme_type_variation = &"MainButton"
	play.pressed.connect(_request_play)
	var column := VBoxContainer.new()
	column.custom_minimum_size.x = 400
	column.add_child(Look.label("NodeStrike", 48, Look.ACCENT))
	column.add_child(Look.label("One game, on the back end of your choice.", 16, Look.MUTED))
	column.add_child(Look.label("\nTRANSPORT", 12, Look.MUTED))
	column.add_child(_transport_buttons())
	column.add_child(Look.label("SERVER", 12, Look.MUTED))
	column.add_child(_server)
	column.add_child(_problem)
	column.add_child(play)
	var panel := PanelContainer.new()
	panel.add_theme_stylebox_override(&"panel", Look.box(Look.PANEL, 36))
	panel.add_child(column)
	add_child(panel)


func open(problem: String) -> void:
	_problem.text = problem
	show()
	_server.grab_focus()
	_server.caret_column = _server.text.length()


func _transport_buttons() -> Control:
	var row := HBoxContainer.new()
	var group := ButtonGroup.new()
	for transport in Transports.TITLES:
		var button := Button.new()
		button.text = Transports.TITLES[transport]
		button.toggle_mode = true
		button.button_group = group
		button.button_pressed = transport == _transport
		button.size_flags_horizontal = SIZE_EXPAND_FILL
		button.pressed.connect(func() -> void: _transport = transport)
		row.add_child(button)
	return row


func _request_play() -> void:
	play_requested.emit(_transport, _server.text if _server.text else "localhost")
