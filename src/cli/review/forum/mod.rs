mod feedback;

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::opening::Opening;
use crate::cli::arguments::{self, Format};
use crate::cli::help::examples;
use crate::cli::{Exit, call};
use crate::context::Context;
use crate::forum::ops::{self, PageRequest};
use crate::forum::{pack, server};
use crate::ui::Ui;

/// Review a page in the browser, and get the general's feedback
///
/// It opens or resumes the review of FILE, and returns. What the general sends wakes the commander.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(after_help = examples(&[
    "vx forum .vexillum/forum/plan.html",
    "vx forum inbox",
    r#"vx forum reply .vexillum/forum/plan.html --reply "Step 2 is now split in two.""#,
]))]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    /// The page: HTML or Markdown
    #[arg(required = true)]
    file: Option<PathBuf>,

    /// Open it although the general has ended its review
    #[arg(long)]
    reopen: bool,

    /// Serve on this port of 127.0.0.1
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,

    #[command(flatten)]
    opening: Opening,
}

#[derive(Subcommand)]
enum Action {
    Inbox(feedback::Inbox),
    /// Answer in a review's panel, in Markdown
    #[command(group(clap::ArgGroup::new("words").required(true)))]
    #[command(after_help = examples(&[r#"vx forum reply plan.html --reply "Done: see **step 2**.""#]))]
    Reply {
        /// The page under review
        file: PathBuf,

        /// The answer
        #[arg(long, value_name = "TEXT", group = "words", allow_hyphen_values = true)]
        reply: Option<String>,

        /// Read the answer from a file, or from stdin with -
        #[arg(long, value_name = "FILE", group = "words")]
        reply_file: Option<PathBuf>,
        #[command(flatten)]
        format: Format,
    },
    Poll(feedback::Poll),
    /// End a review, which `vx forum FILE` opens again
    #[command(after_help = examples(&["vx forum end plan.html"]))]
    End {
        /// The page under review
        file: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    /// Stop the server and the listener, which loses nothing
    #[command(after_help = examples(&["vx forum stop"]))]
    Stop(Format),
    /// Build the whiteboard pack, with which diagrams are drawn and can be edited
    ///
    /// It needs Node.js, npm and the network, once.
    #[command(after_help = examples(&["vx forum setup"]))]
    Setup(Format),
    #[command(hide = true)]
    Serve,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        if let Some(action) = self.action {
            return action.run(ui);
        }
        let file = self.file.expect("clap asks for it where there is no subcommand");
        let request = PageRequest { file, reopen: self.reopen, port: self.port };
        let opened = call(ui, |context| ops::open_page(context, &request))?;
        if opened.lacks_pack {
            ui.hint("diagrams show as their source until `vx forum setup` has run");
        }
        self.opening.show(ui, &opened)
    }
}

impl Action {
    fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Inbox(args) => args.run(ui)?,
            Self::Poll(args) => return args.run(ui),
            Self::Reply { file, reply, reply_file, format } => {
                let text = arguments::message("the reply", reply, reply_file.as_deref())?;
                let session = call(ui, |context| ops::reply(context, &file, text))?;
                if format.json {
                    ui.json(&json!({ "session": session }))?;
                } else {
                    ui.print(format!("Replied in the review of {}.", file.display()))?;
                }
            }
            Self::End { file, format } => {
                let ((session, was_open), file) =
                    (call(ui, |context| ops::end(context, &file))?, file.display());
                match was_open {
                    _ if format.json => {
                        ui.json(&json!({ "session": session, "already": !was_open }))?
                    }
                    true => ui.print(format!("The review of {file} has ended."))?,
                    false => ui.print(format!("The review of {file} had ended already."))?,
                }
            }
            Self::Stop(Format { json }) => match call(ui, ops::stop_server)? {
                pid if json => ui.json(&json!({ "stopped": pid.is_some(), "pid": pid }))?,
                Some(pid) => ui.print(format!("Stopped the forum, process {pid}."))?,
                None => ui.print("The forum is not running.")?,
            },
            Self::Setup(Format { json }) => {
                let (built, path) = call(ui, |context| {
                    Ok((ops::install_pack(context)?, pack::folder(&context.home)))
                })?;
                if json {
                    ui.json(&json!({ "built": built, "path": path }))?;
                } else {
                    let what = if built {
                        "Built the whiteboard pack"
                    } else {
                        "The whiteboard pack is already"
                    };
                    ui.print(format!("{what} in {}.", path.display()))?;
                }
            }
            Self::Serve => server::run(&Context::of_process(&ui.progress_log())?)?,
        }
        Ok(Exit::Done)
    }
}
