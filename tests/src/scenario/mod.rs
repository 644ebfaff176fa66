//! Scenarios: recorded sessions with a plan-and-apply binary, played as a black box.
//!
//! A scenario is a description, then any mix of files and steps:
//!
//! ```text
//! -- PATH [crlf] [bom] --   Writes the lines that follow to PATH.
//! $ STEP                    Runs a step. The lines that follow are what it must observe.
//! ```
//!
//! A step is `[NAME=value ...] ARGS [< PATH]` for the binary. It observes the exit status and the
//! stable part of the output, never the wording of a message. `init` runs first whenever a file
//! has changed, `apply` and `destroy` get `-auto-approve`, and `plan` is saved and read back with
//! `show -json`. The player has steps of its own:
//!
//! ```text
//! deploy ARGS            `plan ARGS`, then `apply -json` of the saved plan.
//! tfstate [PATH]         The instances in a state file, without their attributes.
//! cat PATH, mode PATH    A file's content, or its permission bits under umask 022.
//! rm PATH                Deletes a file.
//! edit PATH OLD NEW      Replaces text in a file.
//! absent TEXT            The last command did not print TEXT.
//! order ACTION:ADDR ...  In the last deploy, each event ended before the next began.
//! ```

mod observe;
mod player;

use std::fs;

pub use player::Engine;
use player::Player;

use crate::repository;

/// Plays every recorded scenario whose name starts with `prefix`, and shows each that differs.
pub fn check_recorded(prefix: &str, engines: &[Engine]) {
    let entries = fs::read_dir(repository().join("tests/conformance/scenarios")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.file_name().unwrap().to_string_lossy().starts_with(prefix));
    assert!(!paths.is_empty(), "no scenario starts with {prefix}");
    let differences = paths.iter().filter_map(|path| {
        let found = difference(&fs::read_to_string(path).unwrap(), engines)?;
        Some(format!("{}\n{found}", path.display()))
    });
    let differences: Vec<_> = differences.collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// How playing `scenario` differs from what it records. Engines take turns on one state.
pub fn difference(scenario: &str, engines: &[Engine]) -> Option<String> {
    let played = play(scenario, engines);
    let (expected, seen) = (scenario.trim_end(), played.trim_end());
    let diff = similar::TextDiff::from_lines(expected, seen);
    (expected != seen).then(|| diff.unified_diff().header("recorded", "observed").to_string())
}

/// The scenario with each step followed by what it observed.
pub fn play(scenario: &str, engines: &[Engine]) -> String {
    let is_marker = |line: &str| {
        line.starts_with("$ ") || line.starts_with("-- ") && line.trim_end().ends_with(" --")
    };
    let mut player = Player::new(engines);
    let mut played = String::new();
    let mut lines = scenario.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        played.push_str(line);
        if !is_marker(line) {
            continue;
        }
        let body: String = std::iter::from_fn(|| lines.next_if(|next| !is_marker(next))).collect();
        if let Some(step) = line.strip_prefix("$ ") {
            let seen = player.step(shlex::split(step).unwrap());
            played.extend(seen.iter().map(|line| format!("{line}\n")));
            played.push('\n');
        } else {
            let words: Vec<_> = line.split_whitespace().collect();
            player.write(words[1], &format!("{}\n", body.trim_end_matches('\n')), &words[2..]);
            played.push_str(&body);
        }
    }
    played
}
