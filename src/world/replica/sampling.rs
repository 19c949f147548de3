//! The world between steps.

use std::time::Duration;

use crate::world::timeline::Timeline;
use crate::world::{Components, Game, MemberId, Object, Step};

/// A player's own objects at a time in steps, and the others `view_delay` before it, in id order.
pub fn sample<G: Game>(
    timeline: &Timeline<G>,
    player: MemberId,
    time: f64,
    view_delay: Duration,
) -> Vec<Object<G>> {
    let settings = timeline.present().settings();
    let at = |time: f64, wants_own: bool| {
        let world = timeline.nearest(time as Step + 1);
        // Past the last step that could be predicted, everything stands still.
        let seconds = (time - world.step_number() as f64).min(1.0) * settings.step_seconds();
        // State mode keeps nothing before the latest tick, so an earlier time is reckoned back from there.
        let exists =
            move |object: &&Object<G>| view_delay.is_zero() || wants_own || object.born <= time as Step + 1;
        let objects =
            world.objects().filter(move |object| (object.owner == Some(player)) == wants_own).filter(exists);
        objects.cloned().map(move |mut object| {
            object.components.integrate(seconds);
            object
        })
    };
    let mut objects = Vec::with_capacity(timeline.present().objects().len());
    objects.extend(at(time - settings.steps_in(view_delay) as f64, false));
    for own in at(time, true) {
        match objects.binary_search_by_key(&own.id, Object::id) {
            Ok(place) => objects[place] = own,
            Err(place) => objects.insert(place, own),
        }
    }
    objects
}
