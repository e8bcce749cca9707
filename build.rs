fn main() {
    // `include_dir!` tells Cargo of the files that it found, but not that a new one may appear.
    for folder in ["skills", "src/forum/web", "src/forum/pack"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
