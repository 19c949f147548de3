extends CenterContainer
## Says why the player is not flying, and offers to try again.

signal join_requested(address: String)

const Look := preload("look.gd")

const ADVICE := "To start a server: cargo run -- serve --ships-drones 24"

var title := Look.label("", Look.ACCENT, 30)
var reason := Look.label("", Look.ALERT, 17)

var _address := LineEdit.new()


func _init() -> void:
	set_anchors_preset(PRESET_FULL_RECT)
	reason.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	reason.custom_minimum_size.x = 460
	var button := Button.new()
	button.text = "Join"
	button.pressed.connect(_request_join)
	_address.placeholder_text = "host:port"
	_address.text_submitted.connect(_request_join.unbind(1))
	add_child(Look.card([title, reason, _address, button, Look.label(ADVICE, Look.MUTED, 14)], 28))


func show_joining(address: String) -> void:
	_address.text = address
	title.text = "Joining…"
	reason.text = ""
	show()


func show_failure(what: String, why: String) -> void:
	title.text = what
	reason.text = why.left(1).to_upper() + why.substr(1) + "."
	show()


func _request_join() -> void:
	join_requested.emit(_address.text)
