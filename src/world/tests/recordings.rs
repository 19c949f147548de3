//! Matches that are recorded, and played again.

use std::path::{Path, PathBuf};

use super::range::{Range, range};
use super::*;
use crate::games::nodes::Nodes;
use crate::games::ships::{Control, Ships, flight};
use crate::link::Reason;
use crate::world::recording::format;

fn only_file(folder: &Path) -> PathBuf {
    let files = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    assert_eq!(files.len(), 1);
    files[0].clone()
}

fn checksums<G: Game>(playback: &mut Playback<G>) -> Vec<u64> {
    std::iter::from_fn(|| playback.step().unwrap().map(|_| playback.world().checksum())).collect()
}

/// Two seconds of a drifting object, with a level, recorded by a simulation.
fn short_recording() -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let level = Some(Level::new(&7u8).unwrap());
    let settings = Settings { record_to: Some(folder.path().into()), level, ..Settings::default() };
    let mut simulation = Simulation::new(Probe::<false>(settings, History::default()), 5).unwrap();
    simulation.command((0, Some(1.0)));
    for step in 0..100 {
        let mut actions = Actions::default();
        actions.set(Key::Push, f64::from(step) / 100.0).unwrap();
        simulation.act(ADA, actions);
        simulation.step().unwrap();
    }
    simulation.close(&Reason::RoomClosed).unwrap();
    std::fs::read(simulation.recording().unwrap()).unwrap()
}

#[test]
fn a_match_on_a_bad_line_plays_back_bit_for_bit_with_its_view_lag_even_after_a_crash() {
    for (mode, crashes) in [(Mode::State, false), (Mode::Actions, true)] {
        let folder = tempfile::tempdir().unwrap();
        let change =
            |it: &mut Settings| (it.lag_compensation, it.record_to) = (true, Some(folder.path().into()));
        let mut table = range(1, settings(mode, change), Conditions::round_trip(150 * MS).loss(0.1));
        let [_, hits, _] = table.shoot(350);
        assert!(hits > 40 && table.count(|it| &it.rewinds) > 0);
        if crashes {
            table.sim.crash_server()
        } else {
            table.sim.restart_server()
        }

        let history = table.history.lock().unwrap();
        let finals = history.iter().map(|(_, world)| world).filter(|it| it.step_number() > 0);
        let live = Vec::from_iter(finals.map(World::checksum));
        let mut playback = Playback::<Range>::open(only_file(folder.path())).unwrap();
        let played = checksums(&mut playback);
        assert_eq!(playback.is_complete(), !crashes);
        assert_eq!(played.len(), if crashes { live.len() / 50 * 50 } else { history.len() });
        assert!(played.iter().zip(&live).all(|(played, live)| played == live));

        playback.seek(Duration::ZERO).unwrap();
        assert_eq!(playback.seek(playback.duration()).unwrap().len(), hits);
    }
}

#[test]
fn a_playback_is_sampled_between_steps_forwards_and_backwards() {
    let mut playback = Playback::<Probe>::from_bytes(short_recording()).unwrap();
    assert_eq!((playback.duration(), playback.seed()), (2000 * MS, 5));
    assert_eq!(playback.world().level(), Some(&7u8));
    for (millis, y) in [(1013, 1.013), (1017, 1.017), (505, 0.505), (9000, 2.0)] {
        playback.seek(millis * MS).unwrap();
        assert!((playback.sample()[0].position().unwrap().y - y).abs() < 1e-9, "{millis}");
    }
}

#[test]
fn a_file_that_is_cut_or_damaged_anywhere_plays_its_whole_seconds_or_says_why_not() {
    let whole = short_recording();
    let truth = checksums(&mut Playback::<Probe>::from_bytes(whole.clone()).unwrap());
    let mut lengths = std::collections::BTreeSet::new();
    for place in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[place] ^= 0x10;
        for bytes in [whole[..place].to_vec(), damaged] {
            match Playback::<Probe>::from_bytes(bytes) {
                Ok(mut playback) => {
                    let played = checksums(&mut playback);
                    assert!(!playback.is_complete() && truth.starts_with(&played));
                    lengths.insert(played.len());
                }
                Err(PlaybackError::NotARecording) => assert!(place < 8),
                Err(PlaybackError::OtherFormat(_)) => assert_eq!(place, 8),
                Err(error) => assert!(matches!(error, PlaybackError::Empty), "{place}: {error}"),
            }
        }
    }
    assert_eq!(Vec::from_iter(lengths), [0, 50, 100]);
}

/// `probe` with other rules, which has a new version only if it is `HONEST`.
struct Changed<const HONEST: bool>;

impl<const HONEST: bool> Game for Changed<HONEST> {
    type Components = Parts;
    type Action = Key;
    type Event = (ObjectId, usize);
    type Message = ();
    type Command = (u32, Option<f64>);

