//! How ships move.

use std::f64::consts::{FRAC_PI_2, PI};

use super::Control::{self, Back, Down, Fire, Forward, Left, Pitch, Right, Roll, Up, Yaw};
use super::{Parts, SPACE, Ship};
use crate::world::{Action, Actions, Body, DVec3, Frame, Game, Orientation, Random, Vector, World};

/// Along each axis, in m/s².
pub(super) const THRUST: f64 = 20.0;
const TOP_SPEED: f64 = 300.0;
/// About each axis, 180°/s².
const TORQUE: f64 = PI;
const TOP_SPIN: f64 = FRAC_PI_2;

/// A ship at rest.
pub fn new_ship(at: DVec3) -> Parts {
    let position = Vector { max_rate: Some(TOP_SPEED), ..Vector::at(at) };
    let orientation = Orientation { max_rate: Some(TOP_SPIN), ..Orientation::default() };
    let body = Body { position, orientation, frame: Frame::Own };
    Parts { body: Some(body), ship: Some(Ship::default()), ..Parts::default() }
}

/// Turns controls into accelerations, and wraps what has left space. It suits any game with these parts.
pub fn fly<G: Game<Components = Parts, Action = Control>>(world: &mut World<G>) {
    for object in world.objects_mut() {
        let (controls, Some(body)) = (object.actions(), &mut object.body) else { continue };
        if let Some(it) = controls {
            let thrust = DVec3::new(it.axis(Left, Right), it.axis(Down, Up), it.axis(Forward, Back));
            body.position.acceleration = thrust * THRUST;
            body.orientation.acceleration =
                DVec3::new(it.value(Pitch), it.value(Yaw), it.value(Roll)) * TORQUE;
        }
        let wrap =
            |along: f64| if along.abs() > SPACE { along - (2.0 * SPACE).copysign(along) } else { along };
        body.position.value = body.position.value.map(wrap);
    }
}

/// All nine flight controls, each drawn uniformly.
pub fn random_controls(random: &mut Random) -> Actions<Control> {
    let thrust = [Forward, Back, Left, Right, Up, Down].map(|control| (control, random.below(2) as f64));
    let turns = Control::ANALOG.iter().map(|&control| (control, random.between(-1.0, 1.0)));
    controls(thrust.into_iter().chain(turns))
}

/// A drone's controls for the next second: it turns and fires at random, and keeps within about `reach`.
pub(super) fn patrol(body: &Body, reach: f64, random: &mut Random) -> Actions<Control> {
    let drift = random.point(40.0) - body.position.value * (40.0 / reach) - body.position.rate;
    let push = body.orientation.value.conjugate() * drift / (THRUST / 2.0);
    let turn = (random.point(0.5) - body.orientation.rate) / TORQUE;
    let thrust =
        [(Right, push.x), (Left, -push.x), (Up, push.y), (Down, -push.y), (Back, push.z), (Forward, -push.z)];
    let thrust = thrust.map(|(control, need)| (control, f64::from(need > 1.0)));
    let rest = [(Pitch, turn.x), (Yaw, turn.y), (Roll, turn.z), (Fire, f64::from(random.below(4) == 0))];
    controls(thrust.into_iter().chain(rest))
}

fn controls(values: impl Iterator<Item = (Control, f64)>) -> Actions<Control> {
    let mut actions = Actions::default();
    values.for_each(|(control, value)| actions.set(control, value).expect("it is in range"));
    actions
}
