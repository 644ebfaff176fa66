//! Examples that are not run must still be ones that the real parsers accept.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use wardian_package::SigningKey;
use wardian_tests::manual::Page;
use wardian_tests::{Project, Run, binary, files_under, repository};

const PROGRAMS: [&str; 2] = ["wardian", "wardian-registry"];
/// How a `toml` block begins if it is not part of a `wardian.toml`.
const OTHER_TOML: [&str; 3] = ["# wardian.lock", "# wardian.override.toml", "# ceiling.toml"];

/// Puts whole keys and digests in place of those that the text cuts short.
fn unabridged(text: &str) -> String {
    static SHORT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(ed25519|sha256):[0-9a-f]*(\.\.\.|…)").unwrap());
    let whole = |found: &regex::Captures| match &found[1] {
        "ed25519" => SigningKey::generate().unwrap().public().to_string(),
        _ => format!("sha256:{}", "0".repeat(64)),
    };
    SHORT.replace_all(text, whole).into_owned()
}

/// The words of each call of our programs in a script.
fn calls(script: &str) -> Vec<Vec<String>> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)(?:^\s*(?:exec )?|(?:\||&&) |(\())(wardian(?:-registry)?(?: .*|$))")
            .unwrap()
    });
    let script = unabridged(&script.replace("\\\n", " "));
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(call) = OPENING.captures_at(&script, from) {
        from = call.get(2).unwrap().start() + 1;
        // Within `$(...)`, the call ends with the bracket.
        let rest = call.get(1).and(call[2].split_once(')')).map_or(&call[2], |(it, _)| it);
        let words = shlex::split(rest).unwrap_or_else(|| panic!("bad quoting in {rest}"));
        let mut own = Vec::new();
        for word in words {
            match word.as_bytes() {
                [b'<', b'(', ..] => own.push("/dev/fd/3".to_owned()),
                [b'|' | b'&' | b'<' | b'>', ..] => {}
                _ => {
                    own.push(word);
                    continue;
                }
            }
            break;
        }
        found.push(own);
    }
    found
}

/// What the parser says against a call, which is never carried out.
///
/// The client checks all of its arguments, and then fails to find its directory. The registry checks
/// each option and value on its way to `--help`, but not whether one is missing.
fn objection(call: &[String]) -> Option<Run> {
    let mut command = Project::new().program(binary(&call[0]));
    command.current_dir(repository());
    let arguments = call[1..].iter().filter(|word| !word.starts_with("-chdir="));
    if call[0] == "wardian" {
        let run = Run::of(command.arg("-chdir=/dev/null").args(arguments));
        (!run.stderr.contains("Cannot switch to the directory")).then_some(run)
    } else {
        Some(Run::of(command.args(arguments).arg("--help"))).filter(|run| run.code != Some(0))
    }
}

#[track_caller]
fn assert_accepted(calls: impl IntoIterator<Item = Vec<String>>) {
    let objections = calls.into_iter().filter_map(|call| objection(&call));
    let objections: Vec<_> = objections.map(|run| run.to_string()).collect();
    assert!(objections.is_empty(), "{}", objections.join("\n"));
}

#[test]
fn a_wrong_call_is_noticed_wherever_it_stands() {
    let script = "wardian plan --absent  # words\n\
                  X=$(wardian token create) true | wardian yank a.example/b/c\n\
                  true && wardian-registry gc \\\n --grace=soon";
    let calls = calls(script);
    assert_eq!(calls.len(), 4);
    assert!(calls.iter().all(|call| objection(call).is_some()));
}

#[test]
fn every_help_has_an_example_of_its_own_command() {
    let project = Project::new();
    let mut pending = Vec::from(PROGRAMS.map(|program| vec![program.to_owned()]));
    let mut examples = BTreeSet::new();
    while let Some(command) = pending.pop() {
        let mut help = project.program(binary(&command[0]));
        let help = Run::of(help.args(&command[1..]).arg("--help")).exits(0).stdout;
        let own = calls(help.split_once("\nExample").map_or("", |(_, examples)| examples));
        let is_its_own = |call: &Vec<String>| {
            let words = call.iter().filter(|word| !word.starts_with('-'));
            words.take(command.len()).eq(&command)
        };
        assert!(own.iter().any(is_its_own), "no example of {command:?} in:\n{help}");
        examples.extend(own);

        let listing = help.split("Commands:\n").nth(1).unwrap_or_default();
        let names = listing.lines().map_while(|line| line.split_whitespace().next());
        let names = names.filter(|name| *name != "help");
        pending.extend(names.map(|name| [&command[..], &[name.to_owned()]].concat()));
    }
    assert_accepted(examples);
}

#[test]
fn the_blocks_that_are_not_run_are_accepted() {
    for page in Page::all() {
        let run = page.scripts_to_run();
        let others = page.scripts().into_iter().filter(|script| !run.contains(script));
        assert_accepted(others.flat_map(|script| calls(&script)));
    }
}

#[test]
fn the_commands_of_the_example_workflows_are_accepted() {
    let step = Regex::new(r"(?m)^ *(- )?(run: )?").unwrap();
    let workflows = files_under(&repository().join("examples/ci")).into_values();
    let text: String = workflows.map(|bytes| String::from_utf8(bytes).unwrap()).collect();
    let calls = calls(&step.replace_all(&text, ""));
    assert!(calls.len() >= 12, "{calls:?}");
    assert_accepted(calls);
}

/// A line of text may leave arguments out, or name them in capitals.
#[test]
fn the_commands_and_options_in_running_text_exist() {
    let mut spans: Vec<_> = Page::all().into_iter().flat_map(|page| page.spans).collect();
    spans.sort();
    spans.dedup();
    let project = Project::new();
    for call in spans.iter().flat_map(|span| calls(span)) {
        let is_placeholder = |word: &String| word == "..." || word == "COMMAND";
        let words = call[1..].iter().take_while(|word| !is_placeholder(word));
        // A last option may lack its value, and would then take the first of these for it.
        let mut command = project.program(binary(&call[0]));
        let run = Run::of(command.args(words).args(["--help", "--help"]));
        run.never_says("unrecognized subcommand").never_says("unexpected argument");
    }
}

#[test]
fn the_files_in_the_docs_parse() {
    for page in Page::all() {
        for block in &page.blocks {
            let (text, project) = (unabridged(&block.text), Project::new());
            let place = format!("{}:\n{text}", page.path);
            match block.language.as_str() {
                "hcl" => {
                    let run = Run::with_input(&mut project.command(["fmt", "-"]), &text);
                    assert_eq!(run.code, Some(0), "{place}\n{run}");
                }
                "toml" if OTHER_TOML.iter().any(|heading| text.starts_with(heading)) => {
                    text.parse::<toml::Table>().expect(&place);
                }
                "toml" => {
                    project.write("main.tf", "").write("wardian.toml", &text);
                    let run = project.run(["providers", "--capabilities"]);
                    assert_eq!(run.code, Some(0), "{place}\n{run}");
                }
                "json" => drop(serde_json::from_str::<serde_json::Value>(&text).expect(&place)),
                "" => panic!("a block names no language, in {place}"),
                _ => {}
            }
        }
    }
}
