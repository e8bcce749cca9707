//! Telling a secret by its name, and taking one out of an address.

/// A name with one of these in it is a secret's.
const PARTS: [&str; 8] =
    ["token", "secret", "password", "passwd", "passphrase", "credential", "cookie", "apikey"];

/// These count only as whole words, or `GIT_AUTHOR_NAME` and `PATH` would be secrets.
const WORDS: [&str; 11] = [
    "auth",
    "authorization",
    "creds",
    "dsn",
    "jwt",
    "key",
    "keys",
    "pass",
    "pat",
    "pwd",
    "webhook",
];

/// Whether a variable or a setting of this name is likely to hold a secret.
pub fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let mut words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    name != "pwd"
        && (PARTS.iter().any(|part| name.contains(part)) || words.any(|it| WORDS.contains(&it)))
}

/// `text` with no login in any address, but for the user's name in one for SSH.
pub fn without_logins(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut clean = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece.find(|it: char| "/\"'".contains(it) || it.is_whitespace());
        let login = piece[..end.unwrap_or(piece.len())].rsplit_once('@').map(|(login, _)| login);
        let login = login.filter(|login| login.contains(':') || !clean.ends_with("ssh"));
        clean.extend(["://", &piece[login.map_or(0, |login| login.len() + 1)..]]);
    }
    clean
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_their_lookalikes() {
        let secret = "GH_TOKEN AWS_SECRET_ACCESS_KEY PGPASSWORD MYSQL_PWD SENTRY_DSN _auth apiKey";
        assert!(secret.split(' ').all(is_secret));
        assert!(!"PATH PWD GIT_AUTHOR_NAME KEYBOARD BYPASS".split(' ').any(is_secret));
    }

    #[test]
    fn a_login_is_taken_out_of_each_address() {
        for (text, clean) in [
            ("https://me:p@ss@host/a@b x://t@y", "https://host/a@b x://y"),
            ("ssh://git@host/a ssh://git:pw@host", "ssh://git@host/a ssh://host"),
            ("git@host:a/b https://host me@mail", "git@host:a/b https://host me@mail"),
        ] {
            assert_eq!(without_logins(text), clean);
        }
    }
}
