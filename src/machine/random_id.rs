//! The id in a pod's name, and that by which a machine knows this home.

use std::str::FromStr;

use anyhow::{Error, Result, ensure};
use derive_more::Display;

/// 16 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[display("{}", hex::encode(_0))]
pub struct RandomId([u8; 8]);

impl RandomId {
    pub fn generate() -> Self {
        let (_, second_half) = uuid::Uuid::new_v4().as_u64_pair();
        Self(second_half.to_le_bytes())
    }
}

impl FromStr for RandomId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut bytes = [0; 8];
        ensure!(hex::decode_to_slice(text, &mut bytes).is_ok(), "{text:?} is not 16 hex digits");
        Ok(Self(bytes))
    }
}
