//! Making one tool call, here or in a process that outlives the client.

use std::io;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context as _, Error, Result};
use rmcp::model::JsonObject;
use serde::{Deserialize, Serialize};

use super::cut;
use super::schema::{self, OFFSET};
use super::tools::Tool;
use crate::context::{Context, outliving};
use crate::excerpt;
use crate::ops::wakes::Batch;
use crate::progress::Progress;
use crate::refusal::Refusal;
use crate::ui::Ui;

const MOST_WARNING_BYTES: usize = 3000;

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    pub arguments: JsonObject,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    /// The JSON or the error, and then any warnings.
    pub texts: Vec<String>,
    pub is_success: bool,
    #[serde(skip)]
    pub wakes: Batch,
}

/// Keeps the warnings for the result, and passes the rest on.
struct Listener<'a> {
    client: &'a dyn Progress,
    warnings: Mutex<Vec<String>>,
}

impl Call {
    pub fn make(&self, tool: &Tool, context: &Context) -> Outcome {
        if tool.outlives_client {
            self.make_elsewhere(context).unwrap_or_else(|error| Outcome::of_error(&error))
        } else {
            self.make_here(tool, context)
        }
    }

    fn make_here(&self, tool: &Tool, context: &Context) -> Outcome {
        let listener = Listener { client: context.progress, warnings: Mutex::default() };
        let make = || {
            let offset = self.arguments.get(OFFSET).filter(|offset| !offset.is_null());
            let offset =
                offset.map_or(Ok(0), usize::deserialize).context("`offset` is no count")?;
            let matches = schema::parse(tool, &self.arguments)?;
            let mut done = (tool.run)(&matches, &context.reporting_to(&listener))?;
            // Any other command would be carried out a second time.
            let whole_from = if tool.paged.is_some() { tool.name } else { "status" };
            cut::to_size(&mut done.json, whole_from, tool.paged, offset);
            let texts = vec![done.json.to_string()];
            Ok(Outcome { texts, is_success: done.is_success, wakes: done.wakes })
        };
        let mut outcome = make().unwrap_or_else(|error| Outcome::of_error(&error));
        let warnings = listener.warnings.into_inner().unwrap_or_else(PoisonError::into_inner);
        let warnings = excerpt::start(&warnings.join("\n"), MOST_WARNING_BYTES);
        outcome.texts.extend(Some(warnings).filter(|warnings| !warnings.is_empty()));
        outcome
    }

    fn make_elsewhere(&self, context: &Context) -> Result<Outcome> {
        outliving::run("mcp-call", self, &context.environment, context.progress)?.with_context(
            || {
                Refusal::new(format!("`{}` was killed", self.tool))
                    .hint("no work is lost: call it again")
            },
        )
    }
}

/// The other side of [`Call::make_elsewhere`].
pub fn serve_outliving(ui: &Ui) -> Result<()> {
    outliving::serve(io::stdin(), &|line| ui.data(line), |call: Call, progress| {
        let tool = Tool::named(&call.tool).context("there is no such tool")?;
        Ok(call.make_here(tool, &Context::of_process(progress)?))
    })
}

impl Outcome {
    fn of_error(error: &Error) -> Self {
        let text = excerpt::start(&with_hints("error", error), MOST_WARNING_BYTES * 4);
        Self { texts: vec![text], is_success: false, wakes: Batch::default() }
    }
}

fn with_hints(label: &str, error: &Error) -> String {
    let hints = Refusal::hints_of(error).into_iter();
    hints.fold(format!("{label}: {error:#}"), |text, hint| text + "\nhint: " + &hint)
}

impl Listener<'_> {
    fn keep(&self, warning: String) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
    }
}

impl Progress for Listener<'_> {
    fn step(&self, what: &str) {
        self.client.step(what);
    }

    fn fell_silent(&self) {
        self.client.step("a step has printed nothing for 15 minutes; `stop` ends it");
    }

    fn warn(&self, warning: &str) {
        self.keep(format!("warning: {warning}"));
    }

    fn warn_of(&self, error: &Error) {
        self.keep(with_hints("warning", error));
    }

    fn is_cancelled(&self) -> bool {
        self.client.is_cancelled()
    }
}
