//! Logins from `.netrc`, which stock clients use for archives.

use std::path::PathBuf;
use std::{env, fs};

use wardian_net::Url;

type Login = (String, Option<String>);

pub(super) fn login(url: &Url) -> Option<Login> {
    let path = env::var_os("NETRC").map(PathBuf::from);
    let text = fs::read_to_string(path.or_else(|| Some(env::home_dir()?.join(".netrc")))?).ok()?;
    find(&text, url.authority()).or_else(|| find(&text, url.host_str()?))
}

/// A `default` entry is not used, since it would go to any host that a module names.
fn find(text: &str, machine: &str) -> Option<Login> {
    let mut in_macro = false;
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| {
        in_macro = (in_macro || line.starts_with("macdef ")) && !line.is_empty();
        !in_macro && !line.starts_with('#')
    });
    let mut words = lines.flat_map(str::split_whitespace);
    let (mut is_wanted, mut user, mut password) = (false, None, None);
    while let Some(keyword) = words.next() {
        match keyword {
            "machine" | "default" if is_wanted => break,
            "machine" => is_wanted = words.next()?.eq_ignore_ascii_case(machine),
            "login" => user = words.next().filter(|_| is_wanted),
            "password" => password = words.next().filter(|_| is_wanted),
            "account" => drop(words.next()),
            _ => {}
        }
    }
    user.or(password).map(|_| (user.unwrap_or("").to_owned(), password.map(str::to_owned)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_machine_gets_a_login() {
        let text = "# machine c.test\r\nmachine a.test login ann password machine\r\n\
                    macdef init\nmachine c.test login no\n\nmachine B.test\n login bob\n\
                    default login any password any\n";
        assert_eq!(find(text, "a.test"), Some(("ann".into(), Some("machine".into()))));
        assert_eq!(find(text, "b.test"), Some(("bob".into(), None)));
        assert_eq!(find(text, "c.test"), None);
    }
}
