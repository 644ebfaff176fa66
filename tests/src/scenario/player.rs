//! Runs the steps of a scenario.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{env, fs};

use serde_json::Value;

use super::observe::{events, plan_lines, quoted, state_lines, summary};
use crate::{Project, Run, binary, files_under};

const STOCK_LOCK: &str = ".terraform.lock.hcl";

#[derive(Clone, Copy)]
pub enum Engine {
    Wardian,
    /// With the stock builds of the built-in providers, from the caller's `TF_CLI_CONFIG_FILE`.
    WardianOnStock,
    /// A stock client on the `PATH`, with the caller's `TF_CLI_CONFIG_FILE`.
    Peer(&'static str),
}

struct Seat {
    engine: Engine,
    is_initialised: bool,
    workspace: String,
}

pub struct Player {
    project: Project,
    seats: Vec<Seat>,
    /// It passes on after each step that writes a state.
    turn: usize,
    workspace: String,
    plan_makers: HashMap<String, usize>,
    last: Option<Run>,
}

impl Player {
    pub fn new(engines: &[Engine]) -> Self {
        rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
        let workspace = String::from("default");
        let seat = |&engine| Seat { engine, is_initialised: false, workspace: workspace.clone() };
        let seats = engines.iter().map(seat).collect();
        let project = Project::new();
        if engines.iter().any(|engine| matches!(engine, Engine::WardianOnStock)) {
            project.use_stock_builds();
        }
        Self { project, seats, turn: 0, workspace, plan_makers: HashMap::new(), last: None }
    }

    pub fn write(&mut self, path: &str, text: &str, options: &[&str]) {
        let bom = if options.contains(&"bom") { "\u{feff}" } else { "" };
        let newline = if options.contains(&"crlf") { "\r\n" } else { "\n" };
        self.project.write(path, format!("{bom}{}", text.replace('\n', newline)));
        self.seats.iter_mut().for_each(|seat| seat.is_initialised = false);
    }

    pub fn step(&mut self, words: Vec<String>) -> Vec<String> {
        let project = &self.project;
        let unless = |holds: bool, complaint: String| Vec::from_iter((!holds).then_some(complaint));
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["cat" | "mode" | "tfstate", path] if !project.has(path) => vec!["missing".into()],
            ["cat", path] => quoted(&text_of(&fs::read(project.path(path)).unwrap())),
            ["mode", path] => {
                vec![format!(
                    "{:04o}",
                    project.path(path).metadata().unwrap().permissions().mode() & 0o777
                )]
            }
            ["tfstate"] => self.step(vec!["tfstate".into(), "terraform.tfstate".into()]),
            ["tfstate", path] => state_lines(&serde_json::from_str(&project.read(path)).unwrap()),
            ["rm", path] => unless(fs::remove_file(project.path(path)).is_ok(), "missing".into()),
            ["edit", path, old, new] => {
                let text = project.edit(path, old, new).read(path);
                self.write(path, &text, &[]);
                Vec::new()
            }
            ["absent", text] => {
                let Run { stdout, stderr, .. } = self.last.as_ref().unwrap();
                unless(!stdout.contains(text) && !stderr.contains(text), "it was printed".into())
            }
            ["order", ref names @ ..] => {
                let events = events(&self.last.as_ref().unwrap().stdout);
                let position = |kind: &str, name: &str| {
                    let (action, addr) = name.split_once(':').unwrap();
                    let is_it = |event: &Value| {
                        event["type"] == kind
                            && event["hook"]["action"] == action
                            && event["hook"]["resource"]["addr"] == addr
                    };
                    events.iter().position(is_it)
                };
                let check = |pair: &[&str]| {
                    let (ended, began) =
                        (position("apply_complete", pair[0]), position("apply_start", pair[1]));
                    unless(
                        ended.is_some() && ended < began,
                        format!("{} did not end before {}", pair[0], pair[1]),
                    )
                };
                names.windows(2).flat_map(check).collect()
            }
            ref words => self.take_turn(words),
        }
    }

