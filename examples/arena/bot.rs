//! A player that wanders, and shoots at what it sees. A game would read the keyboard and the mouse here.

use std::f64::consts::PI;
use std::time::Instant;

use nodestrike::world::{ObjectId, Random, Refusal, Replica};

use crate::map::Map;
use crate::rules::Control;
use crate::server::Arena;

pub fn steer(
    replica: &mut Replica<Arena>,
    me: ObjectId,
    now: Instant,
    random: &mut Random,
) -> Result<(), Refusal> {
    let objects = replica.sample(now);
    let fighters =
        || objects.iter().filter_map(|it| Some((it.id(), it.fighter.as_ref()?.recruit.team, it.position()?)));
    let Some((_, my_team, here)) = fighters().find(|&(id, ..)| id == me) else { return Ok(()) };
    let Some(map) = replica.world().and_then(|world| world.level::<Map>()) else { return Ok(()) };
    let target = fighters().find(|&(_, team, at)| team != my_team && map.is_clear(here, at));

    if let Some((.., at)) = target {
        replica.set(me, Control::Aim, (at.y - here.y).atan2(at.x - here.x) / PI)?;
    }
    // Each shot is a tap, so that the server learns just what was on the screen.
    replica.set(me, Control::Fire, target.is_some() && random.below(10) == 0)?;
    for key in [Control::Left, Control::Right, Control::Up, Control::Down] {
        if random.below(40) == 0 {
            replica.set(me, key, random.below(2) == 0)?;
        }
    }
    Ok(())
}
