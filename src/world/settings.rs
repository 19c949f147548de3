//! What each game chooses.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Components, Game, Level, Step};

const DEFAULT_WINDOW: Duration = Duration::from_millis(300);

/// With lag compensation, the default window allows this much for the margin, the round trip and its jitter, beside
/// two ticks of 100 ms or more.
const LAG_ALLOWED_FOR: Duration = Duration::from_millis(400);
const LONGEST_WINDOW: Duration = Duration::from_secs(2);

/// How clients learn of the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Mode {
    /// Each gets the quantised state of what is near it.
    State,
    /// Each gets everyone's actions, and runs the whole simulation.
    Actions,
}

/// How closely state mode follows one kind of integrable.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Precision {
    /// The most that a client's value is off at an update's own step.
    pub error: f64,
    /// Rates are sent as multiples of this.
    pub rate: f64,
    /// Accelerations are sent as multiples of this.
    pub acceleration: f64,
}

/// A game's settings. Start from the default, and change what differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// [`Mode::State`] by default.
    pub mode: Mode,
    /// Steps a second: 50 by default, and at most 1,000.
    pub step_hz: u32,
    /// Network sends a second: 10 by default, and at most `step_hz`.
    pub tick_hz: u32,
    /// How late an action may be and still take effect at its own step: 300 ms by default, from 0 to 2 s.
    ///
    /// It is also how far back lag compensation reaches. So with that on, a window that is left at 300 ms grows to
    /// 600 ms, or more below 10 ticks a second, and one under the margin and two ticks is an error.
    pub window: Duration,
    /// How early a client's actions aim to arrive, beyond its jitter: 20 ms by default, and at most 500 ms.
    pub margin: Duration,
    /// No position may be further than this from the origin along any axis: 10,000 by default.
    pub bounds: f64,
    /// Of vectors: by default 0.01, 0.01 a second and 0.01 a second².
    pub vectors: Precision,
    /// Of orientations, in radians: by default 0.5°, 0.5° a second and 1° a second².
    pub orientations: Precision,
    /// Of scalars: by default as for vectors.
    pub scalars: Precision,
    /// In state mode, how far a player sees from its [`viewpoint`](Game::viewpoint). No limit by default.
    pub view_distance: f64,
    /// In state mode, the most bytes a second of updates for one client, headers included: 64 KiB by default.
    pub budget: Option<u32>,
    /// The most changes of action that one player may make in a second: 120 by default. A
    /// [`Replica`](super::Replica) paces itself to nine tenths of it.
    pub actions_per_second: u32,
    /// Keeps a window's worth of positions, so that [`World::seen_by`](super::World::seen_by) can judge a shot
    /// by what its shooter saw. Off by default.
    pub lag_compensation: bool,
    /// The time in which a client shows about two thirds of a correction: 100 ms by default.
    pub easing: Duration,
    /// A longer correction, or jump between two ticks, is shown at once, as a teleport: 100 by default.
    pub longest_eased: f64,
    /// The most rooms of this game that a server has open: 500 by default, and fewer if its memory is small. Then
    /// an idle one makes way, or else a client that would open another is refused.
    /// It is read once, by [`add_game`](super::add_game), so no room can choose it. Clients are not told it.
    #[serde(skip)]
    pub max_rooms: Option<u32>,
    /// The most players in a room: 256 by default. The next is refused as full. Set it from what one core can
    /// simulate and send. Clients are not told it.
    #[serde(skip)]
    pub max_players: Option<u32>,
    /// How long a player who is [away](Game::away) keeps its seat and its objects, up to the server's `--max-hold`.
    /// With 0, the default, it leaves when its connection times out. Clients are not told it.
    #[serde(skip)]
    pub seat_hold: Duration,
    /// How long the world runs on after its last player has left: 0 by default. Clients are not told it.
    #[serde(skip)]
    pub empty_timeout: Duration,
    /// The room's constant data, for [`World::level`](super::World::level). Each client is sent it once, before
    /// the world. None by default.
    #[serde(skip)]
    pub level: Option<Level>,
    /// A folder to record each match in, for [`Playback`](super::Playback). It is made if need be, and
    /// [`Host::recording`](super::Host::recording) names the file. None by default. Clients are not told it.
    #[serde(skip)]
    pub record_to: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        let fine = Precision { error: 0.01, rate: 0.01, acceleration: 0.01 };
        let degree = 1f64.to_radians();
        Self {
            mode: Mode::State,
            step_hz: 50,
            tick_hz: 10,
            window: DEFAULT_WINDOW,
            margin: Duration::from_millis(20),
            bounds: 10_000.0,
            vectors: fine,
            orientations: Precision { error: degree / 2.0, rate: degree / 2.0, acceleration: degree },
            scalars: fine,
            view_distance: f64::INFINITY,
            budget: Some(64 << 10),
            actions_per_second: 120,
            lag_compensation: false,
            easing: Duration::from_millis(100),
            longest_eased: 100.0,
            max_rooms: Some(500),
            max_players: Some(256),
            seat_hold: Duration::ZERO,
            empty_timeout: Duration::ZERO,
            level: None,
            record_to: None,
        }
    }
}

