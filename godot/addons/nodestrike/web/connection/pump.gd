extends RefCounted
## Polls every connection once a frame, whether or not the game does, until it has ended.
##
## While the main loop is stopped, a browser goes on answering the server's WebSocket pings, which
## keeps the seat. Elsewhere a thread does just that.

const Client := preload("../link/client.gd")
const Enter := preload("../wire/enter.gd")
const Worker := preload("worker.gd")

## In milliseconds: how long a stop must have lasted for the thread to step in, how often it looks,
## and how long quitting waits for goodbyes to arrive.
const LONGEST_FRAME := 250
const THREAD_INTERVAL := 50
const QUIT_PATIENCE := 1000

## Held for every use of a worker, since a script may call from any thread.
var mutex := Mutex.new()

var _workers: Array[Worker] = []
var _is_flush_planned := false
var _pumped_at := 0
var _thread: Thread
var _is_thread_at_work := false
var _has_quit := false


## The caller holds the mutex, as for the next two.
func add(worker: Worker) -> void:
	if _workers.is_empty():
		_pumped_at = Time.get_ticks_msec()
		_follow_tree.call_deferred()
	_workers.append(worker)


func clients_leaving_room_of(enter: Enter) -> Array[Client]:
	var clients: Array[Client] = []
	for worker in _workers:
		if worker.is_leaving_room_of(enter):
			clients.append(worker.client)
	return clients


func flush_at_end_of_frame() -> void:
	if not _is_flush_planned:
		_is_flush_planned = true
		_flush.call_deferred()


func _follow_tree() -> void:
	var tree := Engine.get_main_loop() as SceneTree
	if not tree or _has_quit:
		return
	if not tree.process_frame.is_connected(_pump):
		tree.process_frame.connect(_pump)
		tree.root.tree_exited.connect(_quit)
	if OS.has_feature("threads") and not OS.has_feature("web"):
		_start_thread()


func _pump() -> void:
	mutex.lock()
	_pumped_at = Time.get_ticks_msec()
	for worker in _workers:
		if worker.polled_in != Engine.get_process_frames():
			worker.poll()
	_forget_ended()
	mutex.unlock()


func _flush() -> void:
	mutex.lock()
	_is_flush_planned = false
	for worker in _workers:
		worker.flush()
	mutex.unlock()


func _forget_ended() -> void:
	if _workers:
		_workers = _workers.filter(func(worker: Worker) -> bool: return not worker.client.outcome)


## A browser's sockets do nothing while a script waits, so there each gets one chance.
func _quit() -> void:
	mutex.lock()
	_has_quit = true
	var deadline := Time.get_ticks_msec() + (0 if OS.has_feature("web") else QUIT_PATIENCE)
	while _workers:
		for worker in _workers:
			worker.close()
			worker.poll()
		_forget_ended()
		if Time.get_ticks_msec() >= deadline:
			_workers.clear()
		elif _workers:
			OS.delay_msec(1)
	mutex.unlock()
	if _thread:
		_thread.wait_to_finish()


func _start_thread() -> void:
	mutex.lock()
	var was_at_work := _is_thread_at_work
	_is_thread_at_work = true
	mutex.unlock()
	if was_at_work:
		return
	if _thread:
		_thread.wait_to_finish()
	_thread = Thread.new()
	_thread.start(_answer_pings_during_stops)


## It ends with the last connection.
func _answer_pings_during_stops() -> void:
	var has_work := true
	while has_work:
		OS.delay_msec(THREAD_INTERVAL)
		mutex.lock()
		has_work = not _workers.is_empty() and not _has_quit
		_is_thread_at_work = has_work
		if Time.get_ticks_msec() - _pumped_at >= LONGEST_FRAME:
			for worker in _workers:
				if worker.client.session:
					worker.client.session.answer_pings()
		mutex.unlock()
