extends MarginContainer
## The window's content: the menu, or a game in progress.

signal play_requested(transport: String, server: String)
signal leave_requested

const Board := preload("board.gd")
const Keyboard := preload("keyboard.gd")
const Look := preload("look.gd")
const Menu := preload("menu.gd")
const GameLoop := preload("../client/game_loop.gd")
const StatusPanel := preload("status_panel.gd")

const MARGIN := 24

var _menu: Menu
var _game: HBoxContainer


func _init(transport: String, server: String) -> void:
	theme = Look.theme()
	set_anchors_preset(PRESET_FULL_RECT)
	for side: String in ["left", "top", "right", "bottom"]:
		add_theme_constant_override("margin_" + side, MARGIN)
	_menu = Menu.new(transport, server)
	_menu.play_requested.connect(play_requested.emit)
	add_child(_menu)


func _ready() -> void:
	show_menu("")


func _unhandled_key_input(event: InputEvent) -> void:
	if _game != null and event.is_action_pressed(&"ui_cancel"):
		leave_requested.emit()
		show_menu("")


func show_menu(problem: String) -> void:
	if _game != null:
		_game.queue_free()
		_game = null
	_menu.open(problem)


func show_game(game_loop: GameLoop, transport_title: String, server: String) -> void:
	_menu.hide()
	_game = HBoxContainer.new()
	_game.add_theme_constant_override(&"separation", MARGIN)
	_game.add_child(Board.new(game_loop))
	_game.add_child(StatusPanel.new(game_loop, transport_title, server))
	_game.add_child(Keyboard.new(game_loop))
	add_child(_game)