/// Why a game cannot run with its settings.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the game {game:?} cannot start: {problem}")]
pub struct SettingsError {
    game: &'static str,
    problem: &'static str,
}

impl Settings {
    /// Those that a game's room runs with.
    pub(super) fn of<G: Game>(game: &G) -> Result<Self, SettingsError> {
        let mut settings = game.settings();
        settings.check::<G>()?;
        if settings.lag_compensation {
            let two_ticks = 2 * settings.tick_period();
            if settings.window == DEFAULT_WINDOW {
                settings.window =
                    (LAG_ALLOWED_FOR + two_ticks.max(Duration::from_millis(200))).min(LONGEST_WINDOW);
            }
            if settings.window < settings.margin + two_ticks + Duration::from_secs(2) / settings.step_hz {
                let problem = "lag_compensation needs a window of at least margin, two ticks and two steps, which is how far \
                               behind players see each other; raise window or tick_hz";
                return Err(SettingsError { game: G::NAME, problem });
            }
        }
        Ok(settings)
    }

    pub(super) fn check<G: Game>(&self) -> Result<(), SettingsError> {
        let is_positive = |number: f64| number > 0.0 && number.is_finite();
        let mut precisions = [self.vectors, self.orientations, self.scalars].into_iter();
        let has_secrets = G::HIDE.is_some() || G::Components::HAS_SERVER_ONLY;
        let rules = [
            ((1..=1000).contains(&self.step_hz), "set step_hz from 1 to 1,000"),
            ((1..=self.step_hz).contains(&self.tick_hz), "set tick_hz from 1 to step_hz"),
            (self.window <= LONGEST_WINDOW, "set window to 2 s or less"),
            (self.margin <= Duration::from_millis(500), "set margin to 500 ms or less"),
            (is_positive(self.bounds), "set bounds to a positive number"),
            (
                precisions
                    .all(|each| [each.error, each.rate, each.acceleration].into_iter().all(is_positive)),
                "set every precision to a positive number",
            ),
            (self.bounds / self.vectors.error < 1e15, "shrink bounds, or allow vectors a larger error"),
            (self.view_distance > 0.0, "set view_distance above 0"),
            (
                self.budget.is_none_or(|budget| budget / self.tick_hz.max(1) >= 100),
                "raise budget to 100 bytes a tick or more",
            ),
            (self.max_rooms != Some(0), "set max_rooms above 0"),
            (self.max_players != Some(0), "set max_players above 0"),
            (self.actions_per_second > 0, "set actions_per_second above 0"),
            (
                self.mode == Mode::State || !has_secrets,
                "in action mode every client knows everything; use state mode, or drop HIDE and the server components",
            ),
        ];
        let broken = rules.into_iter().find(|&(holds, _)| !holds);
        broken.map_or(Ok(()), |(_, problem)| Err(SettingsError { game: G::NAME, problem }))
    }

    pub(super) fn step_seconds(&self) -> f64 {
        1.0 / f64::from(self.step_hz)
    }

    /// The whole steps in a time.
    pub(super) fn steps_in(&self, time: Duration) -> Step {
        (time.as_nanos() * u128::from(self.step_hz) / 1_000_000_000) as Step
    }

    pub(super) fn exact_steps_in(&self, time: Duration) -> f64 {
        (time.as_nanos() * u128::from(self.step_hz)) as f64 / 1e9
    }

    /// The most steps from one tick to the next.
    pub(super) fn steps_a_tick(&self) -> Step {
        self.step_hz.div_ceil(self.tick_hz).into()
    }

    pub(super) fn window_steps(&self) -> Step {
        self.steps_in(self.window)
    }

    pub(super) fn tick_period(&self) -> Duration {
        Duration::from_secs(1) / self.tick_hz
    }
}
