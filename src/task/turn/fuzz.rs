//! Questions and pauses, as models write them and as nobody would.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use proptest::collection::vec;
use proptest::prelude::*;

use super::pause::Pause;
use super::question::Question;
use crate::fuzz::{config, jumble, one_of};

const PIECES: &[&str] = &[
    "needs-decision",
    "paused",
    "until",
    ":",
    ": ",
    "*",
    "**",
    "_",
    "`",
    "#",
    " ",
    "\t",
    "\n",
    "\r\n",
    "- ",
    "1. ",
    "ñ",
    "\u{feff}",
    "9",
    "12:45",
    "-",
    "h",
    "9999-12-31",
    "T23:59",
    "Z",
    "[UTC]",
    "99999999",
];
const LINE_ENDS: &[&str] = &["\n", "\r\n", "\n\n", "  \n"];

/// The line `marker: text`, in some Markdown.
fn dressed(marker: &'static str, text: String) -> impl Strategy<Value = String> {
    let emphasis = one_of(&["", "*", "**", "__", "`", "**`", "***"]);
    (one_of(&["", "  ", "## ", "\u{feff}"]), emphasis, 0..3, any::<bool>()).prop_map(
        move |(lead, open, reach, shouts)| {
            let close: String = open.chars().rev().collect();
            let marker = if shouts { marker.to_uppercase() } else { marker.into() };
            match reach {
                0 => format!("{lead}{open}{marker}{close}: {text}"),
                1 => format!("{lead}{open}{marker}:{close} {text}"),
                _ => format!("{lead}{open}{marker}: {text}{close}"),
            }
        },
    )
}

fn phrase() -> impl Strategy<Value = String> {
    one_of(&["yes", "Use `a`", "`b` or **c**", "año: 2", "*.rs", "_", "keep - or drop?"])
        .prop_map(String::from)
}

/// The lines of an option, and what they come to.
fn option() -> impl Strategy<Value = (Vec<String>, String)> {
    let below = vec(one_of(&["since it is safe", "- faster", "1. first"]), 0..2);
    (one_of(&["- ", "* ", "+ ", "• ", "1. ", "12) ", "-\t"]), phrase(), below).prop_map(
        |(bullet, text, below)| {
            let lines = below.iter().map(|line| format!("   {line}"));
            (
                [format!("{bullet}{text}")].into_iter().chain(lines).collect(),
                [&[&*text], &below[..]].concat().join(" "),
            )
        },
    )
}

fn noon() -> Timestamp {
    "2030-06-01T12:00:00Z".parse().unwrap()
}

/// A time as a model may write it, and how many minutes after noon that is.
fn time() -> impl Strategy<Value = (String, i64)> {
    (1..24 * 60_i64, 0..6).prop_map(|(minutes, form)| {
        let (hour, minute) = ((12 + minutes / 60) % 24, minutes % 60);
        let moment = noon() + SignedDuration::from_mins(minutes);
        let text = match form {
            0 => moment.to_string(),
            1 => moment.strftime("%F %R").to_string(),
            2 => format!("{hour:02}:{minute:02}"),
            3 => format!("{hour}:{minute:02}"),
            4 => format!("{minutes} minutes"),
            _ => format!("{}h{minute}m", minutes / 60),
        };
        (text, minutes)
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_question_comes_through_its_dress(
        before in jumble(PIECES),
        (text, line) in phrase().prop_flat_map(|text| (Just(text.clone()), dressed("needs-decision", text))),
        options in vec(option(), 0..4),
        after in one_of(&["", "Thanks.", "Either is fine.\n- unrelated"]),
        line_end in one_of(LINE_ENDS),
    ) {
        let (lines, options): (Vec<_>, Vec<_>) = options.into_iter().unzip();
        let message = [vec![before, line], lines.concat(), vec![after.into()]].concat().join(line_end);
        prop_assert_eq!(Question::find(&message), Some(Question { text, options }), "{}", message);
    }

    #[test]
    fn a_pause_comes_through_its_dress(
        (why, first) in phrase().prop_flat_map(|why| (Just(why.clone()), dressed("paused", why))),
        (minutes, second) in time().prop_flat_map(|(text, minutes)| (Just(minutes), dressed("until", text))),
        line_end in one_of(LINE_ENDS),
    ) {
        let until = noon() + SignedDuration::from_mins(minutes);
        let read = Pause::parse(&[first, second].join(line_end), noon(), &TimeZone::UTC);
        prop_assert_eq!(read, Some(Pause { why, until }));
    }

    #[test]
    fn any_text_is_a_question_only_by_its_marker(text in jumble(PIECES)) {
        if let Some(question) = Question::find(&text) {
            prop_assert!(text.contains("needs-decision"));
            prop_assert!(!question.text.is_empty() && !question.options.contains(&String::new()));
        }
    }

    #[test]
    fn a_pause_holds_whatever_follows_it(rest in jumble(PIECES), hours in -25..=25_i8) {
        let zone = TimeZone::fixed(jiff::tz::offset(hours));
        let pause = Pause::parse(&format!("paused: CI\nuntil: {rest}"), noon(), &zone);
        prop_assert_eq!(pause.map(|pause| pause.why), Some("CI".into()));
    }
}
