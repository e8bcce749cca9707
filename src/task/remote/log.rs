//! Copying the log of a turn on another machine into the task's own, each byte once.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::store::log::{Form, Position};
use crate::store::{Document, Log, TaskId};
use crate::task::{Records, TurnId};

pub struct LogCopy {
    log: Log,
    path: PathBuf,
    saved: Saved,
}

/// It is written before each piece. Whether that then got into the log, the log's own end tells.
#[derive(Serialize, Deserialize)]
struct Saved {
    turn: TurnId,
    whole: Piece,
    brief: Piece,
}

impl Document for Saved {}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Piece {
    /// Where it begins and ends over there.
    start: Position,
    end: Position,
    /// Where the log here ended before it.
    end_here: Option<Position>,
}

impl LogCopy {
    /// Finds out whether a kill has kept the last piece from the log. Call it before anything else is
    /// written there, which would look like that piece.
    pub fn recover(records: &Records, id: TaskId, turn: TurnId) {
        Self::open(records, id, turn);
    }

    /// Goes on where the last copy of this turn's log has stopped.
    pub fn open(records: &Records, id: TaskId, turn: TurnId) -> Self {
        let (log, path) = (records.log(id), records.store.run(id).remote_log_position());
        let saved = Saved::load(&path).ok().flatten().filter(|saved| saved.turn == turn);
        let mut saved =
            saved.unwrap_or(Saved { turn, whole: Piece::default(), brief: Piece::default() });
        for (form, piece) in [(Form::Whole, &mut saved.whole), (Form::Brief, &mut saved.brief)] {
            if piece.end_here.take() == Some(log.end(form)) {
                piece.end = piece.start;
            }
        }
        let _ = saved.save(&path);
        Self { log, path, saved }
    }

    pub fn positions(&self) -> [(Form, Position); 2] {
        [(Form::Whole, self.saved.whole.end), (Form::Brief, self.saved.brief.end)]
    }

    /// A log that cannot be written must not stop the work that it tells of.
    pub fn add(&mut self, form: Form, end: Position, bytes: &[u8]) {
        let _ = self.try_add(form, end, bytes);
    }

    fn try_add(&mut self, form: Form, end: Position, bytes: &[u8]) -> Result<()> {
        let piece = match form {
            Form::Whole => &mut self.saved.whole,
            Form::Brief => &mut self.saved.brief,
        };
        *piece = Piece { start: piece.end, end, end_here: Some(self.log.end(form)) };
        self.saved.save(&self.path)?;
        self.log.add_copy(form, bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::store::Home;
    use crate::task::RemoteTurn;

    #[test]
    fn a_piece_that_a_kill_kept_from_the_log_is_asked_for_again_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let records = Records::new(&Home::at(folder.path()), &"app-0123abcd".parse().unwrap());
        let (id, far, turn) =
            (TaskId::random(), records.log(TaskId::random()), RemoteTurn::new().id);
        let copy_rest = || {
            let mut copy = LogCopy::open(&records, id, turn);
            let [(_, mut position), _] = copy.positions();
            let bytes = far.read_on(Form::Whole, &mut position, 100).unwrap();
            copy.add(Form::Whole, position, &bytes);
        };
        let path = records.store.run(id).log();
        far.append(b"one ");
        copy_rest();
        far.append(b"two ");
        copy_rest();
        fs::File::options().write(true).open(&path).unwrap().set_len(4).unwrap();

        far.append(b"three");
        copy_rest();

        assert_eq!(fs::read_to_string(path).unwrap(), "one two three");
    }
}
