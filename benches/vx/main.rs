//! Every figure is a ratio to a baseline from the same run, or a size beside its bound.
//!
//! `cargo bench` runs them all, and `cargo bench -- NAME…` the ones named.

#![allow(clippy::print_stdout, reason = "the figures are the output")]

mod camps;
mod check;
mod dependencies;
mod forges;
mod forum;
mod landing;
mod linux;
mod machines;
mod measure;
mod release;
mod sandbox;
mod scale;
mod steering;
mod supervision;
#[path = "../../tests/vx/support/mod.rs"]
mod support;

const BENCHMARKS: &[(&str, fn())] = &[
    ("camps", camps::small),
    ("camps-linux", camps::large),
    ("check", check::run),
    ("npm", dependencies::npm),
    ("cargo", dependencies::cargo),
    ("follow", forges::run),
    ("forum", forum::run),
    ("board", forum::board),
    ("rounds", forum::rounds),
    ("land", landing::land),
    ("batch", landing::batch),
    ("radar", landing::radar),
    ("restack", || landing::restack(&linux::Ground::part())),
    ("restack-linux", || landing::restack(&linux::Ground::whole())),
    ("release", release::run),
    ("sandbox", sandbox::small),
    ("sandbox-linux", sandbox::large),
    ("sandbox-build", sandbox::build),
    ("proxy", sandbox::proxy),
    ("ssh", machines::ssh),
    ("kubernetes", machines::kubernetes),
    ("steer", steering::run),
    ("wake", supervision::wake),
    ("background", supervision::background),
    ("soak", supervision::soak),
    ("status", scale::status),
    ("soldiers", scale::soldiers),
    ("messages", scale::messages),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for (name, run) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            if !support::machines::is_inside() {
                println!("\n{name}");
            }
            run();
        }
    }
}
