extends VBoxContainer
## The room browser's list: a button for each public room, a page at a time.

## Each must be answered by [method show_page] or [method show_failure], in order.
signal page_requested(after: String)
signal room_chosen(room: Dictionary)

const Wording := preload("wording.gd")

## The server's. A shorter page is the last, and the local network's rooms come all at once.
const PAGE_SIZE := 200
## In units of the theme's font size. Two lines of figures are about as tall as a button.
const FIGURES_SIZE := 0.8
const FIGURES_WIDTH := 4.0

var _last_name := ""
var _unanswered := 0

@onready var _status: Label = $Status
@onready var _rows: VBoxContainer = $Rows
@onready var _more: Button = $More


func _ready() -> void:
	_more.pressed.connect(_request_page)


func refresh() -> void:
	for row in _rows.get_children():
		_rows.remove_child(row)
		row.queue_free()
	_last_name = ""
	_request_page()


func show_page(rooms: Array[Dictionary]) -> void:
	if not _is_latest_answer():
		return
	var first_open: Button
	for room in rooms:
		var row := _make_row(room)
		var button: Button = row.get_child(0)
		_rows.add_child(row)
		if not first_open and not button.disabled:
			first_open = button
		_last_name = room.name
	_say("" if _rows.get_child_count() > 0 else tr("No rooms are open. Host one!"))
	_more.visible = rooms.size() >= PAGE_SIZE and "address" not in rooms[0]
	if first_open and is_visible_in_tree():
		first_open.grab_focus()


func show_failure(code: int, reason: String) -> void:
	if _is_latest_answer():
		_say(Wording.of_failure(code, reason))


func _request_page() -> void:
	if _more.has_focus():
		_more.find_prev_valid_focus().grab_focus()
	_more.hide()
	_say(tr("Looking for rooms…"))
	_unanswered += 1
	page_requested.emit(_last_name)


## The answer to a request from before the last refresh would show its rooms twice.
func _is_latest_answer() -> bool:
	if _unanswered == 0:
		return false
	_unanswered -= 1
	return _unanswered == 0


func _say(text: String) -> void:
	_status.text = text
	_status.visible = text != ""


## The figures have a label of their own, so that no room's name can pose as them.
func _make_row(room: Dictionary) -> Control:
	var label := Wording.one_line(room.label)
	var button := Button.new()
	button.text = label if label else Wording.one_line(room.get("address", room.name))
	button.auto_translate_mode = AUTO_TRANSLATE_MODE_DISABLED
	button.alignment = HORIZONTAL_ALIGNMENT_LEFT
	button.text_overrun_behavior = TextServer.OVERRUN_TRIM_ELLIPSIS
	button.size_flags_horizontal = SIZE_EXPAND_FILL
	button.custom_minimum_size.y = _more.custom_minimum_size.y
	button.mouse_filter = MOUSE_FILTER_PASS
	button.disabled = room.is_full or room.is_locked
	button.pressed.connect(room_chosen.emit.bind(room))
	var figures := Label.new()
	figures.text = Wording.of_room(room)
	figures.horizontal_alignment = HORIZONTAL_ALIGNMENT_CENTER
	var font_size := _status.get_theme_font_size(&"font_size")
	figures.custom_minimum_size.x = FIGURES_WIDTH * font_size
	figures.add_theme_font_size_override(&"font_size", roundi(FIGURES_SIZE * font_size))
	figures.add_theme_constant_override(&"line_spacing", -2)
	var row := HBoxContainer.new()
	row.add_child(button)
	row.add_child(figures)
	return row
