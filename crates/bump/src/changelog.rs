//! The part of a changelog that a bump brings in.

use wardian_package::Version;

/// The sections whose headings name a version after `from`, up to `to`.
pub(crate) fn between(changelog: &str, from: &Version, to: &Version) -> String {
    let lines: Vec<&str> = changelog.trim_start_matches('\u{feff}').lines().collect();
    let mut kept = Vec::new();
    // The level of the release's heading, while its section is wanted.
    let mut open: Option<usize> = None;
    let mut in_code = false;
    for (index, line) in lines.iter().enumerate() {
        in_code ^= line.starts_with("```");
        if let Some(level) = heading_level(line, lines.get(index + 1)).filter(|_| !in_code) {
            open = match (open, version_in(line)) {
                (_, Some(version)) if *from < version && version <= *to => {
                    Some(open.map_or(level, |open| open.min(level)))
                }
                (Some(open), None) if level > open => Some(open),
                _ => None,
            };
        }
        kept.extend(open.map(|_| *line));
    }
    kept.join("\n").trim().to_owned()
}

fn heading_level(line: &str, next: Option<&&str>) -> Option<usize> {
    let underlined = |mark| next.is_some_and(|next| next.starts_with(mark)) && !line.is_empty();
    match line.len() - line.trim_start_matches('#').len() {
        0 if underlined("===") => Some(1),
        0 if underlined("---") => Some(2),
        0 => None,
        level => Some(level),
    }
}

/// A version among a heading's first two words. A later one is more likely another package's.
fn version_in(heading: &str) -> Option<Version> {
    let words = heading.split(|c: char| !c.is_alphanumeric() && !".-+".contains(c));
    let mut words = words.filter(|word| !word.is_empty()).take(2);
    words.find_map(|word| word.trim_start_matches('v').parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_releases_in_between_are_kept() {
        let changelog = "# Changes\n## Unreleased\nsoon\n## [2.0.0](https://x/1.2.0)\nlater\n\
                         ## v1.2.0 - 2026-01-01\r\n### Needs at least 5.0.0\nb\n```\n# code\n```\n\
                         Version 1.1.0\n---\na\n### 1.0.0\nold\n";
        let found = between(changelog, &Version::new(1, 0, 0), &Version::new(1, 2, 0));
        let expected = "## v1.2.0 - 2026-01-01\n### Needs at least 5.0.0\nb\n```\n# code\n```\n\
                        Version 1.1.0\n---\na";
        assert_eq!(found, expected);
    }
}
