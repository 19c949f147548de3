extends "../harness/scenario.gd"
## A player in a process of its own stops, quits or dies.

const STOP_SECONDS := 120
## Longer than NodeStrike's timeouts, and shorter than ENet's for connecting.
const LOAD_SECONDS := 12
const MESSAGES_PER_SECOND := 20


func _init():
	Engine.max_fps = MESSAGES_PER_SECOND


func test_the_host_stops_for_two_minutes():
	var sleeper = await _join_remote_host()
	await _talk_through_a_stop(ada, sleeper)
	await sees_differently(Differences.LONG_STOP, ada, LOSES_HOST, ["'I am back' from host"])
	await sees_differently(
		Differences.LONG_STOP,
		sleeper,
		["peer_disconnected ada"],
		["count of 2400 in order from ada"]
	)


func test_a_guest_stops_for_two_minutes():
	var sleeper = await _admit_remote_guest()
	await _talk_through_a_stop(host, sleeper)
	await sees_differently(
		Differences.LONG_STOP, host, ["peer_disconnected dan"], ["'I am back' from dan"]
	)
	await sees_differently(
		Differences.LONG_STOP, sleeper, LOSES_HOST, ["count of 2400 in order from host"]
	)


func test_a_long_load_on_the_line_after_joining():
	await _admit_remote_guest(LOAD_SECONDS)


func test_a_guest_joins_while_the_host_loads():
	await _join_remote_host(LOAD_SECONDS)


func test_the_host_quits():
	var quitter = await _join_remote_host()
	ada.calls.quit.rpc()
	await sees(ada, LOSES_HOST)
	await until("its process to end", quitter.has_exited)
	check("its exit code", quitter.exit_code(), 0)


func test_a_guest_quits():
	var quitter = await _admit_remote_guest()
	host.calls.quit.rpc()
	await sees(host, ["peer_disconnected dan"])
	await until("its process to end", quitter.has_exited)
	check("its exit code", quitter.exit_code(), 0)


func test_the_host_is_killed():
	(await _join_remote_host()).kill()
	await sees(ada, LOSES_HOST)


func test_a_guest_is_killed():
	(await _admit_remote_guest()).kill()
	await sees(host, ["peer_disconnected dan"])


## The game goes on meanwhile, at 30 kB/s of reliable messages and 20 kB/s of unreliable ones. A web
## peer reads nothing while it is stopped, so it gets a third of that, which is what the server can
## queue. `extension/tests/web/stops_test.gd` has the fresh start that follows more.
func _talk_through_a_stop(talker, sleeper):
	var start = Time.get_ticks_msec()
	talker.calls.stop.rpc(STOP_SECONDS)
	var size = 500 if transport.is_on_web(sleeper.name) else 1500
	var padding = Calls.bulk(size)
	for number in STOP_SECONDS * MESSAGES_PER_SECOND:
		if not talker.api.get_peers():
			break
		talker.calls.count.rpc(number, padding)
		talker.calls.count_unreliably.rpc(number, padding.slice(size / 3))
		var due = start + number * 1000 / MESSAGES_PER_SECOND
		await until("the next turn", func(): return Time.get_ticks_msec() >= due)
	if talker.api.get_peers():
		talker.calls.end_count.rpc()
	await until("it to resume", func(): return sleeper.events, STOP_SECONDS + PATIENCE_SECONDS)
	await sees(sleeper, ["resumes"])


func _join_remote_host(load_seconds = 0):
	host.name = "unused"
	var remote = RemotePlayer.new("host", transport, load_seconds)
	watch(remote)
	await until_open()
	ada.join()
	await sees(remote, ["is connected", "peer_connected ada"])
	await sees(ada, JOINS)
	return remote


func _admit_remote_guest(load_seconds = 0):
	await open_room()
	var remote = RemotePlayer.new("dan", transport, load_seconds)
	watch(remote)
	await sees(remote, JOINS)
	await sees(host, ["peer_connected dan"])
	return remote
