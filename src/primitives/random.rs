//! The random source that an end is handed, so that a simulation replays from its seed.

use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// Fit for keys when its seed is.
pub struct Random(ChaCha12Rng);

impl Random {
    /// Panics on a system that has no randomness, as `HashMap` does.
    pub fn from_system() -> Self {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).expect("the operating system gives no random numbers");
        Self(ChaCha12Rng::from_seed(seed))
    }

    pub fn seeded(seed: u64) -> Self {
        Self(ChaCha12Rng::seed_from_u64(seed))
    }

    /// A source of its own for another owner.
    pub fn fork(&mut self) -> Self {
        Self(ChaCha12Rng::from_seed(self.bytes()))
    }

    /// Another that is unrelated to this one, and takes nothing from it.
    pub fn sibling(&self) -> Self {
        let mut sibling = ChaCha12Rng::from_seed(self.0.get_seed());
        sibling.set_stream(self.0.get_stream() + 1);
        Self(sibling)
    }

    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.0.fill_bytes(&mut bytes);
        bytes
    }

    pub fn number(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// From 0 up to, but not including, 1.
    pub fn fraction(&mut self) -> f64 {
        (self.number() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.number() % bound as u64) as usize
    }
}
