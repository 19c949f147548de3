extends Control
## The lobby's pages, of which one shows at a time. It knows nothing of the network.

signal host_requested(label: String, password: String, is_public: bool)
signal join_requested(room: String)
signal password_given(password: String)
signal quick_play_requested
signal rejoin_requested
signal leave_requested

const CodePad := preload("code_pad.gd")
const Names := preload("../web/wire/names.gd")
const RoomList := preload("room_list.gd")
const Wording := preload("wording.gd")

## In units of the theme's font size.
const CARD_WIDTH := 26
const ROOM_BUTTON_WIDTH := 11
const LEAST_HEADING_SIZE := 1.5
## What the margins and a scroll bar take beside the card.
const CARD_SURROUND := 32
const DEFAULT_PANEL_COLOR := Color(0.21, 0.21, 0.21)
## Godot's default input map gives these actions no gamepad button.
const GAMEPAD_ACTIONS: Dictionary[JoyButton, StringName] = {
	JOY_BUTTON_A: &"ui_accept", JOY_BUTTON_B: &"ui_cancel"
}
const LONGEST_NAME_ON_BUTTON := 16

## Null while the game has the screen.
var _page: Control
var _room := ""
## Whether the room that is being joined was typed, so that a refusal can be put right there.
var _was_typed := false
## The game's, while a page needs the pointer.
var _mouse_mode := Input.MOUSE_MODE_VISIBLE

@onready var room_list: RoomList = %RoomList
@onready var _code: LineEdit = %Code
@onready var _dialog: ScrollContainer = %Dialog
@onready var _host_label: LineEdit = %HostLabel
@onready var _host_password: LineEdit = %HostPassword
@onready var _notice: Control = %Notice
@onready var _password: LineEdit = %Password
@onready var _room_button: Button = %RoomButton


func _ready() -> void:
	var actions: Dictionary[Button, Callable] = {
		%Rejoin: rejoin_requested.emit,
		%QuickPlay: quick_play_requested.emit,
		%Host: _open.bind(%HostPage, %OpenRoom),
		%Join: _open.bind(%JoinPage, _code),
		%Browse: _browse,
		%OpenRoom: _request_host,
		%JoinRoom: _request_join,
		%Refresh: room_list.refresh,
		%SendPassword: _give_password,
		%RoomButton: _open.bind(%RoomPage, %Resume),
		%Copy: _copy_code,
		%Leave: leave_requested.emit,
	}
	for button: Button in [%HostBack, %JoinBack, %BrowseBack, %PasswordBack, %Cancel, %Resume]:
		actions[button] = _go_back
	for button in actions:
		button.pressed.connect(actions[button])
	_host_label.text_submitted.connect(_request_host.unbind(1))
	_host_password.text_submitted.connect(_request_host.unbind(1))
	_code.text_submitted.connect(_request_join.unbind(1))
	_password.text_submitted.connect(_give_password.unbind(1))
	(%CodePad as CodePad).typed.connect(_code.insert_text_at_caret)
	(%CodePad as CodePad).erased.connect(_code.delete_char_at_caret)
	resized.connect(_fit_to_screen_and_theme)
	theme_changed.connect(_fit_to_screen_and_theme, CONNECT_DEFERRED)
	_fit_to_screen_and_theme()


## A page takes these before a text field or the game can.
func _input(event: InputEvent) -> void:
	if not _page or not is_visible_in_tree():
		return
	var button := event as InputEventJoypadButton
	var action: StringName = GAMEPAD_ACTIONS.get(button.button_index, &"") if button else &""
	if action and not _has_gamepad_button(action):
		var stand_in := InputEventAction.new()
		stand_in.action = action
		stand_in.pressed = button.pressed
		get_viewport().push_input(stand_in)
		get_viewport().set_input_as_handled()
	elif event.is_action_pressed(&"ui_cancel") and _page != %MenuPage:
		_go_back()
		get_viewport().set_input_as_handled()


func _unhandled_input(event: InputEvent) -> void:
	var button := event as InputEventJoypadButton
	var is_start := button and button.pressed and button.button_index == JOY_BUTTON_START
	var is_escape := event is InputEventKey and event.is_action_pressed(&"ui_cancel")
	if (is_start or is_escape) and not _page and _room_button.is_visible_in_tree():
		_open(%RoomPage, %Resume)
		get_viewport().set_input_as_handled()


func has_page() -> bool:
	return _page != null


## Games on the local network have no join codes.
func set_on_lan(is_on_lan: bool) -> void:
	(%Join as Button).visible = not is_on_lan
	(%QuickPlay as Button).text = "Quick play on this network" if is_on_lan else "Quick play"
	(%IsPublic as Button).text = "Open to this network" if is_on_lan else "Let anyone find it"


