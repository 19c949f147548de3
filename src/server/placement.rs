//! How many shards run, and on which cores.

use std::time::Duration;

use super::{Cores, Error, Settings};
use crate::os::IS_LINUX;

/// What a thread with a core of its own needs to wake and do its step of a tick.
const HANDOVER: Duration = Duration::from_millis(1);

#[derive(Debug, PartialEq, Eq)]
pub struct Placement {
    /// For each shard, the core to pin it to.
    pub shards: Vec<Option<usize>>,
    /// How many cores' worth of time the shards have.
    pub usable_cores: usize,
}

impl Placement {
    pub fn on_this_host(settings: &Settings) -> Result<Self, Error> {
        Self::new(settings, &allowed_cores(), quota())
    }

    fn new(settings: &Settings, allowed: &[usize], quota: usize) -> Result<Self, Error> {
        let cores = match &settings.cores {
            Cores::All => allowed,
            Cores::Only(cores) if !cores.is_empty() && cores.iter().all(|core| allowed.contains(core)) => {
                cores
            }
            Cores::Only(_) => {
                let problem = format!("this process may use only some cores; try {}", list(allowed));
                return Err(Error::Setting { flag: "--cores", problem });
            }
            Cores::Unpinned => &[],
        };
        let usable_cores = if cores.is_empty() { quota } else { quota.min(cores.len()) };
        let most = if settings.is_portable() { 1 } else { *Settings::SHARDS.end() };
        let shards = settings.shards.unwrap_or(most.min(usable_cores as u32));
        let mut cores = cores.iter().copied().cycle();
        Ok(Self { shards: (0..shards).map(|_| cores.next()).collect(), usable_cores })
    }

    pub fn is_crowded(&self) -> bool {
        self.shards.len() > self.usable_cores
    }

    /// Shards that share a core take their steps one after another, and so need longer.
    pub fn handover(&self) -> Duration {
        HANDOVER * self.shards.len().div_ceil(self.usable_cores) as u32
    }
}

/// The cores that a thread can be pinned to. Off Linux there are none: a desktop has other work, and macOS only takes hints.
fn allowed_cores() -> Vec<usize> {
    core_affinity::get_core_ids().filter(|_| IS_LINUX).into_iter().flatten().map(|core| core.id).collect()
}

/// Unlike the affinity mask, this follows a cgroup's CPU quota.
fn quota() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The cores that a server takes by default.
pub fn usable_cores() -> Vec<usize> {
    allowed_cores().into_iter().take(quota()).collect()
}

/// Cores as `--cores` takes them, such as `0-3,6`.
pub fn list(cores: &[usize]) -> String {
    let runs = cores.chunk_by(|&core, &next| next == core + 1).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(shards: Option<u32>, cores: Cores, quota: usize) -> Result<Placement, Error> {
        Placement::new(&Settings { shards, cores, ..Settings::default() }, &[2, 3, 4, 7], quota)
    }

    #[test]
    fn portable_is_one_shard_and_is_unpinned_where_no_core_is_offered() {
        let settings = Settings { io: crate::server::Io::Portable, ..Settings::default() };
        assert_eq!(Placement::new(&settings, &[2, 3], 2).unwrap().shards, [Some(2)]);
        assert_eq!(Placement::new(&settings, &[], 8).unwrap().shards, [None]);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn the_default_is_a_shard_for_each_core_within_the_quota() {
        assert_eq!(place(None, Cores::All, 4).unwrap().shards, [2, 3, 4, 7].map(Some));
        assert_eq!(place(None, Cores::All, 2).unwrap().shards, [2, 3].map(Some));
        assert_eq!(place(None, Cores::Only(vec![7]), 4).unwrap().shards, [Some(7)]);
        assert_eq!(place(None, Cores::Unpinned, 3).unwrap().shards, [None; 3]);
    }

    #[test]
    fn more_shards_than_cores_share_them_in_turn() {
        let placement = place(Some(3), Cores::Only(vec![7, 2]), 4).unwrap();
        assert_eq!(placement.shards, [7, 2, 7].map(Some));
        assert!(placement.is_crowded());
        assert_eq!(placement.handover(), 2 * HANDOVER);
    }

    #[test]
    fn a_core_outside_the_affinity_mask_is_an_error_that_lists_the_good_ones() {
        let message = place(None, Cores::Only(vec![2, 5]), 4).unwrap_err().to_string();
        assert!(message.contains("--cores") && message.ends_with("try 2-4,7"), "{message}");
    }
}
