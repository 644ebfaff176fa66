//! Credentials in a module's `source`. This goes by the text, which need not be a valid source.

use std::ops::Range;

pub const MASK: &str = "(hidden)";
/// The parameters that say what to fetch. Any other may let the client in.
const PLAIN: [&str; 6] = ["ref", "depth", "archive", "checksum", "version", "region"];

/// Where a URL in `text` has a user and password, or a parameter's value. They are in order.
pub(crate) fn find(text: &str) -> Vec<Range<usize>> {
    let until = |start: usize, stops: &str| {
        let length = text[start..].find(|c: char| c.is_whitespace() || stops.contains(c));
        start..length.map_or(text.len(), |length| start + length)
    };
    let (mut found, mut done) = (Vec::new(), 0);
    for (at, sign) in text.match_indices([':', '?', '&']) {
        let secret = match sign {
            _ if at < done => None,
            ":" if text[at..].starts_with("://") => {
                let authority = until(at + 3, "/\"");
                let user = text[authority.clone()].rsplit_once('@').map(|(user, _)| user);
                // An ssh user only names an account. Over HTTP, a user is often a token.
                let is_account = |user: &str| text[..at].ends_with("ssh") && !user.contains(':');
                let user = user.filter(|user| !is_account(user));
                user.map(|user| authority.start..authority.start + user.len())
            }
            ":" => None,
            _ => {
                let name = until(at + 1, "=?&\"");
                let has_value = text[name.end..].starts_with('=');
                (has_value && !PLAIN.contains(&&text[name.clone()]))
                    .then(|| until(name.end + 1, "&\""))
            }
        };
        done = secret.as_ref().map_or(done, |secret| secret.end);
        found.extend(secret);
    }
    found
}

pub fn hidden(source: &str) -> String {
    let mut source = source.to_owned();
    find(&source).into_iter().rev().for_each(|secret| source.replace_range(secret, MASK));
    source
}

fn is_source(line: &str) -> bool {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "source")
}

/// Those on the lines of a configuration file that may give a source.
pub fn in_file(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    text.split_inclusive('\n').flat_map(move |line| {
        let start = next;
        next += line.len();
        let found = if is_source(line) { find(line) } else { Vec::new() };
        found.into_iter().map(move |secret| start + secret.start..start + secret.end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_credentials_are_hidden() {
        for source in [
            "git::https://me:SECRET@a.test/net.git//vpc?ref=v1",
            "git::ssh://git@a.test/net.git?ref=v1&sshkey=SECRET&depth=1",
            "git@a.test:net.git?sshkey=SECRET",
            "https://SECRET@a.test/pkg@1.0.zip?sig=SECRET&archive=zip",
            "s3::https://a.test/b/c.zip?version=7&aws_access_key_secret=SECRET",
            "./é?",
        ] {
            let expected = source.replace("me:SECRET", MASK).replace("SECRET", MASK);
            assert_eq!(hidden(source), expected);
        }
    }
}
