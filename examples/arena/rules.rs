//! The simulation, which runs on the server, on clients and in a playback.

use std::f64::consts::PI;

use nodestrike::world::{Actions, DVec3, MemberId, ObjectId, Step, Vector, World, actions, components, libm};
use serde::{Deserialize, Serialize};

use crate::map::Map;
use crate::server::Arena;

pub const SCOREBOARD: ObjectId = ObjectId::numbered(0);
pub const KILLS_TO_WIN: u32 = 5;
pub const RADIUS: f64 = 0.4;
const SPEED: f64 = 6.0;
const HEALTH: u8 = 3;
const RELOAD_STEPS: Step = 15;
/// Longer than the window, or a shot at where a player died would hit it at its start.
const SAFE_STEPS: Step = 50;

components! {
    pub struct Parts {
        integrable { place: Vector }
        shared { fighter: Fighter, kills: [u32; 2] }
    }
}

actions! {
    /// `Aim` is an angle from the x axis, in half turns.
    pub enum Control {
        digital { Left, Right, Up, Down, Fire }
        analog(bits = 12) { Aim }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Team {
    Red,
    Blue,
}

/// What `admit` accepts, and `join` is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recruit {
    pub name: String,
    pub team: Team,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fighter {
    pub recruit: Recruit,
    pub health: u8,
    fired: u32,
    loaded_at: Step,
    safe_until: Step,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// `shot` counts the shooter's shots, so that no two hits are equal.
    Hit {
        shooter: ObjectId,
        shot: u32,
        target: ObjectId,
    },
    Killed {
        killer: String,
        victim: String,
    },
    Won(Team),
}

pub fn join(world: &mut World<Arena>, player: MemberId) {
    let (Some(recruit), Some(map)) = (world.admitted::<Recruit>(), world.level::<Map>()) else { return };
    let place = Some(Vector::at(map.starts[recruit.team as usize]));
    let safe_until = world.step_number() + SAFE_STEPS;
    let fighter = Some(Fighter { recruit, health: HEALTH, fired: 0, loaded_at: 0, safe_until });
    world.spawn(ObjectId::of(player), Some(player), Parts { place, fighter, kills: None });
}

pub fn step(world: &mut World<Arena>) {
    // A clone shares the level, and leaves the world free to change.
    let level = world.settings().level.clone();
    let Some(map) = level.as_ref().and_then(|level| level.get::<Map>()) else { return };
    for (id, controls) in Vec::from_iter(world.objects().filter_map(|it| Some((it.id(), it.actions()?)))) {
        walk(world, map, id, controls);
        if controls.is_held(Control::Fire) && winner(world).is_none() {
            fire(world, map, id, controls.value(Control::Aim) * PI);
        }
    }
}

pub fn winner(world: &World<Arena>) -> Option<Team> {
    let kills = world.get(SCOREBOARD)?.kills?;
    [Team::Red, Team::Blue].into_iter().find(|&team| kills[team as usize] >= KILLS_TO_WIN)
}

fn walk(world: &mut World<Arena>, map: &Map, id: ObjectId, keys: Actions<Control>) -> Option<()> {
    let seconds = world.step_seconds();
    let place = world.get_mut(id)?.place.as_mut()?;
    let heading =
        DVec3::new(keys.axis(Control::Left, Control::Right), keys.axis(Control::Up, Control::Down), 0.0);
    let wanted = heading.normalize_or_zero() * SPEED;
    // Against a wall it slides, along x or else along y.
    let choices = [wanted, wanted.with_y(0.0), wanted.with_x(0.0)];
    let is_free =
        |&rate: &DVec3| rate != DVec3::ZERO && map.has_room_for(place.value + rate * seconds, RADIUS);
    place.rate = choices.into_iter().find(is_free).unwrap_or_default();
    Some(())
}

/// Hitscan: the shot strikes the nearest enemy on its line, where the shooter saw that enemy.
fn fire(world: &mut World<Arena>, map: &Map, shooter: ObjectId, angle: f64) -> Option<()> {
    let (step, from) = (world.step_number(), world.get(shooter)?.position()?);
    let fighter = world.get_mut(shooter)?.fighter.as_mut().filter(|it| it.loaded_at <= step)?;
    (fighter.fired, fighter.loaded_at) = (fighter.fired + 1, step + RELOAD_STEPS);
    let (shot, recruit) = (fighter.fired, fighter.recruit.clone());

    let ahead = DVec3::new(libm::cos(angle), libm::sin(angle), 0.0);
    let struck = world.objects().filter_map(|enemy| {
        enemy.fighter.as_ref().filter(|it| it.recruit.team != recruit.team && it.safe_until <= step)?;
        let at = world.seen_by(shooter, enemy.id())?;
        let range = (at - from).dot(ahead).max(0.0);
        let nearest = from + ahead * range;
        (nearest.distance(at) <= RADIUS && map.is_clear(from, nearest)).then_some((range, enemy.id()))
    });
    let (_, target) = struck.min_by(|a, b| a.0.total_cmp(&b.0))?;
    world.emit(Event::Hit { shooter, shot, target });
    // A client predicts the hit, and leaves deaths to the server.
    if world.is_partial() { None } else { wound(world, map, target, recruit) }
}

fn wound(world: &mut World<Arena>, map: &Map, target: ObjectId, killer: Recruit) -> Option<()> {
    let step = world.step_number();
    let Parts { place, fighter: Some(fighter), .. } = &mut world.get_mut(target)?.components else {
        return None;
    };
    fighter.health -= 1;
    if fighter.health == 0 {
        (fighter.health, fighter.safe_until) = (HEALTH, step + SAFE_STEPS);
        *place = Some(Vector::at(map.starts[fighter.recruit.team as usize]));
        let victim = fighter.recruit.name.clone();
        world.emit(Event::Killed { killer: killer.name, victim });
        world.get_mut(SCOREBOARD)?.kills.as_mut()?[killer.team as usize] += 1;
        world.emit(Event::Won(winner(world)?));
    }
    Some(())
}
