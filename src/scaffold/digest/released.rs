//! The digests of what vx 0.1 wrote, since it stored only the hashes.

pub fn of_v0_1(hash: &str) -> Option<&'static str> {
    Some(match hash {
        "e9ae15cb" => "7d15fa9b", // The block in English,
        "7ac7ed1a" => "7d1eb217", // and in Spanish.
        "b7ff0dba" => "852740ae", // The skills: forum,
        "03b12438" => "2ee9292a", // muster,
        "483d1fc1" => "eb0767bd", // and vexillum.
        "3e38afb3" => "2557af3f", // The Pi extension.
        "3db854b1" => "6f930143", // The OpenCode plugin.
        "b5570b1f" => "aa267720", // `models.json`.
        _ => return None,
    })
}
