extends "suite.gd"
## When a headless client wakes, which decides the resolution of its measurements.

const FakeClient := preload("fake_client.gd")
const HeadlessPacer := preload("../client/headless_pacer.gd")
const GameLoop := preload("../client/game_loop.gd")

var _client := FakeClient.new()
var _game_loop := GameLoop.new(_client, GameLoop.Walker.new(1, 0))
var _pacer := HeadlessPacer.new(_game_loop, INF)


func _ready() -> void:
	_game_loop.add_child(_pacer)
	add_child(_game_loop)
	_client.take_seat()
	_game_loop.next_step_usec = 10_000_000


func test_it_sleeps_between_ticks_and_polls_when_one_is_near() -> void:
	_pacer.note_tick(100_000)
	expect(_pacer.nap_usec(100_000), 40_000)
	expect(_pacer.nap_usec(140_000), HeadlessPacer.TICK_NAP_USEC)


func test_it_follows_a_server_that_ticks_faster() -> void:
	_pacer.note_tick(100_000)
	_pacer.note_tick(110_000)
	expect(_pacer.nap_usec(110_000), 8000)


func test_it_wakes_for_a_step() -> void:
	expect(_pacer.nap_usec(_game_loop.next_step_usec - 700), 700)


func test_it_wakes_for_a_ping_and_polls_finely_until_the_answer() -> void:
	_client.advance(1012)
	expect(_pacer.nap_usec(0), 1000)
	_client.advance(1)
	expect(_pacer.nap_usec(0), HeadlessPacer.SHORTEST_NAP_USEC)
	_client.advance(10)
	expect(_pacer.nap_usec(0), 500)
	_client.receive("01 07")
	expect(_pacer.nap_usec(0), HeadlessPacer.TICK_NAP_USEC)