## `last_room` is a room that the player could rejoin, or empty.
func show_menu(title: String, message: String, last_room: String) -> void:
	_room_button.hide()
	_notice.hide()
	(%Title as Label).text = title
	_say(%Message, message)
	var rejoin: Button = %Rejoin
	rejoin.text = tr("Rejoin %s") % Wording.one_line(last_room)
	rejoin.visible = last_room != ""
	if message and _was_typed:
		_open(%JoinPage, _code)
		_say(%JoinMessage, message)
	else:
		_open(%MenuPage, rejoin if rejoin.visible else %QuickPlay)


func show_waiting(progress: String) -> void:
	_say(%Progress, progress)
	_open(%WaitingPage, %Cancel)


func ask_for_password(was_wrong: bool) -> void:
	var prompt := "That password is wrong. Try again." if was_wrong else "The room has a password."
	_say(%PasswordPrompt, prompt)
	_password.clear()
	_open(%PasswordPage, _password)


## `code` is empty if the room has none to pass on.
func show_game(code: String) -> void:
	_room = Wording.one_line(code)
	_say(%RoomCode, _room)
	for control: Control in [%Invitation, %Copy]:
		control.visible = code != ""
	_code.clear()
	_close()


## `notice` is empty while the connection is well.
func update_room(players: int, notice: String, has_button: bool) -> void:
	var count := tr_n("%d player", "%d players", players) % players
	_room_button.text = "%s · %s" % [_room.left(LONGEST_NAME_ON_BUTTON), count] if _room else count
	_room_button.visible = has_button
	_say(%NoticeText, notice)
	_notice.visible = notice != ""


func _open(page: Control, focus: Control) -> void:
	for other: Control in %Pages.get_children():
		other.visible = other == page
	if not _page:
		_mouse_mode = Input.mouse_mode
		Input.mouse_mode = Input.MOUSE_MODE_VISIBLE
	if page != %WaitingPage and page != %PasswordPage:
		_was_typed = false
	_say(%JoinMessage, "")
	_page = page
	_dialog.show()
	focus.grab_focus()
	_dialog.set_deferred(&"scroll_vertical", 0)


func _close() -> void:
	# The game may have chosen another mode meanwhile.
	if _page and Input.mouse_mode == Input.MOUSE_MODE_VISIBLE:
		Input.mouse_mode = _mouse_mode
	_page = null
	_was_typed = false
	_dialog.hide()


func _go_back() -> void:
	if _page == %RoomPage:
		_close()
	elif _page == %WaitingPage:
		leave_requested.emit()
	else:
		_say(%Message, "")
		_open(%MenuPage, %QuickPlay)


func _browse() -> void:
	_open(%BrowsePage, %Refresh)
	room_list.refresh()


func _request_host() -> void:
	var is_public := (%IsPublic as Button).button_pressed
	host_requested.emit(_host_label.text.strip_edges(), _host_password.text, is_public)


## A code may be typed in groups, as "K7M-PX3" or "k7m px3".
func _request_join() -> void:
	var room := Names.trim(_code.text)
	var compact := Names.without(Names.SPACES, room).replace("-", "")
	if room:
		_was_typed = true
		join_requested.emit(compact.to_upper() if Names.is_join_code(compact) else room)
	else:
		_code.grab_focus()


func _give_password() -> void:
	password_given.emit(_password.text)


func _copy_code() -> void:
	DisplayServer.clipboard_set(_room)
	_close()


func _fit_to_screen_and_theme() -> void:
	var font_size := get_theme_font_size(&"font_size", &"Label")
	var width := minf(CARD_WIDTH * font_size, size.x - CARD_SURROUND)
	(%Card as Control).custom_minimum_size.x = width
	_notice.custom_minimum_size.x = width
	_room_button.custom_minimum_size.x = ROOM_BUTTON_WIDTH * font_size
	_make_default_panel_solid(%Card)
	_make_default_panel_solid(_notice)
	# A theme that sets one size for all text would leave the headings no larger than the rest.
	var heading_size := get_theme_font_size(&"font_size", &"HeaderLarge")
	heading_size = maxi(heading_size, roundi(LEAST_HEADING_SIZE * font_size))
	for label: Label in find_children("*", "Label", true, false):
		if label.theme_type_variation == &"HeaderLarge":
			label.add_theme_font_size_override(&"font_size", heading_size)


## Godot's default panel lets the game show through, and on a dark game hides its own buttons.
func _make_default_panel_solid(panel: Control) -> void:
	panel.remove_theme_stylebox_override(&"panel")
	var style := panel.get_theme_stylebox(&"panel") as StyleBoxFlat
	if style and style == ThemeDB.get_default_theme().get_stylebox(&"panel", &"PanelContainer"):
		style = style.duplicate()
		style.bg_color = DEFAULT_PANEL_COLOR
		panel.add_theme_stylebox_override(&"panel", style)


static func _say(label: Label, text: String) -> void:
	label.text = text
	label.visible = text != ""


static func _has_gamepad_button(action: StringName) -> bool:
	return InputMap.action_get_events(action).any(
		func(event: InputEvent) -> bool: return event is InputEventJoypadButton
	)
