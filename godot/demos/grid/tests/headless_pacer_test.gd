extends "suite.gd"
## When a headless client wakes, which decides the resolution of its measurements.

const FakeClient := preload("fake_client.gd")
const HeadlessPacer := preload("../client/headless_pacer.gd")
const Session := preload("../client/session.gd")

var _client := FakeClient.new()
var _session := Session.new(_client, Session.Walker.new(1, 0))
var _pacer := HeadlessPacer.new(_session, INF)


func _ready() -> void:
	_session.add_child(_pacer)
	add_child(_session)
	_client.take_seat()
	_session.next_step_usec = 10_000_000


func test_it_sleeps_between_ticks_and_polls_when_one_is_near() -> void:
	_pacer.note_tick(100_000)
	expect(_pacer.nap_usec(100_000), 40_000)
	expect(_pacer.nap_usec(140_000), HeadlessPacer.TICK_NAP_USEC)


func test_it_follows_a_server_that_ticks_faster() -> void:
	_pacer.note_tick(100_000)
	_pacer.note_tick(110_000)
	expect(_pacer.nap_usec(110_000), 8000)


func test_it_wakes_for_a_step() -> void:
	expect(_pacer.nap_usec(_session.next_step_usec - 700), 700)


func test_it_wakes_for_a_ping_and_polls_finely_until_the_answer() -> void:
	_client.advance(1012)
	expect(_pacer.nap_usec(0), 1000)
	_client.advance(1)
	expect(_pacer.nap_usec(0), HeadlessPacer.SHORTEST_NAP_USEC)
	_client.advance(10)
	expect(_pacer.nap_usec(0), 500)
	_client.receive("01 07")
	expect(_pacer.nap_usec(0), HeadlessPacer.TICK_NAP_USEC)
