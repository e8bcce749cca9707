//! `--permissions sandboxed`, with the real bubblewrap, on decoys that each test lays out itself.

mod commits;
mod failing_closed;
mod limits;
mod network;
mod planted;
mod projects;
mod shapes;

use serde_json::{Value, json};

use crate::support::Sandbox;

/// A machine whose user is not root, and whose soldiers are sandboxed.
fn confined() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.drop_root();
    sandbox.confine(json!({}));
    sandbox
}

impl Sandbox {
    /// Writes the user's `settings`, by which soldiers are sandboxed unless they say otherwise. A
    /// sandbox sees the gates in the folder `gates`.
    fn confine(&self, mut settings: Value) {
        self.write(self.root().join("gates/keep"), "");
        if settings["permissions"].is_null() {
            settings["permissions"] = json!("sandboxed");
        }
        if settings["sandbox"]["read"].is_null() {
            settings["sandbox"]["read"] = json!([self.root().join("gates")]);
        }
        self.configure(&settings);
    }

    /// `script`, with `$ROOT` filled in. A sandbox has no variable that leads to the user's home.
    fn rooted(&self, script: &str) -> String {
        script.replace("$ROOT", self.root().to_str().unwrap())
    }
}
