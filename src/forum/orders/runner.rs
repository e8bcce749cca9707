//! Taking orders, one at a time for each card, and knowing how they have gone.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::order::{Action, CardId, Order};
use super::{process, relay};
use crate::context::Context;
use crate::forum::ids::Uid;
use crate::forum::review::{Review, Session, Subject};
use crate::os::environment::Environment;
use crate::os::variable;
use crate::progress::Progress;
use crate::project::Project;
use crate::refusal::Refusal;
use crate::store::ProjectKey;

/// The command that has opened a page, in whose place its orders are carried out.
#[derive(Clone, Serialize, Deserialize)]
pub struct Caller {
    project: ProjectKey,
    environment: Environment,
    folder: PathBuf,
}

impl Caller {
    pub fn of(context: &Context, project: &Project) -> Self {
        let mut environment = context.environment.clone();
        // The server has other ancestors, and another folder.
        if let Some(commander) = context.commander() {
            environment
                .set(variable::COMMANDER, format!("{}:{}", commander.harness, commander.pid));
        }
        environment.set(variable::HOME, context.home.path());
        Self {
            project: project.key.clone(),
            environment,
            folder: project.checkout().path().to_owned(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Running,
    Done,
    /// It has gone to the commander.
    Relayed,
    Refused,
}

/// How a card's last order goes.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub uid: Uid,
    pub stage: Stage,
    pub text: String,
    /// Hints and warnings.
    pub notes: Vec<String>,
    /// The task's epoch after it. With a later one, it is no news any more.
    #[serde(skip)]
    pub epoch: Option<u32>,
}

pub type Outcomes = HashMap<CardId, Outcome>;

pub struct OrderRunner {
    projects: Mutex<HashMap<ProjectKey, ProjectOrders>>,
    on_change: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
struct ProjectOrders {
    caller: Option<Caller>,
    outcomes: Outcomes,
}

impl OrderRunner {
    pub fn new(on_change: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { projects: Mutex::default(), on_change: Box::new(on_change) })
    }

    fn projects(&self) -> MutexGuard<'_, HashMap<ProjectKey, ProjectOrders>> {
        self.projects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<T>(&self, project: &ProjectKey, change: impl FnOnce(&mut ProjectOrders) -> T) -> T {
        let result = change(self.projects().entry(project.clone()).or_default());
        (self.on_change)();
        result
    }

    /// From now on, the orders of its project are carried out in `caller`'s place.
    pub fn act_for(&self, caller: Caller) {
        self.change(&caller.project.clone(), |orders| orders.caller = Some(caller));
    }

    pub fn can_act(&self, project: &ProjectKey) -> bool {
        self.projects().get(project).is_some_and(|orders| orders.caller.is_some())
    }

    pub fn outcomes(&self, project: &ProjectKey) -> Outcomes {
        self.projects().get(project).map(|orders| orders.outcomes.clone()).unwrap_or_default()
    }

    pub fn is_busy(&self) -> bool {
        let projects = self.projects();
        projects.values().flat_map(|it| it.outcomes.values()).any(|it| it.stage == Stage::Running)
    }

    /// Starts the order from a tab of `review`, and returns at once.
    pub fn take(self: &Arc<Self>, review: &Review, uid: Uid, order: Order) -> Result<()> {
        let session = review.session()?;
        let is_allowed = match session.subject {
            Subject::Page => false,
            Subject::Task => order.task == Some(session.target(&review.home)?.task.id),
            Subject::Tries => {
                let first = session.target(&review.home)?.task;
                order.task.is_some_and(|id| id == first.id || first.is_rival_of(id))
            }
            Subject::Muster => true,
        };
        let project = session
            .project
            .clone()
            .filter(|_| is_allowed)
            .context("this page cannot order that")?;
        let job = Job { runner: self.clone(), project, card: order.card(), uid };
        let caller = self.change(&job.project, |orders| {
            let is_free = |last: &Outcome| {
                last.uid != job.uid
                    && (last.stage != Stage::Running || matches!(order.action, Action::Stop))
            };
            ensure!(
                orders.outcomes.get(&job.card).is_none_or(is_free),
                "the last order still runs"
            );
            let (uid, text) = (job.uid.clone(), "Working on it".to_owned());
            let outcome =
                Outcome { uid, stage: Stage::Running, text, notes: Vec::new(), epoch: None };
            orders.outcomes.insert(job.card.clone(), outcome);
            Ok(orders.caller.clone())
        })?;
        let review = review.clone();
        thread::spawn(move || job.run(&review, &session, &order, caller));
        Ok(())
    }
}

struct Job {
    runner: Arc<OrderRunner>,
    project: ProjectKey,
    card: CardId,
    uid: Uid,
}

impl Job {
    fn run(self, review: &Review, session: &Session, order: &Order, caller: Option<Caller>) {
        let find = || order.target(&session.project(&review.home)?);
        let is_for_commander = matches!(order.action, Action::Settle { .. } | Action::Explain);
        let result = find().and_then(|target| match caller.filter(|_| !is_for_commander) {
            Some(Caller { environment, folder, .. }) => {
                let request =
                    process::Request { review: review.id.clone(), folder, order: order.clone() };
                Ok((Stage::Done, request.run(&environment, &self)?))
            }
            None => Ok((
                Stage::Relayed,
                relay::to_commander(review, &self.uid, order, target.as_ref())?,
            )),
        });
        let epoch = find().ok().flatten().map(|target| target.task.internal.epoch);
        self.update(|outcome| {
            outcome.epoch = epoch;
            (outcome.stage, outcome.text) = result.unwrap_or_else(|error| {
                outcome.notes.extend(Refusal::hints_of(&error));
                (Stage::Refused, format!("{error:#}"))
            });
        });
    }

    /// Does nothing once a Stop has taken the card over.
    fn update(&self, change: impl FnOnce(&mut Outcome)) {
        self.runner.change(&self.project, |orders| {
            orders.outcomes.get_mut(&self.card).filter(|it| it.uid == self.uid).map(change)
        });
    }
}

impl Progress for Job {
    fn step(&self, what: &str) {
        self.update(|outcome| what.clone_into(&mut outcome.text));
    }

    fn warn(&self, warning: &str) {
        self.update(|outcome| outcome.notes.push(warning.to_owned()));
    }
}
