extends SceneTree
## Prints the bot's `x,y,goal_x,goal_y` after each tick, to compare with the Rust bots.

const Flags := preload("../../common/flags.gd")
const Walker := preload("../game/walker.gd")


func _initialize() -> void:
	var flags := Flags.new(OS.get_cmdline_user_args())
	var game_seed := flags.integer("--seed", 1, 0, 0xffffffff)
	var player := flags.integer("--player", 0, 0, 0x7fffffff)
	var ticks := flags.integer("--ticks", 100, 0, 10_000_000)
	var problem := flags.finish()
	if problem:
		printerr("error: ", problem)
		quit(Flags.EXIT_USAGE)
		return
	var walker := Walker.new(game_seed, player)
	for _tick in ticks:
		walker.step_as_bot()
		print("%d,%d,%d,%d" % [walker.cell.x, walker.cell.y, walker.goal.x, walker.goal.y])
	quit()
