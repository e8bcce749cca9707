use std::env;

fn main() {
    // `include_dir!` tells Cargo of the files that it found, but not that a new one may appear.
    for folder in ["skills", "src/forum/web", "src/forum/pack"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    // The tests start a debug build over and over, and relocating it is a quarter of each start.
    if env::var("PROFILE").is_ok_and(|it| it == "debug")
        && env::var("TARGET").is_ok_and(|it| it.ends_with("linux-gnu"))
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
