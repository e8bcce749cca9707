//! Where agents differ, in what the protocol leaves open.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Standard,
    Gemini,
    Copilot,
    Qwen,
    Opencode,
}

/// How a message gets into a turn that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steering {
    /// It does not: a second prompt would cancel the first.
    None,
    /// The agent asks for messages after each tool.
    WhenAsked,
    SecondPrompt,
}

impl Dialect {
    pub(super) fn steering(self) -> Steering {
        match self {
            Self::Qwen => Steering::WhenAsked,
            Self::Opencode => Steering::SecondPrompt,
            Self::Standard | Self::Gemini | Self::Copilot => Steering::None,
        }
    }

    /// Whether the model is chosen through the protocol, since its command line has not.
    pub(super) fn needs_model(self) -> bool {
        self == Self::Standard
    }

    pub(super) fn needs_effort(self) -> bool {
        !matches!(self, Self::Copilot | Self::Opencode)
    }

    /// Copilot reports a failed request as a last piece of its reply, and ends the turn as usual.
    pub(super) fn error_in(self, piece: &str) -> Option<&str> {
        piece.strip_prefix("Error: ").filter(|_| self == Self::Copilot)
    }
}
