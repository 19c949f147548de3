use super::*;

struct Harness {
    bot: Bot,
    now: Instant,
    sample: Sample,
    server_behaviour: ServerBehaviour,
}

impl Harness {
    fn new() -> Self {
        let now = Instant::now();
        Self {
            bot: Bot::new(now, Walker::new(1, 0)),
            now,
            sample: Sample::default(),
            server_behaviour: ServerBehaviour::default(),
        }
    }

    fn seated() -> Self {
        let mut harness = Self::new();
        assert_eq!(harness.turn_after(0), Some(Upstream::Join));
        harness.receive_after(1, &[1, 7]);
        harness
    }

    fn turn_after(&mut self, ms: u64) -> Option<Upstream> {
        self.now += Duration::from_millis(ms);
        self.bot.turn(self.now)
    }

    fn state_after(&mut self, ms: u64) -> Player {
        let Some(Upstream::State { player, .. }) = self.turn_after(ms) else { panic!("expected a STATE") };
        player
    }

    fn ping(&mut self) -> Option<Upstream> {
        self.bot.ping(self.now, &self.server_behaviour)
    }

    fn receive_after(&mut self, ms: u64, message: &[u8]) {
        self.now += Duration::from_millis(ms);
        self.bot.handle(self.now, message, &mut self.sample, &self.server_behaviour);
    }
}

fn tick(players: &[Player]) -> Vec<u8> {
    [2, players.len() as u8].into_iter().chain(players.iter().flat_map(|player| player.encode())).collect()
}

#[test]
fn join_is_retried_until_it_is_answered() {
    let mut harness = Harness::new();
    let sent = [0, 50, 199, 1].map(|ms| harness.turn_after(ms).is_some());
    assert_eq!(sent, [true, false, false, true]);
}

#[test]
fn state_age_runs_to_the_first_tick_that_shows_the_state() {
    let mut harness = Harness::seated();
    let first = harness.state_after(0);
    let second = harness.state_after(1);
    harness.receive_after(1, &tick(&[second]));
    harness.receive_after(50, &tick(&[second]));
    harness.receive_after(50, &tick(&[first]));
    assert_eq!((harness.sample.ticks, harness.sample.invalid, harness.sample.state_age.count()), (3, 0, 1));
    assert_eq!(harness.sample.state_age.percentiles().unwrap().p50, 1.0);
}

#[test]
fn a_tick_that_is_malformed_or_misreports_the_bot_is_invalid() {
    let mut harness = Harness::seated();
    let first = harness.state_after(0);
    let second = harness.state_after(50);
    let other = Player { id: PlayerId(8), ..first };
    let never_sent = Player { position: Point { x: 99, y: 99 }, ..second };
    let cut_short = tick(&[first])[..10].to_vec();
    for message in [tick(&[other]), tick(&[first, other, other]), tick(&[never_sent]), cut_short, vec![9]] {
        harness.receive_after(1, &message);
    }
    assert_eq!((harness.sample.ticks, harness.sample.invalid), (0, 5));
}

#[test]
fn zeros_are_valid_only_until_a_state_has_been_shown() {
    let mut harness = Harness::seated();
    let state = harness.state_after(0);
    let zeros = Player { id: PlayerId(7), ..Player::default() };
    for player in [zeros, state, zeros] {
        harness.receive_after(1, &tick(&[player]));
    }
    assert_eq!((harness.sample.ticks, harness.sample.invalid), (2, 1));
}

#[test]
fn a_repeated_join_times_the_round_trip() {
    let mut harness = Harness::seated();
    assert_eq!((harness.ping(), harness.ping()), (Some(Upstream::Join), None));
    harness.receive_after(2, &[1, 7]);
    assert_eq!(harness.sample.round_trip.percentiles().unwrap().p50, 2.0);
}

#[test]
fn the_ack_of_a_retried_join_is_not_taken_for_a_pings() {
    let mut harness = Harness::new();
    assert_eq!([harness.turn_after(0), harness.turn_after(250)], [Some(Upstream::Join); 2]);
    harness.receive_after(50, &[1, 7]);
    assert_eq!(harness.ping(), None);
    harness.receive_after(250, &[1, 7]);
    assert_eq!((harness.sample.round_trip.count(), harness.ping()), (0, Some(Upstream::Join)));
    harness.receive_after(300, &[1, 7]);
    assert_eq!(harness.sample.round_trip.percentiles().unwrap().p50.round(), 300.0);
}

#[test]
fn an_entry_that_ignores_every_remembered_state_is_invalid() {
    let mut harness = Harness::seated();
    for _ in 0..REMEMBERED_STATES + 1 {
        harness.state_after(50);
        harness.receive_after(0, &tick(&[Player { id: PlayerId(7), ..Player::default() }]));
    }
    assert_eq!((harness.sample.ticks, harness.sample.invalid), (REMEMBERED_STATES as u64 - 1, 2));
}

#[test]
fn pings_stop_when_the_server_hands_out_a_new_id() {
    let mut harness = Harness::seated();
    harness.ping();
    harness.receive_after(2, &[1, 8]);
    assert_eq!((harness.ping(), harness.sample.round_trip.count()), (None, 0));
    assert_eq!(harness.state_after(50).id, PlayerId(8));
}

#[test]
fn an_evicted_bot_joins_again() {
    let mut harness = Harness::seated();
    harness.receive_after(1, &[5, 6]);
    harness.state_after(50);
    harness.receive_after(1, &[5, 7]);
    assert_eq!(harness.turn_after(50), Some(Upstream::Join));
    harness.receive_after(1, &[1, 9]);
    assert_eq!((harness.sample.evictions, harness.bot.has_joined()), (1, true));
    assert_eq!(harness.bot.leave(), Some(Upstream::Disconnect(PlayerId(9))));
}
