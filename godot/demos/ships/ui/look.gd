extends RefCounted
## The colours and the parts that the overlay and the dialog share.

const PANEL := Color("141a29d8")
const TEXT := Color("e6ecf7")
const MUTED := Color("98a4bd")
const ACCENT := Color("4ee1c1")
const ALERT := Color("ff7b86")


static func label(text: String, color := TEXT, font_size := 15) -> Label:
	var result := Label.new()
	result.text = text
	result.add_theme_font_size_override(&"font_size", font_size)
	result.add_theme_color_override(&"font_color", color)
	return result


## A column of [param parts] on a dark card.
static func card(parts: Array[Control], margin := 14) -> Control:
	var style := StyleBoxFlat.new()
	style.bg_color = PANEL
	style.set_corner_radius_all(10)
	style.set_content_margin_all(margin)
	var column := VBoxContainer.new()
	column.add_theme_constant_override(&"separation", 8)
	for part in parts:
		column.add_child(part)
	var panel := PanelContainer.new()
	panel.add_theme_stylebox_override(&"panel", style)
	panel.add_child(column)
	return panel
