//! What the property tests of the parsers share.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

/// The same few cases each time. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for more, or others.
pub fn config() -> Config {
    let asked = Config::default();
    let rng_seed =
        if asked.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { asked.rng_seed };
    Config { rng_seed, failure_persistence: None, ..asked }
}

pub fn one_of(words: &'static [&'static str]) -> impl Strategy<Value = &'static str> + Clone {
    select(words)
}

/// Text that is mostly made of `words`, with any character between them.
pub fn jumble(words: &'static [&'static str]) -> impl Strategy<Value = String> {
    let piece = prop_oneof![9 => one_of(words).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}
