extends RefCounted
## Finds out whether a socket failed for want of its server's name, which WebSocketPeer never says.

var _query := IP.RESOLVER_INVALID_ID


## A browser looks names up by itself, and tells a page nothing.
func _init(host: String) -> void:
	if not OS.has_feature("web") and not host.is_valid_ip_address():
		_query = IP.resolve_hostname_queue_item(host)


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE and _query != IP.RESOLVER_INVALID_ID:
		IP.erase_resolve_item(_query)


func has_failed() -> bool:
	if _query == IP.RESOLVER_INVALID_ID:
		return false
	return IP.get_resolve_item_status(_query) == IP.RESOLVER_STATUS_ERROR
