extends RefCounted
## Base64 that may be damaged. Godot's own decoder prints an error for that.

const ALPHABET := "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


## Takes either alphabet, padded or not. It gives no bytes for anything else.
static func decode(text: String) -> PackedByteArray:
	var digits := text.rstrip("=").replace("-", "+").replace("_", "/")
	if digits.length() % 4 == 1 or digits.is_empty() or not digits.lstrip(ALPHABET).is_empty():
		return PackedByteArray()
	return Marshalls.base64_to_raw(digits + "=".repeat(posmod(-digits.length(), 4)))


static func encode_for_url(bytes: PackedByteArray) -> String:
	return Marshalls.raw_to_base64(bytes).rstrip("=").replace("+", "-").replace("/", "_")
