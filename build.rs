fn main() {
    // `include_dir!` tells Cargo of the files that it found, but not that a new one may appear.
    println!("cargo::rerun-if-changed=skills");
}
