//! The game as a server has it: who may play, when a match ends, and what is saved.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use nodestrike::link::Reason;
use nodestrike::world::{Game, Host, Level, MemberId, Settings, Step, World};

use crate::rules::{self, Control, Event, Parts, Recruit, SCOREBOARD, Team};

/// So long to see who has won.
const ENDING_STEPS: Step = 100;

#[derive(Clone)]
pub struct Arena {
    level: Level,
    folder: PathBuf,
    players: BTreeMap<MemberId, Recruit>,
    kills: BTreeMap<String, u32>,
    ends_at: Option<Step>,
}

impl Arena {
    /// Each match leaves its recording and its result in `folder`.
    pub fn new(level: Level, folder: PathBuf) -> Self {
        Self { level, folder, players: BTreeMap::new(), kills: BTreeMap::new(), ends_at: None }
    }
}

impl Game for Arena {
    type Components = Parts;
    type Action = Control;
    type Event = Event;
    type Message = ();
    type Command = ();

    const NAME: &str = "arena";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.tick_hz = 25;
        settings.lag_compensation = true;
        // Anything further is a respawn, which must not be drawn as a slide.
        settings.longest_eased = 2.0;
        settings.max_players = Some(16);
        settings.seat_hold = Duration::from_secs(30);
        settings.level = Some(self.level.clone());
        settings.record_to = Some(self.folder.clone());
        settings
    }

    fn start(&mut self, world: &mut World<Self>) {
        world.spawn(SCOREBOARD, None, Parts { kills: Some([0, 0]), ..Parts::default() });
    }

    fn join(world: &mut World<Self>, player: MemberId) {
        rules::join(world, player);
    }

    fn step(world: &mut World<Self>) {
        rules::step(world);
    }

    /// The payload is a name. The player goes to the smaller team.
    fn admit(&mut self, host: &mut Host<Self>, player: MemberId, payload: &[u8]) -> Result<(), Reason> {
        let name = str::from_utf8(payload).unwrap_or_default().trim().to_owned();
        if !(1..=20).contains(&name.chars().count()) || name.contains(char::is_control) {
            return Err(Reason::Refused("give a name of 1 to 20 characters".into()));
        }
        if self.players.values().any(|other| other.name == name) {
            return Err(Reason::Refused("that name is taken".into()));
        }
        let reds = self.players.values().filter(|other| other.team == Team::Red).count();
        let recruit =
            Recruit { name, team: if 2 * reds > self.players.len() { Team::Blue } else { Team::Red } };
        host.pass_to_join(&recruit)?;
        self.players.insert(player, recruit);
        Ok(())
    }

    fn dismiss(&mut self, _: &mut Host<Self>, player: MemberId, _: &Reason) {
        self.players.remove(&player);
    }

    /// Events are final here, so no rollback can count a kill twice.
    fn event(&mut self, host: &mut Host<Self>, event: &Event) {
        match event {
            Event::Killed { killer, .. } => *self.kills.entry(killer.clone()).or_default() += 1,
            Event::Won(_) => self.ends_at = Some(host.world().step_number() + ENDING_STEPS),
            Event::Hit { .. } => {}
        }
    }

    fn after_step(&mut self, host: &mut Host<Self>) {
        if self.ends_at == Some(host.world().step_number())
            && let Some(room) = host.room()
        {
            room.close();
        }
    }

    fn closing(&mut self, host: &mut Host<Self>, reason: &Reason) {
        let winner = rules::winner(host.final_world()).filter(|_| *reason != Reason::RoomFailed);
        let (Some(winner), Some(recording)) = (winner, host.recording()) else { return };
        let path = recording.with_extension("json");
        let result = serde_json::json!({ "winner": winner, "kills": self.kills }).to_string();
        let save = move || {
            if let Err(error) = std::fs::write(&path, result) {
                eprintln!("cannot save {}: {error}", path.display());
            }
        };
        if host.spawn(save).is_err() {
            eprintln!("the server was too busy to save a result");
        }
    }
}
