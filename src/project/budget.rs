//! How much may be spent, in money, tokens and time.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::words;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "an object with `usd`, `tokens` or `time`")]
pub struct Budget {
    pub usd: Option<Dollars>,
    pub tokens: Option<NonZeroU64>,
    pub time: Option<WorkingTime>,
}

/// That of all tasks together, for one day.
#[derive(Clone, Copy, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "an object with `usd` or `tokens`")]
pub(super) struct DailyBudget {
    usd: Option<Dollars>,
    tokens: Option<NonZeroU64>,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
#[serde(try_from = "f64")]
pub struct Dollars(f64);

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, SerializeDisplay, DeserializeFromStr)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub struct WorkingTime(Duration);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub usd: f64,
    pub tokens: u64,
    pub time: Duration,
}

impl Budget {
    pub fn is_unlimited(&self) -> bool {
        *self == Self::default()
    }

    /// Its own limits, and for the rest those of `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            usd: self.usd.or(other.usd),
            tokens: self.tokens.or(other.tokens),
            time: self.time.or(other.time),
        }
    }

    pub(super) fn lower(self, other: Self) -> Self {
        fn lower<T: PartialOrd>(one: Option<T>, other: Option<T>) -> Option<T> {
            one.into_iter().chain(other).reduce(|one, other| if other < one { other } else { one })
        }
        Self {
            usd: lower(self.usd, other.usd),
            tokens: lower(self.tokens, other.tokens),
            time: lower(self.time, other.time),
        }
    }

    /// The limit that is reached, in words.
    pub fn reached_by(&self, spent: Spent) -> Option<String> {
        let usd = self.usd.filter(|usd| spent.usd >= usd.0).map(|usd| words::dollars(usd.0));
        let tokens = self.tokens.filter(|tokens| spent.tokens >= tokens.get());
        let time = self.time.filter(|time| spent.time >= time.0);
        usd.or(tokens.map(|tokens| format!("{tokens} tokens")))
            .or(time.map(|time| time.to_string()))
    }
}

impl Spent {
    pub fn since(self, earlier: Self) -> Self {
        Self {
            usd: self.usd - earlier.usd,
            tokens: self.tokens.saturating_sub(earlier.tokens),
            time: self.time.saturating_sub(earlier.time),
        }
    }
}

impl From<DailyBudget> for Budget {
    fn from(DailyBudget { usd, tokens }: DailyBudget) -> Self {
        Self { usd, tokens, time: None }
    }
}

/// `usd=5,time=1h`.
impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut budget = Self::default();
        for limit in text.split(',') {
            let is_repeated =
                match limit.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
                    Some(("usd", usd)) => {
                        budget.usd.replace(usd.parse().unwrap_or(f64::NAN).try_into()?).is_some()
                    }
                    Some(("tokens", tokens)) => {
                        let tokens = tokens.parse().map_err(
                            |_| "expected a whole number of tokens above 0, such as 2000000",
                        )?;
                        budget.tokens.replace(tokens).is_some()
                    }
                    Some(("time", time)) => budget.time.replace(time.parse()?).is_some(),
                    _ => return Err("expected limits such as usd=5,tokens=2000000,time=1h"),
                };
            if is_repeated {
                return Err("a limit is given twice");
            }
        }
        Ok(budget)
    }
}

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(usd: f64) -> Result<Self, Self::Error> {
        (usd.is_finite() && usd > 0.0)
            .then_some(Self(usd))
            .ok_or("expected a number of dollars above 0, such as 2.5")
    }
}

impl FromStr for WorkingTime {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = words::parse_duration(text)?;
        if time.is_zero() { Err("expected a time above 0") } else { Ok(Self(time)) }
    }
}

impl fmt::Display for WorkingTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&words::duration(self.0))
    }
}