    const NAME: &str = "probe";
    const VERSION: &str = if HONEST { "2" } else { "1" };

    fn step(_: &mut World<Self>) {}
}

#[test]
fn another_game_or_version_is_refused_by_name_and_other_rules_are_found_out() {
    let refusal = Playback::<Changed<true>>::from_bytes(short_recording()).unwrap_err().to_string();
    assert!(refusal.contains(r#"of "probe" version "1", and this is "probe" version "2""#), "{refusal}");
    let refusal = Playback::<Nodes>::from_bytes(short_recording()).unwrap_err().to_string();
    assert!(refusal.contains(r#"this is "nodes""#), "{refusal}");

    let mut playback = Playback::<Changed<false>>::from_bytes(short_recording()).unwrap();
    assert!(matches!(playback.seek(2000 * MS), Err(PlaybackError::Diverged { step: 50 })));
    assert!(playback.step().is_err());
}

/// A third of a second in which ships join, fire and leave.
fn ships_recording() -> Vec<u8> {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Random::new(1));
    let mut simulation = Simulation::new(Ships::new(Mode::State).with_recordings(folder.path()), 1).unwrap();
    for player in (1..=16).map(MemberId) {
        simulation.join(player, &[]).unwrap();
        let mut controls = flight::random_controls(&mut random);
        controls.set(Control::Fire, true).unwrap();
        simulation.act(ObjectId::of(player), controls);
        if player.0 % 4 == 0 {
            simulation.leave(MemberId(player.0 - 2), &Reason::TimedOut);
        }
        simulation.step().unwrap();
    }
    simulation.close(&Reason::RoomClosed).unwrap();
    std::fs::read(simulation.recording().unwrap()).unwrap()
}

/// Changes a few bytes or whole blocks, and gives each block a true prefix again.
fn forge(file: &[u8], random: &mut Random) -> Vec<u8> {
    let (start, mut rest) = file.split_at(format::MAGIC.len() + 1);
    let mut blocks = Vec::from_iter(std::iter::from_fn(|| format::take_block(&mut rest).map(Vec::from)));
    for _ in 0..=random.below(3) {
        let [one, other] = [(); 2].map(|()| random.below(blocks.len() as u64) as usize);
        let (copy, block) = (blocks[other].clone(), &mut blocks[one]);
        let at = random.below(block.len() as u64) as usize;
        let few = at..block.len().min(at + 1 + random.below(10) as usize);
        match random.below(12) {
            0 => *block = copy,
            1 => block.truncate(at),
            2 => _ = block.drain(few),
            3 => block.insert(at, random.bits() as u8),
            // These make the largest numbers, and NaN.
            4 | 5 => block[few].fill(0xff),
            6 => block[few].fill(0),
            _ => block[few].iter_mut().take(1).for_each(|byte| *byte = random.bits() as u8),
        }
    }
    let blocks = blocks.into_iter().flat_map(|block| [format::prefix(&block), block].concat());
    start.iter().copied().chain(blocks).collect()
}

/// Set `SEEDS` for more.
#[test]
fn nonsense_in_blocks_that_pass_their_check_is_an_error_and_never_a_panic() {
    fn play<G: Game>(file: Vec<u8>) -> Result<(), PlaybackError> {
        let mut playback = Playback::<G>::from_bytes(file)?;
        for time in [playback.duration() / 3, MS, Duration::MAX] {
            playback.seek(time)?;
            assert!(playback.sample().is_sorted_by(|a, b| a.id() < b.id()));
        }
        Ok(())
    }

    let (short, ships) = (short_recording(), ships_recording());
    for seed in super::proof::seeds(1) {
        let mut random = Random::new(seed);
        let mut outcomes =
            Vec::from_iter((0..1000).map(|_| play::<Changed<false>>(forge(&short, &mut random))));
        outcomes.extend((0..200).map(|_| play::<Ships>(forge(&ships, &mut random))));
        let undecodable = outcomes.iter().filter(|it| matches!(it, Err(PlaybackError::Undecodable))).count();
        let diverged = outcomes.iter().filter(|it| matches!(it, Err(PlaybackError::Diverged { .. }))).count();
        assert!(undecodable > 100 && diverged > 100, "{undecodable} {diverged}");
    }
}

/// The header holds the settings, so a new one that is not skipped would break every stored file.
#[test]
fn a_file_that_was_recorded_in_format_1_still_plays() {
    let mut playback = Playback::<Probe>::from_bytes(include_bytes!("format-1.replay").into()).unwrap();
    assert_eq!((checksums(&mut playback).len(), playback.is_complete()), (100, true));
    assert_eq!(playback.world().level(), Some(&7u8));
}

/// It is written as it is, and read back as 0.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(from = "u8")]
struct Lossy(u8);

impl From<u8> for Lossy {
    fn from(_: u8) -> Self {
        Self(0)
    }
}

components! {
    struct LossyParts {
        shared { lossy: Lossy }
    }
}

/// It starts with one object, and with events that take no bytes.
struct Starter {
    folder: PathBuf,
    value: u8,
    events: usize,
}

impl Game for Starter {
    type Components = LossyParts;
    type Action = Key;
    type Event = ();
    type Message = ();
    type Command = ();

    const NAME: &str = "starter";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        settings(Mode::State, |it| it.record_to = Some(self.folder.clone()))
    }

    fn start(&mut self, world: &mut World<Self>) {
        world.spawn(ObjectId::numbered(0), None, LossyParts { lossy: Some(Lossy(self.value)) });
        (0..self.events).for_each(|_| world.emit(()));
    }

    fn step(_: &mut World<Self>) {}
}

#[test]
fn a_first_world_that_would_not_read_back_is_counted_at_once_and_the_match_goes_on() {
    for (value, events, failures) in [(0, 1, 0), (1, 1, 1), (0, 1000, 1)] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().to_owned();
        let mut table = Table::new(1, move |_| Starter { folder: path.clone(), value, events });
        table.join(Conditions::default());
        table.run(500);
        assert_eq!((table.count(|it| &it.recordings_failed), table.view(0).objects().len()), (failures, 1));
        assert_eq!(Playback::<Starter>::open(only_file(folder.path())).is_ok(), failures == 0);
    }
}

#[test]
fn a_match_that_ended_in_a_fault_plays_up_to_that_fault() {
    let folder = tempfile::tempdir().unwrap();
    let change = |it: &mut Settings| (it.bounds, it.record_to) = (1.5, Some(folder.path().into()));
    let mut table = probe::<false>(settings(Mode::State, change), 1);
    table.say((0, Some(1.0)));
    table.run(3000);
    let mut playback = Playback::<Probe>::open(only_file(folder.path())).unwrap();
    assert!(matches!(playback.seek(Duration::MAX), Err(PlaybackError::Fault(Fault::OutOfBounds { .. }))));
}

#[test]
fn a_rooms_name_cannot_lead_out_of_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let ships = Ships::new(Mode::State).with_recordings(folder.path());
    let mut simulation = Simulation::open(ships, 1, &Opening::new("../a/b")).unwrap();
    simulation.step().unwrap();
    assert_eq!(only_file(folder.path()), simulation.recording().unwrap());
}

