//! An object between two states that the server sent.
//!
//! A straight line from one to the other cuts every corner: a player who turns back between two ticks is drawn half
//! a tick's travel from where it was, which is enough to miss it. Each state has rates too, so the path uses them.

use glam::DVec3;

use crate::world::parts::Part;
use crate::world::{Components, Game, Object, Settings};

/// The object `elapsed` seconds after `from`, which is `length` seconds before `to`. What is not an integrable
/// changes when `to` is reached.
pub fn interpolate<G: Game>(
    from: &Object<G>,
    to: &Object<G>,
    elapsed: f64,
    length: f64,
    settings: &Settings,
) -> Object<G> {
    let mut object = from.clone();
    let pairs = || from.components.parts().zip(to.components.parts());
    let has_no_news = from.reported > 0 && from.reported == to.reported;
    let has_jumped = || {
        from.born != to.born
            || from.components.parts().count() != to.components.parts().count()
            || pairs().any(|(from, to)| {
                let drift = (from.world_rate() + to.world_rate()) * (length / 2.0);
                to.offset_from(from).distance(drift) > settings.longest_eased
            })
    };
    if has_no_news || has_jumped() {
        object.components.integrate(elapsed);
        return object;
    }
    let share = elapsed / length;
    for (mut part, (from, to)) in object.components.parts_mut().zip(pairs()) {
        part.set_rate(from.rate().lerp(to.rate(), share));
        part.nudge(travel(from, to, share, length));
    }
    object
}

/// How far a part has come from its first state, after a `share` of the `length` between the two.
fn travel(from: Part, to: Part, share: f64, length: f64) -> DVec3 {
    let (whole, first, last) = (to.offset_from(from), from.world_rate() * length, to.world_rate() * length);
    if from.acceleration() != DVec3::ZERO || to.acceleration() != DVec3::ZERO {
        // Its rate changes gradually, which a cubic Hermite curve follows.
        let bend = (first - whole) * (1.0 - share) + (whole - last) * share;
        return whole * share + bend * (share * (1.0 - share));
    }
    // Its rate is set outright. So it turned at one moment: the one that best accounts for where it ended.
    let change = first - last;
    let turn = match change.length_squared() {
        0.0 => 0.0,
        square => ((whole - last).dot(change) / square).clamp(0.0, 1.0),
    };
    let path = |share: f64| first * share.min(turn) + last * (share - turn).max(0.0);
    path(share) + (whole - path(1.0)) * share
}
