//! Finds a load that overloads the server, on a machine whose speed wanders.
//!
//! A capacity that is found too high cannot be taken back, and would fail a sound server. One that is found too low
//! only takes more time. So the search believes a capacity only after several good seconds, and then adds clients
//! until the overload is plain.

use anyhow::{Result, ensure};

use crate::lab::Period;

/// A second is served if the clients get this share of their updates.
const SERVED: f64 = 0.99;

const FIRST_OFFER: u32 = 256;

/// An overload is plain when the clients get less than this share of their updates.
const PLAIN_OVERLOAD: f64 = 0.65;

/// Enough to reach over twenty times the capacity that was found.
const MOST_OVERLOADS: u32 = 12;

/// Clients who play on the server.
pub trait Load {
    fn clients(&self) -> u32;

    /// Adds clients until there are at least so many.
    fn grow_to(&mut self, total: u32) -> Result<()>;

    fn next_second(&mut self) -> Result<Period>;
}

/// The most clients that are served in three seconds of six. The load is left a little above that.
pub fn find_capacity(load: &mut impl Load) -> Result<u32> {
    let mut capacity = 0;
    load.grow_to(FIRST_OFFER)?;
    while is_served_in(3, 6, || load.next_second())? {
        capacity = load.clients();
        grow_by_a_quarter(load)?;
    }
    ensure!(
        capacity > 0,
        "it cannot serve even {FIRST_OFFER} clients; use a release build, and a quiet machine"
    );
    Ok(capacity)
}

/// Offers twice the capacity, and then more until the overload is plain. It never offers less.
///
/// `watch` is called for each load, and gives the share of their updates that the clients got.
pub fn overload<L: Load>(
    load: &mut L,
    capacity: u32,
    mut watch: impl FnMut(&mut L) -> Result<f64>,
) -> Result<()> {
    load.grow_to(2 * capacity)?;
    let mut tries = 1;
    while watch(load)? >= PLAIN_OVERLOAD && tries < MOST_OVERLOADS {
        grow_by_a_quarter(load)?;
        tries += 1;
    }
    Ok(())
}

fn grow_by_a_quarter(load: &mut impl Load) -> Result<()> {
    load.grow_to(load.clients() + load.clients() / 4)
}

/// Whether `needed` of the next `seconds` are served. A bad one may be the newcomers' doing, or the machine's.
pub fn is_served_in(
    needed: u32,
    seconds: u32,
    mut next_second: impl FnMut() -> Result<Period>,
) -> Result<bool> {
    let mut served = 0;
    for _ in 0..seconds {
        served += u32::from(is_served(&next_second()?));
        if served == needed {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn is_served(period: &Period) -> bool {
    period.total().delivered() >= SERVED
}

#[cfg(test)]
mod tests {
    use nodestrike::load::Sample;

    use super::*;
    use crate::lab::Game;
    use crate::overload::{LEAST_DELIVERED, MOST_DELIVERED, OVERLOAD_SECONDS};

    /// A server that delivers a share of the updates, given the second and the number of clients.
    struct Fake<F> {
        delivers: F,
        second: u32,
        clients: u32,
    }

    impl<F: FnMut(u32, f64) -> f64> Load for Fake<F> {
        fn clients(&self) -> u32 {
            self.clients
        }

        fn grow_to(&mut self, total: u32) -> Result<()> {
            self.clients = self.clients.max(total.next_multiple_of(128));
            Ok(())
        }

        fn next_second(&mut self) -> Result<Period> {
            let share = (self.delivers)(self.second, self.clients.into()).min(1.0);
            self.second += 1;
            let mut sample = Sample::default();
            sample.seconds = 1.0;
            sample.ticks_due = 1000.0;
            sample.ticks = (1000.0 * share) as u64;
            Ok(Period(vec![(Game::Classic, sample)]))
        }
    }

    #[derive(Debug)]
    struct Found {
        capacity: u32,
        offered: u32,
        delivered: f64,
    }

    fn search(delivers: impl FnMut(u32, f64) -> f64) -> Result<Found> {
        let mut fake = Fake { delivers, second: 0, clients: 0 };
        let capacity = find_capacity(&mut fake)?;
        let mut delivered = f64::NAN;
        overload(&mut fake, capacity, |fake| {
            let mut period = Period::default();
            for _ in 0..OVERLOAD_SECONDS {
                period.append(&fake.next_second()?);
            }
            delivered = period.total().delivered();
            Ok(delivered)
        })?;
        Ok(Found { capacity, offered: fake.clients, delivered })
    }

    #[test]
    fn a_steady_server_is_offered_twice_its_capacity() {
        let found = search(|_, clients| 2200.0 / clients).unwrap();
        assert_eq!((found.capacity, found.offered), (1920, 3840));
    }

    #[test]
    fn a_slow_spell_that_ends_the_search_early_is_made_up_for() {
        // Each load that is served takes three seconds.
        for start in (3..24).step_by(3) {
            let capacity = |second| if (start..start + 6).contains(&second) { 200.0 } else { 2200.0 };
            let found = search(|second, clients| capacity(second) / clients).unwrap();
            assert!((0.4..PLAIN_OVERLOAD).contains(&found.delivered), "slow from {start} s: {found:?}");
        }
    }

    #[test]
    fn lucky_seconds_do_not_raise_the_capacity() {
        let found = search(|second, clients| if second % 3 == 0 { 1.0 } else { 2200.0 / clients }).unwrap();
        assert_eq!(found.capacity, 1920);
    }

    #[test]
    fn a_sound_server_passes_on_a_machine_whose_speed_wanders() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut speed = 1.0;
            let found = search(|_, clients| {
                if random.u32(..10) == 0 {
                    speed = 1.0 + 0.7 * random.f64();
                }
                let has_stalled = clients > FIRST_OFFER.into() && random.u32(..4) == 0;
                (1500.0 * speed / clients).min(1.0) * if has_stalled { 0.9 } else { 1.0 }
            });
            let found = found.unwrap();
            assert!(found.offered >= 2 * found.capacity, "seed {seed}: {found:?}");
            assert!((LEAST_DELIVERED..MOST_DELIVERED).contains(&found.delivered), "seed {seed}: {found:?}");
        }
    }

    #[test]
    fn a_server_that_collapses_is_not_offered_less() {
        let found = search(|_, clients| if clients < 2200.0 { 1.0 } else { 0.1 }).unwrap();
        assert_eq!((found.offered, found.delivered), (3840, 0.1));
    }

    #[test]
    fn the_search_ends_if_the_server_is_never_served_or_never_overloaded() {
        assert!(search(|_, _| 0.9).unwrap_err().to_string().starts_with("it cannot serve even 256"));
        let found = search(|_, clients| if clients < 300.0 { 1.0 } else { 0.9 }).unwrap();
        assert_eq!(found.delivered, 0.9);
    }
}
