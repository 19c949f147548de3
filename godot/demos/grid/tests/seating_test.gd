extends "suite.gd"
## The ENet server's rules: rooms, ids, stale STATEs, eviction and the tick schedule.

const Seating := preload("../server/seating.gd")
const TickSchedule := preload("../server/tick_schedule.gd")

const TIMEOUT_USEC := 5_000_000

var _seating := Seating.new(3, TIMEOUT_USEC)
var _replies: Array[String] = []


func _init() -> void:
	_seating.replied.connect(_on_replied)


func test_a_repeated_join_gets_the_same_id_and_a_new_seat_shows_zeros() -> void:
	_join([10, 11, 10])
	expect(_replies, ["10:0101", "11:0102", "10:0101"])
	expect(_seating.rooms[0].tick, bytes("02 02  01 0000000000000000  02 0000000000000000"))


func test_a_free_seat_is_taken_before_a_new_room_opens() -> void:
	_join([10, 11, 12, 13])
	_send(11, "04 02")
	_join([14])
	expect(_replies.slice(3), ["13:0101", "14:0104"])
	expect([_seating.rooms[0].seats.size(), _seating.rooms[1].seats.size()], [3, 1])


func test_the_id_that_has_been_free_longest_is_used_first() -> void:
	_join([10, 11])
	_seating.remove(11)
	_seating.remove(10)
	for peer_id in range(100, 353):
		_join([peer_id])
		_seating.remove(peer_id)
	_join([12, 13])
	expect(_replies.slice(-3), ["352:01ff", "12:0102", "13:0101"])


func test_a_departure_keeps_the_other_entries_whole() -> void:
	_join([10, 11, 12])
	_send(12, "02 03 0100 0200 00000000 0300 0400")
	_send(10, "04 01")
	expect(_seating.rooms[0].tick, bytes("02 02  03 0100020003000400  02 0000000000000000"))
	_send(12, "02 03 ffff 0600 01000000 0700 0800")
	expect(_seating.rooms[0].tick, bytes("02 02  03 ffff060007000800  02 0000000000000000"))


func test_a_state_up_to_a_second_old_is_skipped() -> void:
	_join([10])
	expect(_shows_state_stamped(5000), true)
	expect(_shows_state_stamped(5000), true)
	expect(_shows_state_stamped(4999), false)
	expect(_shows_state_stamped(4000), false)
	expect(_shows_state_stamped(3999), true)


func test_the_stamp_wraps_and_a_join_resets_it() -> void:
	_join([10])
	expect(_shows_state_stamped(0xfffffff0), true)
	expect(_shows_state_stamped(5), true)
	expect(_shows_state_stamped(0xfffffff8), false)
	_join([10])
	expect(_shows_state_stamped(0xfffffff8), true)


func test_wrong_ids_and_wrong_lengths_change_nothing() -> void:
	_join([10, 11])
	var before := _seating.rooms[0].tick.duplicate()
	for hex: String in ["02 02 0100 0200 00000000 0300 0400", "04 02", "", "01 00", "04 01 00"]:
		_send(10, hex)
	expect(_seating.rooms[0].tick, before)
	expect(_replies.size(), 2)


func test_a_stranger_is_evicted_under_the_id_it_claims() -> void:
	_send(10, "03 09")
	_send(10, "04 09")
	expect(_replies, ["10:0509"])


func test_only_the_silent_are_evicted() -> void:
	_join([10, 11])
	_seating.handle(1, 11, bytes("03 02"))
	_seating.handle(1, 10, bytes("03 02"))
	_seating.evict_silent(TIMEOUT_USEC)
	expect(_replies.slice(2), ["10:0501"])
	expect(_seating.rooms[0].tick, bytes("02 01  02 0000000000000000"))


func test_rooms_tick_apart_and_without_drift() -> void:
	var schedule := TickSchedule.new(20)
	schedule.add_room(0)
	schedule.add_room(0)
	var order: Array[int] = []
	for now in range(0, 10_000_000, 6900):
		var room := schedule.take_due_room(now)
		if room >= 0:
			order.append(room)
	expect([order.count(0), order.count(1)], [200, 200])
	expect(order.slice(0, 4), [0, 1, 0, 1])


func test_ticks_missed_in_a_stall_are_not_sent_in_a_burst() -> void:
	var schedule := TickSchedule.new(20)
	schedule.add_room(0)
	expect([1_010_000, 1_049_999, 1_050_000].map(schedule.take_due_room), [0, -1, 0])


func _join(peer_ids: Array[int]) -> void:
	for peer_id in peer_ids:
		_send(peer_id, "01")


func _send(peer_id: int, hex: String) -> void:
	_seating.handle(0, peer_id, bytes(hex))


func _shows_state_stamped(stamp: int) -> bool:
	var x := _seating.rooms[0].tick.decode_u16(3) + 1
	var state := bytes("02 01 0000 0000 00000000 0000 0000")
	state.encode_u16(2, x)
	state.encode_u32(6, stamp)
	_seating.handle(0, 10, state)
	return _seating.rooms[0].tick.decode_u16(3) == x


func _on_replied(peer_id: int, message: PackedByteArray) -> void:
	_replies.append("%d:%s" % [peer_id, message.hex_encode()])