#[test]
fn a_folder_that_cannot_be_written_is_counted_and_the_match_goes_on() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut table = probe::<false>(settings(Mode::State, |it| it.record_to = Some(file.path().into())), 1);
    table.tap(0, Key::Tap);
    table.run(2000);
    assert_eq!((table.count(|it| &it.recordings_failed), taps(&table.truth(), ADA).len()), (1, 1));
}

/// Each block stands alone, so the size grows evenly. Set `MATCH_SECONDS=600` to play it all.
#[test]
fn sixteen_ships_whose_sticks_move_in_every_step_take_under_2_mb_in_ten_minutes() {
    let seconds =
        std::env::var("MATCH_SECONDS").map_or(15, |it| it.parse().expect("MATCH_SECONDS is a number"));
    let folder = tempfile::tempdir().unwrap();
    let mut simulation = Simulation::new(Ships::new(Mode::State).with_recordings(folder.path()), 1).unwrap();
    let (mut random, mut hands) = (Random::new(1), [Actions::<Control>::default(); 16]);
    (1..=16).for_each(|player| simulation.join(MemberId(player), &[]).unwrap());
    simulation.step().unwrap();
    let size = |simulation: &Simulation<Ships>| simulation.recording().unwrap().metadata().unwrap().len();
    let start = size(&simulation);
    for _ in 0..seconds * 50 {
        for (player, hand) in (1..).zip(&mut hands) {
            // Keys change five times a second, and each of three axes by up to a twentieth of its reach in a step.
            if random.below(10) == 0 {
                hand.held = flight::random_controls(&mut random).held;
                hand.set(Control::Fire, random.below(4) == 0).unwrap();
            }
            for &axis in Control::ANALOG {
                hand.set(axis, (hand.value(axis) + random.between(-0.05, 0.05)).clamp(-1.0, 1.0)).unwrap();
            }
            simulation.act(ObjectId::of(MemberId(player)), *hand);
        }
        simulation.step().unwrap();
    }
    simulation.close(&Reason::RoomClosed).unwrap();
    let in_ten_minutes = start + (size(&simulation) - start) * 600 / seconds;
    println!("{in_ten_minutes} bytes in ten minutes");
    assert!(in_ten_minutes < 2_000_000, "{in_ten_minutes}");

    let mut playback = Playback::<Ships>::open(simulation.recording().unwrap()).unwrap();
    playback.seek(playback.duration()).unwrap();
    assert_eq!(playback.world().checksum(), simulation.world().checksum());
}
