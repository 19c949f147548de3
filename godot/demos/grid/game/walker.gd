extends RefCounted
## The rules of the game for one player. It knows nothing of networks, clocks or drawing.

const Generator := preload("generator.gd")

const GRID_SIZE := Generator.GRID_SIZE
const OBJECTIVE_COUNT := 8
const PLAYER_STRIDE := 2654435761

var cell: Vector2i
var goal: Vector2i
var objectives: Array[Vector2i] = []
var score := 0

var _spawns: Generator


func _init(game_seed: int, player: int) -> void:
	cell = Generator.new(game_seed + (player + 1) * PLAYER_STRIDE).next_cell()
	_spawns = Generator.new(game_seed)
	while objectives.size() < OBJECTIVE_COUNT:
		objectives.append(_spawn())
	_pick_goal()


## One tick of the bot: it collects the goal it stands on, or else steps towards it.
func step_as_bot() -> void:
	var gap := goal - cell
	if gap == Vector2i.ZERO:
		_collect()
		_pick_goal()
	elif absi(gap.x) >= absi(gap.y):
		cell.x += signi(gap.x)
	else:
		cell.y += signi(gap.y)


## One tick under the arrow keys: a step inside the grid, collecting whatever lies there.
func step_by_hand(direction: Vector2i) -> void:
	cell = (cell + direction).clampi(0, GRID_SIZE - 1)
	if cell in objectives:
		_collect()
	_pick_goal()


func _collect() -> void:
	score += 1
	objectives[objectives.find(cell)] = _spawn()


func _spawn() -> Vector2i:
	var drawn := _spawns.next_cell()
	while drawn == cell or drawn in objectives:
		drawn = _spawns.next_cell()
	return drawn


func _pick_goal() -> void:
	goal = objectives[0]
	for objective in objectives:
		if _distance_to(objective) < _distance_to(goal):
			goal = objective


func _distance_to(target: Vector2i) -> int:
	return absi(target.x - cell.x) + absi(target.y - cell.y)
