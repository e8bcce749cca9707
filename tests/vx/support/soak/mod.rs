//! Commanders and a user work in one repository, while processes are killed at random.
//!
//! A round is a storm of kills, and then a calm in which the oracle judges what is left.
//!
//! | variable | does |
//! |---|---|
//! | `SOAK_SEED` | fixes the dice. Timing is not fixed, so a fault may take a few runs to recur |
//! | `SOAK_KILLS` | sets the length of the run |
//! | `SOAK_KEEP` | leaves a failed run's sandbox in place, with the last round's whole history |

mod commander;
mod far_side;
mod history;
mod killer;
mod mix;
mod oracle;
mod processes;
mod record;
mod soldier;
mod tally;
mod user;
mod world;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, mem, thread};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use strum::VariantArray;

use commander::{Commander, Post};
use killer::{Killer, MIXED_PREY};
pub use mix::Mix;
use mix::Shape;
use tally::Tally;
use user::User;
use world::World;

const COMMANDERS: [&str; 3] = ["east", "north", "west"];
const KILLS_PER_ROUND: usize = 200;

/// How often a short run may go on for a round, until chance has brought all that it must have.
const MOST_EXTRA_ROUNDS: usize = 6;

#[derive(Clone, Copy)]
pub struct Soak {
    pub mix: Mix,
    pub seed: u64,
    pub kills: usize,
}

impl Soak {
    /// With what the environment asks for instead.
    pub fn overridden(self) -> Self {
        Self {
            seed: env::var("SOAK_SEED").map_or(self.seed, |seed| seed.parse().unwrap()),
            kills: env::var("SOAK_KILLS").map_or(self.kills, |kills| kills.parse().unwrap()),
            ..self
        }
    }

    /// Panics at the first fault.
    pub fn run(self) -> Tally {
        let world = World::new(self.mix);
        world.attend(|| self.play(&world));
        let Some(fault) = world.fault.get() else { return world.tally };

        let World { sandbox, history, tally, .. } = &world;
        let lead_up = history.leading_to(fault, &record::all(&world));
        let mut report = format!("{lead_up}\n{tally}\nseed {}: {fault}", self.seed);
        if env::var_os("SOAK_KEEP").is_some() {
            sandbox.kill_all();
            sandbox.write(sandbox.root().join("history"), history.to_string());
            report = format!("{report}\nthe sandbox is kept in {}", sandbox.root().display());
            // In place, since camps and records know each other by absolute paths.
            mem::forget(world);
        }
        panic!("{report}");
    }

    fn play(self, world: &World) -> Result<()> {
        let mut rng = Rng::with_seed(self.seed);
        let mut user = User::move_in(world, rng.fork())?;
        // At least one round with pruning, and one without.
        let rounds = self.kills.div_ceil(KILLS_PER_ROUND).max(2);
        for number in 1.. {
            if number > rounds {
                let lacking = lacking(world);
                if lacking.is_empty() {
                    break;
                }
                ensure!(number <= rounds + MOST_EXTRA_ROUNDS, "the soak had no {lacking:?}");
            }
            world.history.clear();
            let round = Round { kills: self.kills * number / rounds, prunes: number % 2 == 0 };
            round.play(world, &mut user, &mut rng)?;
            world.tally.add("rounds", 1);
        }
        oracle::judge_end(world).context("at the end")
    }
}

/// What a mixed soak must have had to prove anything, and has not.
fn lacking(world: &World) -> Vec<String> {
    if world.mix == Mix::Plain {
        return Vec::new();
    }
    let kills = MIXED_PREY.iter().map(|kind| format!("kills: {kind}"));
    let kills = kills.filter(|proof| world.tally.count(proof) == 0);
    let landings = Shape::VARIANTS.iter().map(|shape| format!("landed {shape}"));
    kills.chain(landings.filter(|proof| world.tally.of(proof) == 0)).collect()
}

#[derive(Clone, Copy)]
struct Round {
    /// How many kills the run has had when this storm ends.
    kills: usize,
    /// Whether the user prunes, which by git's design may cost a soldier a fresh commit. Rounds
    /// without that can be judged more strictly.
    prunes: bool,
}

impl Round {
    fn play(self, world: &World, user: &mut User, rng: &mut Rng) -> Result<()> {
        let posts = COMMANDERS.map(|name| Post::take(world, name));
        let mut commanders = posts.each_ref().map(|post| Commander::new(world, post, rng.fork()));
        let mut killer = Killer::new(world, rng.fork());
        let listeners = posts.iter().map(|post| job(|over| post.listen(world, over)));
        beside(world, listeners, || {
            let workers = commanders.iter_mut().map(|it| job(|over| it.work(self.prunes, over)));
            let workers = workers.chain([job(|over| user.work(self.prunes, over))]);
            beside(world, workers, || killer.rage(self.kills))?;
            oracle::judge_stops(world, &commanders, self.prunes)
        })?;
        let landings = commanders.into_iter().flat_map(|commander| commander.landings).collect();
        drop(posts);
        oracle::judge_repository(world, user, landings, rng)
    }
}

/// Work that goes on until its flag is raised.
type Job<'a> = Box<dyn FnOnce(&AtomicBool) -> Result<()> + Send + 'a>;

fn job<'a>(work: impl FnOnce(&AtomicBool) -> Result<()> + Send + 'a) -> Job<'a> {
    Box::new(work)
}

/// Runs each of `jobs` in a thread for as long as `main` takes. The first fault ends them all.
fn beside<'a>(
    world: &World,
    jobs: impl IntoIterator<Item = Job<'a>>,
    main: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let over = AtomicBool::new(false);
    thread::scope(|scope| {
        for job in jobs {
            scope.spawn(|| world.attend(|| job(&over)));
        }
        world.attend(main);
        over.store(true, Relaxed);
    });
    world.go_on()
}
