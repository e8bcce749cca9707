use std::time::Duration;

use anyhow::Result;

use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::ops::usage::{Request, Response, Share, usage};
use crate::ui::{Table, Text, Ui};
use crate::words;

/// Sum what your tasks have used, by day, project and model
#[derive(clap::Args)]
#[command(after_help = examples(&["vx usage", "vx usage --since 30d"]))]
pub struct Args {
    /// How far back, such as 12h or 30d
    #[arg(long, value_name = "DURATION", value_parser = words::parse_duration, default_value = "7d")]
    since: Duration,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let response = call(ui, |context| usage(context, &Request { since: self.since }))?;
        if self.json { ui.json(&response) } else { ui.print(view(&response)) }?;
        Ok(Exit::Done)
    }
}

fn view(Response { since, total, days, projects, models }: &Response) -> Text {
    let since = words::local_time(*since);
    if days.is_empty() {
        return format!("Nothing was used since {since}.").into();
    }
    let tables = [("DAY", days), ("PROJECT", projects), ("MODEL", models)]
        .map(|(heading, shares)| table(heading, shares));
    let text = tables
        .into_iter()
        .fold(Text::from(format!("Since {since}: {total}")), |text, table| text + "\n\n" + table);
    let is_partial =
        total.cost_usd.is_some() && models.iter().any(|it| it.usage.cost_usd.is_none());
    text + if is_partial { "\n\nA model with no cost is in no sum of costs." } else { "" }
}

fn table(heading: &str, shares: &[Share]) -> Text {
    let mut table = Table::new([heading, "TOKENS IN", "OUT", "COST"]);
    for Share { name, usage } in shares {
        let cost = usage.cost_usd.map_or_else(|| "-".into(), words::dollars);
        table.row(
            [name.clone(), usage.tokens_in().to_string(), usage.output_tokens.to_string(), cost]
                .map(Text::from),
        );
    }
    table.into()
}
