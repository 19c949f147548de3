extends GridContainer
## A key for each character that join codes have, so that a gamepad can type one.

signal typed(character: String)
signal erased

const Names := preload("../web/wire/names.gd")

const KEY_HEIGHT := 44


func _ready() -> void:
	for character in Names.CODE_ALPHABET:
		_add_key(character, typed.emit.bind(character))
	_add_key("Del", erased.emit)


func _add_key(text: String, action: Callable) -> void:
	var key := Button.new()
	key.text = text
	key.auto_translate_mode = AUTO_TRANSLATE_MODE_DISABLED
	key.custom_minimum_size.y = KEY_HEIGHT
	key.size_flags_horizontal = SIZE_EXPAND_FILL
	key.mouse_filter = MOUSE_FILTER_PASS
	key.pressed.connect(action)
	add_child(key)
