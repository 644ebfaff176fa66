//! Turns a command line in Terraform's style into one that clap reads.
//!
//! Terraform's options take one dash or two, any switch may be given `=true` or `=false`, and the
//! word after an option is its value even when it starts with a dash.

use std::any::TypeId;
use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};

use clap::error::ErrorKind;
use clap::{Arg, Command, Error};

/// Rewrites `words`, and puts the arguments from the environment just after the command's name.
///
/// A command that passes options on to another gets those that it does not know after a `--`.
pub fn translate(
    root: &mut Command,
    words: Vec<OsString>,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Vec<OsString>, Error> {
    let shared: Vec<Arg> =
        root.get_arguments().filter(|arg| arg.is_global_set()).cloned().collect();
    let mut pending = VecDeque::from(words);
    let (mut done, mut passed) = (Vec::new(), Vec::new());
    let mut command = root.clone();
    let mut variable = String::from(ARGUMENTS_VARIABLE);
    let mut may_be_value = false;
    while let Some(mut word) = pending.pop_front() {
        let follows_passed_option = std::mem::take(&mut may_be_value);
        if word == "--" {
            passed.extend(pending);
            break;
        }
        if variable == ARGUMENTS_VARIABLE
            && matches!(word.to_str(), Some("-v" | "-version" | "--version"))
        {
            word = "version".into();
        }
        if let Some(chosen) = command.find_subcommand(&word) {
            command = chosen.clone();
            command.build();
            variable = format!("{variable}_{}", command.get_name().replace('-', "_"));
            if !command.is_subcommand_required_set() {
                for name in [ARGUMENTS_VARIABLE, &variable] {
                    let extra = split(name, environment(name).unwrap_or_default())?;
                    extra.into_iter().rev().for_each(|word| pending.push_front(word.into()));
                }
            }
            done.push(word);
        } else if let Some(flag) = Flag::parse(&word) {
            let mut known = command.get_arguments().chain(&shared);
            let arg = known.find(|arg| arg.get_long() == Some(&flag.name));
            let passes_on = command.get_arguments().any(Arg::is_last_set);
            match arg {
                None if passes_on => {
                    may_be_value = flag.value.is_none();
                    passed.push(word);
                }
                _ => flag.rewrite(arg, &mut pending, &mut done),
            }
        } else if follows_passed_option {
            passed.push(word);
        } else {
            done.push(word);
        }
    }
    done.extend((!passed.is_empty()).then(|| "--".into()).into_iter().chain(passed));
    Ok(done)
}

const ARGUMENTS_VARIABLE: &str = "TF_CLI_ARGS";

fn split(name: &str, text: String) -> Result<Vec<String>, Error> {
    shlex::split(&text).ok_or_else(|| {
        Error::raw(ErrorKind::InvalidValue, format!("{name} has a quote that is never closed\n"))
    })
}

struct Flag {
    name: String,
    value: Option<OsString>,
}

impl Flag {
    /// `None` for anything but a long option.
    fn parse(word: &OsStr) -> Option<Self> {
        use std::os::unix::ffi::OsStrExt;

        let rest = word.as_bytes().strip_prefix(b"-")?;
        let mut parts = rest.strip_prefix(b"-").unwrap_or(rest).splitn(2, |&byte| byte == b'=');
        let name = str::from_utf8(parts.next()?).ok().filter(|name| name.len() > 1)?;
        let value = parts.next().map(|value| OsStr::from_bytes(value).to_owned());
        Some(Self { name: name.to_owned(), value })
    }

    fn rewrite(
        self,
        arg: Option<&Arg>,
        pending: &mut VecDeque<OsString>,
        done: &mut Vec<OsString>,
    ) {
        let mut word = OsString::from(format!("--{}", self.name));
        let truth = self.value.as_deref().map_or(Some(true), boolean);
        let value = match (arg, truth) {
            (None, _) => self.value,
            (Some(arg), Some(false)) if !arg.get_action().takes_values() => {
                done.retain(|earlier| *earlier != word);
                return;
            }
            (Some(arg), Some(true)) if !arg.get_action().takes_values() => None,
            (Some(arg), Some(truth))
                if arg.get_value_parser().type_id() == TypeId::of::<bool>() =>
            {
                Some(truth.to_string().into())
            }
            (Some(_), _) => self.value.or_else(|| pending.pop_front()),
        };
        if let Some(value) = value {
            word.push("=");
            word.push(value);
        }
        done.push(word);
    }
}

/// The spellings that Terraform accepts for a switch.
pub fn boolean(text: &OsStr) -> Option<bool> {
    match text.to_str()? {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use clap::ArgAction;

    use super::*;

    fn translated(line: &str, environment: &[(&str, &str)]) -> String {
        let plan = Command::new("plan")
            .arg(Arg::new("var").long("var").action(ArgAction::Append))
            .arg(Arg::new("json").long("json").action(ArgAction::SetTrue))
            .arg(Arg::new("lock").long("lock").value_parser(clap::value_parser!(bool)));
        let state = Command::new("state").subcommand_required(true).subcommand(Command::new("rm"));
        let mut root =
            Command::new("wardian").arg(Arg::new("chdir").long("chdir")).subcommands([plan, state]);
        let lookup = |name: &str| {
            environment.iter().find(|(key, _)| *key == name).map(|(_, text)| text.to_string())
        };
        let words = translate(&mut root, line.split(' ').map(Into::into).collect(), lookup);
        words.unwrap().join(OsStr::new(" ")).into_string().unwrap()
    }

    #[test]
    fn an_option_takes_the_next_word_whatever_it_is() {
        assert_eq!(translated("-chdir plan plan -var -json", &[]), "--chdir=plan plan --var=-json");
        assert_eq!(translated("plan - -h -- -json", &[]), "plan - -h -- -json");
    }

    #[test]
    fn switches_take_an_optional_truth_value() {
        assert_eq!(translated("plan -json=1 -lock x", &[]), "plan --json --lock=true x");
        assert_eq!(translated("plan -json -json=false -lock=F", &[]), "plan --lock=false");
    }

    #[test]
    fn the_environment_comes_before_the_command_line() {
        let environment = [
            ("TF_CLI_ARGS", "-var=all"),
            ("TF_CLI_ARGS_plan", "-var 'a b'"),
            ("TF_CLI_ARGS_state_rm", "x"),
        ];
        assert_eq!(translated("plan -var=c", &environment), "plan --var=a b --var=all --var=c");
        assert_eq!(translated("state rm y", &environment), "state rm x --var=all y");
    }
}
