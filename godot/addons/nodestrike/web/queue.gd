extends RefCounted
## First in, first out. An Array's `pop_front` moves every other item, which a long backlog feels.

var _items: Array[RefCounted] = []
var _head := 0


func size() -> int:
	return _items.size() - _head


func is_empty() -> bool:
	return _head == _items.size()


func push(item: RefCounted) -> void:
	_items.append(item)


## Null if it is empty.
func front() -> RefCounted:
	return _items[_head] if _head < _items.size() else null


## Null if it is empty.
func pop() -> RefCounted:
	if _head == _items.size():
		return null
	var item := _items[_head]
	_items[_head] = null
	_head += 1
	if _head * 2 >= _items.size():
		_items = _items.slice(_head)
		_head = 0
	return item


func take_all() -> Array[RefCounted]:
	var items := _items.slice(_head)
	_items = []
	_head = 0
	return items
