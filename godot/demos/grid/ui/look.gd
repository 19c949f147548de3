extends RefCounted
## The colours and the theme that every screen shares.

const BACKGROUND := Color("0c101a")
const PANEL := Color("141a29")
const RAISED := Color("1f283d")
const TEXT := Color("e6ecf7")
const MUTED := Color("8995ad")
const ACCENT := Color("4ee1c1")
const GOLD := Color("ffcf56")
const ALERT := Color("ff7b86")


## Steps of the golden ratio keep neighbouring ids far apart in hue.
static func player_color(id: int) -> Color:
	return Color.from_ok_hsl(fmod(id * 0.618034, 1.0), 0.8, 0.68)


static func box(color: Color, margin: int, border := Color.TRANSPARENT) -> StyleBoxFlat:
	var style := StyleBoxFlat.new()
	style.bg_color = color
	style.border_color = border
	style.set_border_width_all(2 if border.a > 0 else 0)
	style.set_corner_radius_all(10)
	style.set_content_margin_all(margin)
	return style


static func label(text: String, font_size: int, color := TEXT) -> Label:
	var result := Label.new()
	result.text = text
	result.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
	result.add_theme_font_size_override(&"font_size", font_size)
	result.add_theme_color_override(&"font_color", color)
	return result


static func theme() -> Theme:
	var result := Theme.new()
	result.default_font_size = 17
	result.set_constant(&"separation", &"BoxContainer", 12)
	result.set_stylebox(&"panel", &"PanelContainer", box(PANEL, 16))
	for type: StringName in [&"Button", &"LineEdit"]:
		result.set_stylebox(&"normal", type, box(RAISED, 12))
		result.set_stylebox(&"focus", type, box(Color.TRANSPARENT, 12, MUTED))
		result.set_color(&"font_color", type, TEXT)
	result.set_stylebox(&"hover", &"Button", box(RAISED.lightened(0.08), 12))
	result.set_stylebox(&"pressed", &"Button", box(RAISED, 12, ACCENT))
	result.set_color(&"font_pressed_color", &"Button", ACCENT)
	result.set_type_variation(&"MainButton", &"Button")
	for state: StringName in [&"normal", &"hover", &"pressed"]:
		result.set_stylebox(state, &"MainButton", box(ACCENT, 12))
	for state: String in ["font", "font_hover", "font_pressed", "font_focus"]:
		result.set_color(state + "_color", &"MainButton", BACKGROUND)
	return result
