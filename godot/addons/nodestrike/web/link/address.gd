extends RefCounted
## A server's web address: `wss://HOST[:PORT][/PATH]`, or the same with `ws://`.

const Address := preload("address.gd")
const Names := preload("../wire/names.gd")

const DIGITS := "0123456789"
const HOST_CHARACTERS := "abcdefghijklmnopqrstuvwxyz.-_" + DIGITS
const PATH_CHARACTERS := HOST_CHARACTERS + "~!$&'()*+,;=:@%/?"

## Rebuilt from the parts, so that no other parser can find another host in it.
var url: String
## An IPv6 address has no brackets here.
var host: String
var is_secure: bool


## Whether some text is meant as one, well-formed or not.
static func is_meant(pasted: String) -> bool:
	var text := Names.trim(Names.without(Names.INVISIBLES, pasted)).to_lower()
	return text.begins_with("ws://") or text.begins_with("wss://")


## Null unless the text is a web address.
static func parse(pasted: String) -> Address:
	var text := Names.trim(Names.without(Names.INVISIBLES, pasted))
	var scheme := text.get_slice("://", 0).to_lower()
	if "://" not in text or scheme not in ["ws", "wss"]:
		return null
	var rest := text.substr(scheme.length() + 3)
	var authority := rest.get_slice("/", 0).to_lower()
	var path := rest.substr(authority.length())
	var name := authority
	if authority.rfind(":") > authority.rfind("]"):
		name = authority.left(authority.rfind(":"))
		if not _is_port(authority.substr(name.length() + 1)):
			return null
	if not _is_host(name) or not path.to_lower().lstrip(PATH_CHARACTERS).is_empty():
		return null
	var address := Address.new()
	address.url = "%s://%s%s" % [scheme, authority, path]
	address.host = name.trim_prefix("[").trim_suffix("]")
	address.is_secure = scheme == "wss"
	return address


func is_loopback() -> bool:
	return host in ["localhost", "::1"] or (host.begins_with("127.") and _is_ipv4(host))


static func _is_port(text: String) -> bool:
	return _is_number(text, 5) and text.to_int() >= 1 and text.to_int() <= 65535


static func _is_host(name: String) -> bool:
	if name.begins_with("[") and name.ends_with("]"):
		var inner := name.substr(1, name.length() - 2)
		return ":" in inner and inner.is_valid_ip_address()
	if name.lstrip(DIGITS + ".").is_empty():
		return _is_ipv4(name)
	return name.lstrip(HOST_CHARACTERS).is_empty()


static func _is_ipv4(name: String) -> bool:
	var parts := Array(name.split("."))
	var is_byte := func(part: String) -> bool: return _is_number(part, 3) and part.to_int() < 256
	return parts.size() == 4 and parts.all(is_byte)


static func _is_number(text: String, most_digits: int) -> bool:
	return text != "" and text.length() <= most_digits and text.lstrip(DIGITS).is_empty()
