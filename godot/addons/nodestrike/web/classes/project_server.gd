extends RefCounted
## The server that the project's settings name.

const Names := preload("../wire/names.gd")

const ADDRESS := "nodestrike/server/address"
const KEY := "nodestrike/server/key"
const WEB_ADDRESS := "nodestrike/server/web_address"


## It follows overrides for features, such as `web_address.debug`.
static func read(setting: String) -> String:
	# A setting that was left empty is not saved, though its overrides are.
	if not ProjectSettings.has_setting(setting):
		ProjectSettings.set_setting(setting, "")
		ProjectSettings.set_initial_value(setting, "")
	return Names.trim(str(ProjectSettings.get_setting_with_override(setting)))


## Whether a call's address is the project's, or the project names none to tell it from.
static func is_at(address: String) -> bool:
	return read(ADDRESS).is_empty() or _plain(address) == _plain(read(ADDRESS))


static func _plain(address: String) -> String:
	return Names.trim(address).to_lower().trim_suffix(":7777")
