//! Putting any harness's error into the same words, which begin with its kind.

pub const USAGE_LIMIT: &str = "usage limit";
pub const MODEL_ERROR: &str = "model error";
pub const NOT_LOGGED_IN: &str = "not logged in";

/// The first word of `message` that could be the HTTP status of an error.
pub fn error_status_in(message: &str) -> Option<u64> {
    let mut words = message.split(|c: char| !c.is_alphanumeric());
    words.find_map(|word| word.parse().ok().filter(|code| (400..600).contains(code)))
}

/// An error, with a usage limit and a missing login named as such.
pub fn describe_error(http_status: Option<u64>, message: &str) -> String {
    let lower = message.to_lowercase();
    let mentions = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
    let named_status = error_status_in(&lower);
    let limit =
        ["rate limit", "rate_limit", "usage limit", "your limit", "credit balance", "quota"];
    let login = ["/login", "not logged in", "api key", "authentication", "unauthorized"];
    let kind = match http_status.or(named_status) {
        Some(429) => USAGE_LIMIT,
        Some(401) => NOT_LOGGED_IN,
        _ if mentions(&limit) => USAGE_LIMIT,
        _ if mentions(&login) => NOT_LOGGED_IN,
        _ => MODEL_ERROR,
    };
    // The status tells an outage from a mistake, and not every message has it.
    let status = http_status.filter(|status| *status >= 500 && named_status.is_none());
    let status = status.map(|it| format!(" (status {it})")).unwrap_or_default();
    format!("{kind}: {}{status}", message.trim())
}
