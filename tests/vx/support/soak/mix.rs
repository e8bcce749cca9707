//! The kinds of task that a soak has.

use fastrand::Rng;
use strum::{Display, VariantArray};

/// What the settings call the other machine.
pub const MACHINE: &str = "far";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mix {
    /// It needs only git.
    Plain,
    /// With tasks of each [`Shape`] too. It needs bubblewrap, sshd and a network of its own.
    Mixed,
}

/// A task may have several. Its soldier notes those that it finds in its ledger, in these words.
#[derive(Clone, Copy, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Shape {
    Sandboxed,
    Stacked,
    Remote,
}

impl Mix {
    /// The flags of a dispatch that say where its soldier works.
    pub fn place(self, rng: &mut Rng) -> Vec<String> {
        let (sandboxed, remote) =
            ("--permissions=sandboxed".into(), format!("--machine={MACHINE}"));
        match (self, rng.u8(..12)) {
            (Self::Plain, _) | (_, 0..4) => vec![],
            (_, 4..7) => vec![sandboxed],
            (_, 7..11) => vec![remote],
            _ => vec![sandboxed, remote],
        }
    }

    /// Whether a dispatch builds on another task.
    pub fn stacks(self, rng: &mut Rng) -> bool {
        self == Self::Mixed && rng.u8(..5) < 2
    }
}
