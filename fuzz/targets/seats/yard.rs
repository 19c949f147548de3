//! A world that holds seats, and steps so seldom that minutes of it are quick.

use std::collections::BTreeMap;

use nodestrike::link::{Continuity, Reason};
use nodestrike::world::{
    Game, Host, MemberId, Mode, ObjectId, Opening, Scalar, Settings, Step, World, actions, components,
};
use nodestrike_fuzz::hook_order::HookOrder;

use crate::RoomTerms;

const STEP_HZ: u32 = 4;

/// An act may be for a step up to a second ahead, and the release follows it.
const STEPS_TO_REST: Step = STEP_HZ as Step + 1;

components! {
    pub struct Parts {
        integrable { distance: Scalar }
    }
}

actions! {
    pub enum Key {
        digital { Run }
    }
}

#[derive(Default)]
pub struct Yard {
    settings: Settings,
    hook_order: HookOrder,
    away_since: BTreeMap<MemberId, Step>,
}

impl Yard {
    pub fn new(mode: Mode) -> Self {
        let mut settings = Settings::default();
        settings.mode = mode;
        settings.step_hz = STEP_HZ;
        settings.tick_hz = STEP_HZ / 2;
        settings.max_rooms = Some(2);
        settings.max_players = Some(3);
        Self { settings, ..Self::default() }
    }
}

/// Whether a player's object runs, if it has one.
pub fn is_running(world: &World<Yard>, player: MemberId) -> Option<bool> {
    Some(world.get(ObjectId::of(player))?.distance?.rate != 0.0)
}

impl Game for Yard {
    type Components = Parts;
    type Action = Key;
    /// Each step's number.
    type Event = Step;
    /// Asks for the members who are away to be flooded, and is what they are flooded with.
    type Message = String;
    type Command = ();

    const NAME: &str = "yard";
    const VERSION: &str = "1";

    fn open(&mut self, opening: &Opening) -> Result<(), Reason> {
        let terms = RoomTerms::read(opening.payload());
        self.settings.seat_hold = terms.hold();
        self.settings.empty_timeout = terms.patience().unwrap_or_default();
        Ok(())
    }

    fn settings(&self) -> Settings {
        self.settings.clone()
    }

    fn join(world: &mut World<Self>, player: MemberId) {
        world.spawn(ObjectId::of(player), Some(player), Parts { distance: Some(Scalar::default()) });
    }

    fn step(world: &mut World<Self>) {
        world.emit(world.step_number());
        for object in world.objects_mut() {
            if let (Some(keys), Some(distance)) = (object.actions(), &mut object.distance) {
                distance.rate = keys.value(Key::Run);
            }
        }
    }

    fn admit(&mut self, _: &mut Host<Self>, player: MemberId, _: &[u8]) -> Result<(), Reason> {
        self.hook_order.join(player);
        Ok(())
    }

    fn away(&mut self, host: &mut Host<Self>, player: MemberId) {
        self.hook_order.away(player);
        self.away_since.insert(player, host.world().step_number());
    }

    fn back(&mut self, _: &mut Host<Self>, player: MemberId, _: Continuity) {
        self.hook_order.back(player);
        self.away_since.remove(&player);
    }

    fn dismiss(&mut self, host: &mut Host<Self>, player: MemberId, _: &Reason) {
        self.hook_order.leave(host.room().unwrap(), player);
        self.away_since.remove(&player);
    }

    fn message(&mut self, host: &mut Host<Self>, from: MemberId, _: String) {
        self.hook_order.expect(from);
        let ballast = "x".repeat(720_000);
        for &player in self.away_since.keys() {
            (0..3).for_each(|_| _ = host.send(player, &ballast));
        }
    }

    fn after_step(&mut self, host: &mut Host<Self>) {
        self.hook_order.compare(host.room().unwrap());
        for (&player, &since) in &self.away_since {
            let is_due = host.world().step_number() >= since + STEPS_TO_REST;
            assert!(!is_due || is_running(host.world(), player) == Some(false), "{player} runs on");
        }
    }

    fn closing(&mut self, _: &mut Host<Self>, _: &Reason) {
        self.hook_order.close();
    }
}
