extends "suite.gd"
## The CSV and state age.

const FakeClient := preload("fake_client.gd")
const Measurements := preload("../client/measurements.gd")

const GOAL := Vector2i(9, 9)


func test_the_csv_has_a_row_for_each_event() -> void:
	var file := FileAccess.create_temp(FileAccess.WRITE_READ)
	var client := FakeClient.new()
	var game_loop := Measurements.GameLoop.new(client, Measurements.GameLoop.Walker.new(1, 0))
	var measurements := Measurements.new(file)
	measurements.watch(game_loop)
	add_child(game_loop)
	add_child(measurements)
	client.take_seat()
	game_loop.step_until(game_loop.next_step_usec + 30_000)
	client.receive("02 01 07 0400 0500 0700 0700")
	client.receive("ff")
	client.advance(1013)
	client.advance(2)
	client.receive("01 07")
	client.receive("05 07")
	measurements.flush()
	var text := RegEx.create_from_string(r"(?m)^\d{13},").sub(file.get_as_text(), "", true)
	var rows := RegEx.create_from_string(r"(?<=state_age,)\d+\.\d{3}").sub(text, "AGE")
	expect(rows.begins_with("# nodestrike-client-csv 1\nunix_ms,event,value\njoined,7\n"), true)
	expect_text(rows, "\nsent,14\nlate,30.000\ntick,11\nstate_age,AGE\ninvalid,1\n")
	expect_text(rows, "\nsent,1\nrtt,2.000\nleft,0\n")


func test_a_state_is_timed_to_the_first_tick_that_shows_it() -> void:
	var ages := Measurements.StateAges.new()
	ages.note_sent(0, Vector2i(1, 0), GOAL)
	ages.note_sent(50_000, Vector2i(2, 0), GOAL)
	ages.note_sent(100_000, Vector2i(2, 0), GOAL)
	expect(ages.note_shown(110_000, Vector2i.ZERO, Vector2i.ZERO), -1.0)
	expect(ages.note_shown(120_000, Vector2i(2, 0), GOAL), 70.0)
	expect(ages.note_shown(170_000, Vector2i(2, 0), GOAL), -1.0)
	expect(ages.note_shown(220_000, Vector2i(1, 0), GOAL), -1.0)
