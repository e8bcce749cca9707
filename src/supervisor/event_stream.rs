//! Cutting an agent's stdout into events, one JSON object a line, and telling noise from damage.

use std::mem;

use serde_json::Value;

use crate::excerpt::{self, Tail};
use crate::harness::parse_event;
use crate::store::input::Limit;

/// A banner or a plugin's `console.log` is harmless. This much with no event in between is not.
const MOST_NOISE: usize = 1 << 20;

#[derive(Default)]
pub struct EventStream {
    line: Vec<u8>,
    noise: Tail,
    noise_since_event: usize,
}

#[derive(Debug, PartialEq)]
pub enum Piece {
    Event(Value),
    Noise(Vec<u8>),
    /// Nothing more can be trusted. With what the agent did.
    Broken(String),
}

impl EventStream {
    pub fn read(&mut self, bytes: &[u8]) -> Vec<Piece> {
        let parts = bytes.split_inclusive(|&byte| byte == b'\n');
        parts.filter_map(|part| self.add(part)).collect()
    }

    fn add(&mut self, part: &[u8]) -> Option<Piece> {
        self.line.extend_from_slice(part);
        let is_message = self.is_mid_message();
        if let Err(error) = Limit::EVENT.check("it", self.line.len()) {
            self.line = Vec::new();
            return Some(Piece::Broken(format!("printed too long a message: {error}")));
        }
        if !part.ends_with(b"\n") && (is_message || self.line.len() <= MOST_NOISE) {
            return None;
        }
        let line = mem::take(&mut self.line);
        let start = || excerpt::start(&String::from_utf8_lossy(&line), 200);
        Some(match parse_event(&line) {
            Ok(event) if event.is_object() => {
                self.noise_since_event = 0;
                Piece::Event(event)
            }
            _ if is_message => Piece::Broken(format!("printed a broken message: {}", start())),
            _ if self.noise_since_event + line.len() > MOST_NOISE => {
                self.noise_since_event = 0;
                Piece::Broken(format!("prints only what is no message: {}", start()))
            }
            _ => {
                self.noise_since_event += line.len();
                self.noise.push(&line);
                Piece::Noise(line)
            }
        })
    }

    pub fn is_mid_message(&self) -> bool {
        self.line.starts_with(b"{\"")
    }

    /// The last line that was no event.
    pub fn last_noise(&mut self) -> Option<String> {
        self.noise.push(&mem::take(&mut self.line));
        self.noise.last_line()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_event_may_come_in_pieces_among_noise() {
        let mut stream = EventStream::default();
        assert_eq!(stream.read(b"{ a: 1 }\n{\"a\""), [Piece::Noise(b"{ a: 1 }\n".into())]);
        assert!(stream.is_mid_message());
        assert_eq!(
            stream.read(b": 1}\r\n7\n"),
            [Piece::Event(json!({ "a": 1 })), Piece::Noise(b"7\n".into())]
        );
    }

    #[test]
    fn a_broken_message_and_endless_noise_are_damage() {
        for damage in [b"{\"a\": }\n".to_vec(), b"noise\n".repeat(200_000), vec![0; 2 << 20]] {
            let pieces = EventStream::default().read(&damage);
            assert!(pieces.iter().any(|piece| matches!(piece, Piece::Broken(_))));
        }
    }
}
