//! The world as it is drawn: the player's own objects in the present, and the others at the view's time.

use super::interpolation_buffer::InterpolationBuffer;
use crate::world::timeline::Timeline;
use crate::world::{Game, MemberId, Object, Step, World};

/// In id order. Both times are in steps.
pub fn sample<G: Game>(
    timeline: &Timeline<G>,
    buffer: &InterpolationBuffer<G>,
    player: MemberId,
    time: f64,
    view_time: f64,
) -> Vec<Object<G>> {
    let present = timeline.nearest(time as Step + 1);
    if view_time >= time {
        return Vec::from_iter(present.objects_at(time));
    }
    // Where the server's states have run out, the prediction extrapolates.
    let delayed = buffer
        .at(view_time)
        .unwrap_or_else(|| Vec::from_iter(timeline.nearest(view_time as Step + 1).objects_at(view_time)));
    let is_own = |object: &Object<G>| object.owner == Some(player);
    let others = delayed.into_iter().filter_map(|then| match present.get(then.id) {
        Some(now) if is_own(now) => None,
        None if is_own(&then) => None,
        _ => freshen_scenery(then, present, buffer),
    });
    let own = present.objects().filter(|it| is_own(it)).map(|it| it.moved_on(present.seconds_until(time)));
    // A new wall must be seen as soon as it stops the player. Those that are not new are among the others, which win.
    let scenery = present.objects().filter(|it| it.owner.is_none() && it.is_still()).cloned();
    let mut objects = Vec::from_iter(others.chain(own).chain(scenery));
    objects.sort_by_key(Object::id);
    objects.dedup_by_key(|it| it.id());
    objects
}

/// What nobody owns and stands still has no motion to smooth. It is shown as it is now, so that a pickup goes as
/// the player reaches it.
fn freshen_scenery<G: Game>(
    then: Object<G>,
    present: &World<G>,
    buffer: &InterpolationBuffer<G>,
) -> Option<Object<G>> {
    if then.owner.is_some() || !then.is_still() {
        return Some(then);
    }
    match present.get(then.id) {
        Some(now) if now.is_still_at(&then) => Some(now.clone()),
        None if buffer.is_always_still(then.id) => None,
        _ => Some(then),
    }
}
