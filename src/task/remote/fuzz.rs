//! What another machine says, with parts of the wrong type or size.

use std::io::{self, Cursor};

use proptest::prelude::*;
use serde::Deserialize;
use serde_json::json;

use super::protocol::{Reply, Request, StoredTask};
use crate::fuzz::{config, damage, damaged};
use crate::harness::UsageTotals;
use crate::machine::Channel;
use crate::progress::Unheard;
use crate::store::Document;
use crate::task::record::json::RecordJson;
use crate::task::test_project::remote_task;
use crate::task::{
    Amendment, AmendmentSource, Decision, DecisionKind, Outcome, SoldiersPart, Status, Task,
    Transition,
};

/// A running task, and the news that its soldier asks for a permission.
fn task_and_news() -> (Task, SoldiersPart) {
    let mut task = remote_task();
    task.amend(Amendment::new("more".into(), AmendmentSource::Prompt));
    let mut there = task.as_guest();
    there.amend(Amendment::new("fix it".into(), AmendmentSource::Verify));
    there.recount_usage(
        UsageTotals::default(),
        UsageTotals { input: 1, cost_usd: Some(0.5), ..UsageTotals::default() },
    );
    there
        .apply(Transition::Ask(Decision::new(DecisionKind::Permission, "make".into(), Vec::new())))
        .unwrap();
    (task, SoldiersPart::of(&there))
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_record_that_has_taken_broken_news_can_be_shown_and_read_again(damage in damage(), is_recalled: bool) {
        let (mut task, news) = task_and_news();
        let Ok(part) = SoldiersPart::deserialize(damaged(json!(news), &damage)) else { return Ok(()) };
        if is_recalled {
            task.mirror_recalled(&part);
        } else if part.is_behind(&task) || task.mirror(&part, |_| Outcome::Done { summary: String::new() }).is_err() {
            return Ok(());
        }

        prop_assert!(!matches!(task.status(), Status::Pending | Status::Landed | Status::Shipped | Status::Struck));
        prop_assert_eq!(&json!(RecordJson(&task))["amendments"][0]["text"], "more");
        let stored = StoredTask::from(task.clone()).to_bytes().unwrap();
        prop_assert_eq!(Task::from(StoredTask::parse("it", &stored).unwrap()).status(), task.status());
    }

    #[test]
    fn any_stream_comes_to_an_end(bytes in prop::collection::vec(prop_oneof![Just(0), Just(6), any::<u8>()], 0..64)) {
        let done = [&6_u32.to_be_bytes()[..], &[0; 8], br#""Done""#].concat();
        let mut channel = Channel::<Reply, Request>::over(Cursor::new([done, bytes].concat()), io::sink());
        prop_assert!(matches!(channel.receive(&Unheard), Ok((Reply::Done, _))));
        prop_assert!(channel.receive(&Unheard).is_err());
    }
}