    fn take_turn(&mut self, words: &[&str]) -> Vec<String> {
        let settings = words.iter().take_while(|word| !word.starts_with('-'));
        let env: Vec<_> = settings.map_while(|word| word.split_once('=')).collect();
        let (args, input) = match words[env.len()..] {
            [ref args @ .., "<", path] => (args, self.project.read(path)),
            ref args => (args, String::new()),
        };
        let seat = self.plan_makers.get(args[args.len() - 1]).copied().unwrap_or(self.turn);
        let before = self.states();
        let seen = self.command(seat, args, &env, &input);
        if self.states() != before {
            self.turn = (seat + 1) % self.seats.len();
        }
        seen
    }

    fn states(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = files_under(&self.project.dir());
        files.retain(|path, _| path.extension().is_some_and(|extension| extension == "tfstate"));
        files
    }

    fn command(
        &mut self,
        seat: usize,
        args: &[&str],
        env: &[(&str, &str)],
        input: &str,
    ) -> Vec<String> {
        if !["init", "fmt"].contains(&args[0])
            && !std::mem::replace(&mut self.seats[seat].is_initialised, true)
        {
            // If this fails, so does the step.
            self.spawn(seat, &["init"], &[], "");
        }
        if self.seats[seat].workspace != self.workspace {
            self.spawn(seat, &["workspace", "select", &self.workspace], &[], "");
        }
        let saved = args.iter().find_map(|arg| arg.strip_prefix("-out=")).unwrap_or("saved.plan");
        let out = format!("-out={saved}");
        let argv = match args {
            ["plan" | "deploy", rest @ ..] => {
                self.plan_makers.insert(saved.into(), seat);
                // An earlier plan must not stand in for this one.
                _ = fs::remove_file(self.project.path(saved));
                ["plan", &out]
                    .into_iter()
                    .chain(rest.iter().copied().filter(|arg| *arg != out))
                    .collect()
            }
            [verb @ ("apply" | "destroy"), rest @ ..] => [&[verb, "-auto-approve"], rest].concat(),
            _ => args.to_vec(),
        };
        let mut run = self.spawn(seat, &argv, env, input);
        let status = run.code.unwrap_or(-1);
        let mut seen =
            [vec![format!("exit {status}")], summary(&argv, status, &run.stdout)].concat();
        if let (0, ["workspace", "new" | "select", .., name]) = (status, args) {
            self.workspace = (*name).into();
        }
        self.seats[seat].workspace.clone_from(&self.workspace);
        if argv[0] == "plan" && [0, 2].contains(&status) {
            seen.extend(plan_lines(&self.spawn(seat, &["show", "-json", saved], env, "").json()));
        }
        if args[0] == "deploy" && status == 0 {
            run = self.spawn(seat, &["apply", "-json", saved], env, "");
            seen.push(format!("apply exit {}", run.code.unwrap_or(-1)));
        }
        self.last = Some(run);
        seen
    }

    fn spawn(&self, seat: usize, args: &[&str], env: &[(&str, &str)], input: &str) -> Run {
        let mut command = self.project.program(match self.seats[seat].engine {
            Engine::Wardian | Engine::WardianOnStock => binary("wardian"),
            Engine::Peer(name) => name.into(),
        });
        command.args(args).env("CHECKPOINT_DISABLE", "1");
        if !matches!(self.seats[seat].engine, Engine::Wardian) {
            let mirror = env::var_os("TF_CLI_CONFIG_FILE").expect("source .ci/peers.sh first");
            command.env("TF_CLI_CONFIG_FILE", mirror);
        }
        command.envs(env.iter().copied());
        if self.seats.len() == 1 {
            return Run::with_input(&mut command, input);
        }
        // Engines that take turns each have their own data directory and lock file.
        let private = self.project.home().join(format!("seat-{seat}"));
        fs::create_dir_all(&private).unwrap();
        let (own_lock, lock) = (private.join(STOCK_LOCK), self.project.path(STOCK_LOCK));
        _ = fs::rename(&own_lock, &lock);
        let run = Run::with_input(command.env("TF_DATA_DIR", private.join("data")), input);
        _ = fs::rename(lock, own_lock);
        run
    }
}

/// Bytes that are not UTF-8 are shown as `\xNN`.
fn text_of(bytes: &[u8]) -> String {
    bytes
        .utf8_chunks()
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect()
}
