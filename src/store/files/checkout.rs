//! The files in the project's working tree.

root! {
    /// The top of a working tree.
    Checkout
}

table! { Checkout, ROWS:
    /// The project's model and effort profiles.
    models() = ".vexillum/models.json", Safe("the built-in profiles apply");
    /// The project's settings, written by you.
    settings() = ".vexillum/settings.json", Safe("the defaults apply");
    /// Whether the commander may land without asking.
    yolo() = ".vexillum/yolo.json", Safe("yolo is off");
    /// Throw-away pages that agents write for the forum.
    forum_pages() = ".vexillum/forum/", Safe("nothing");
}
