extends MarginContainer
## The network's figures, the sliders that make it worse, the ship's figures, and the keys.

signal conditions_changed(delay_msec: int, loss: float)

const Look := preload("look.gd")

const HULL := 3
const KEYS: Dictionary[String, String] = {
	"W S": "forward, back",
	"A D": "left, right",
	"R F": "up, down",
	"Arrows": "yaw, pitch",
	"Q E": "roll",
	"X": "brake",
	"Space": "fire",
}

var delay_slider := _slider(500, 10)
var loss_slider := _slider(50, 1)
## Shown while the server holds this player's seat.
var reconnecting := Look.card([Look.label("Reconnecting...", Look.ALERT, 20)])
## By their titles.
var figures: Dictionary[String, Label] = {}


func _init() -> void:
	set_anchors_preset(PRESET_FULL_RECT)
	for side: String in ["left", "top", "right", "bottom"]:
		add_theme_constant_override("margin_" + side, 16)
	var network: Array[Control] = [
		Look.label("NETWORK", Look.ACCENT, 12),
		_table(["Mode", "Round trip", "Input lost", "Down", "Up", "Rollbacks", "Steps in each"]),
		HSeparator.new(),
		_table(["Added delay"]),
		delay_slider,
		_table(["Added loss"]),
		loss_slider,
	]
	_place(Look.card(network), SIZE_SHRINK_BEGIN, SIZE_SHRINK_BEGIN)
	var ship := _table(["Speed", "Hull", "Score"])
	_place(
		Look.card([Look.label("SHIP", Look.ACCENT, 12), ship]), SIZE_SHRINK_END, SIZE_SHRINK_BEGIN
	)
	var keys := HBoxContainer.new()
	for key in KEYS:
		keys.add_child(Look.label("  " + key, Look.ACCENT, 14))
		keys.add_child(Look.label(KEYS[key] + "  ", Look.MUTED, 14))
	_place(Look.card([keys], 8), SIZE_SHRINK_CENTER, SIZE_SHRINK_END)
	_place(reconnecting, SIZE_SHRINK_CENTER, SIZE_SHRINK_BEGIN)


func announce_conditions() -> void:
	figures["Added delay"].text = "%d ms" % delay_slider.value
	figures["Added loss"].text = "%d%%" % loss_slider.value
	conditions_changed.emit(int(delay_slider.value), loss_slider.value / 100)


func show_flight(ship: ShipsObject, stats: Dictionary) -> void:
	reconnecting.visible = stats["is_away"]
	figures["Mode"].text = stats["mode"]
	figures["Round trip"].text = "%d ms" % stats["round_trip_msec"]
	figures["Input lost"].text = "%d%%" % roundi(stats["loss"] * 100)
	figures["Down"].text = "%.1f kB/s" % (stats["bytes_down_per_second"] / 1000)
	figures["Up"].text = "%.1f kB/s" % (stats["bytes_up_per_second"] / 1000)
	figures["Rollbacks"].text = str(stats["rewinds"])
	figures["Steps in each"].text = "%.1f" % (stats["replayed_steps"] / maxf(stats["rewinds"], 1))
	figures["Speed"].text = "%d m/s" % ship.velocity.length()
	figures["Hull"].text = "%d of %d" % [HULL - ship.damage, HULL]
	figures["Score"].text = str(ship.score)


func _slider(most: int, step: int) -> HSlider:
	var slider := HSlider.new()
	slider.max_value = most
	slider.step = step
	slider.focus_mode = FOCUS_NONE  # The arrow keys are for flying.
	slider.value_changed.connect(announce_conditions.unbind(1))
	return slider


func _table(titles: PackedStringArray) -> Control:
	var table := GridContainer.new()
	table.columns = 2
	table.custom_minimum_size.x = 190
	for title in titles:
		figures[title] = Look.label("")
		figures[title].horizontal_alignment = HORIZONTAL_ALIGNMENT_RIGHT
		figures[title].size_flags_horizontal = SIZE_EXPAND_FILL
		table.add_child(Look.label(title, Look.MUTED))
		table.add_child(figures[title])
	return table


func _place(card: Control, across: SizeFlags, down: SizeFlags) -> void:
	card.size_flags_horizontal = across
	card.size_flags_vertical = down
	add_child(card)
