//! The `local-exec` provisioner.

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use wardian_plan::{Event, Plan};
use wardian_provider::{Attribute, Block};
use wardian_syntax::{Diagnostic, Diagnostics, Severity};
use wardian_value::{Marks, Type, Value};

use crate::Context;
use crate::program::Program;
use crate::resource::Site;
use crate::walk::{Attempt, Failed};

const KIND: &str = "local-exec";
const MAX_LINE_BYTES: u64 = 16 << 10;
const LINES_IN_ERROR: usize = 20;
/// How long output may pause before looking whether the command has ended. What it started in the
/// background can keep the pipe open for ever.
const QUIET_PERIOD: Duration = Duration::from_millis(100);

pub fn local_exec_schema() -> &'static Block {
    static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
        Block::of_attributes([
            ("command", Attribute::required(Type::String)),
            ("environment", Attribute::optional(Type::map(Type::String))),
            ("interpreter", Attribute::optional(Type::list(Type::String))),
            ("quiet", Attribute::optional(Type::Bool)),
            ("working_dir", Attribute::optional(Type::String)),
        ])
    });
    &SCHEMA
}

/// One diagnostic for each module whose provisioners the plan would run, and that may run none.
/// Refusing them only after the create would leave a tainted object, to be replaced.
pub fn refused_provisioners(
    context: &Context<'_>,
    program: &Program<'_>,
    plan: &Plan,
    severity: Severity,
) -> Diagnostics {
    let (mut asked, mut found) = (BTreeSet::new(), Diagnostics::default());
    let mut resources = (0..program.nodes.len()).filter_map(|node| program.resource(node));
    if resources.all(|resource| resource.provisioners.is_empty()) {
        return found;
    }
    for change in &plan.changes {
        let Some(node) = program.owner(&change.addr.instance, &change.provider) else { continue };
        let Some(resource) = program.resource(node) else { continue };
        let is_sound = change.addr.deposed.is_none()
            && plan.prior_state.objects.get(&change.addr).is_some_and(|object| !object.tainted);
        let runs = |on_destroy| match on_destroy {
            true => change.action.deletes() && is_sound,
            false => change.action.creates(),
        };
        let module = resource.removed.map_or(program.nodes[node].module, |(module, _)| module);
        if let Some((block, _)) = resource.provisioners.iter().find(|(it, _)| runs(it.on_destroy))
            && asked.insert(module)
            && let Err(reason) = context.guard.could_execute(program.modules[module].origin())
        {
            let refusal = Diagnostic::error("A provisioner may not run", reason).at(block.span);
            found.push(Diagnostic { severity, ..refusal });
        }
    }
    found
}

impl Site<'_> {
    /// Runs the block's creation or destruction provisioners, in order.
    pub fn provision(&self, this: &Value, on_destroy: bool) -> Attempt<()> {
        for (block, template) in
            self.resource.provisioners.iter().filter(|(it, _)| it.on_destroy == on_destroy)
        {
            let error =
                |detail| Diagnostic::error("local-exec provisioner error", detail).at(block.span);
            let place = self.place(Some(this));
            let permitted = self.walk.context.guard.may_execute(place.origin());
            permitted.map_err(|reason| self.report(error(reason)))?;
            let config = place.eval_body(template, false)?;
            self.observe(Event::ProvisionerStarted(KIND));
            let result = self.execute(&config);
            self.observe(Event::ProvisionerFinished { kind: KIND, succeeded: result.is_ok() });
            if let Err(detail) = result {
                let severity =
                    if block.continue_on_failure { Severity::Warning } else { Severity::Error };
                self.report(Diagnostic { severity, ..error(detail) });
                if !block.continue_on_failure {
                    return Err(Failed);
                }
            }
        }
        Ok(())
    }

    fn execute(&self, config: &Value) -> Result<(), String> {
        let is_secret = config.deep_marks().intersects(Marks::ALL);
        let say = |line: &str| self.observe(Event::ProvisionerOutput(KIND, line));
        let command = command(config).ok_or("Its command must be known and not empty.")?;
        if is_secret {
            say("(output suppressed due to sensitive value in config)");
        } else if config.get("quiet").and_then(Value::as_bool) != Some(true) {
            let words: Vec<_> = [command.get_program()]
                .into_iter()
                .chain(command.get_args())
                .map(|it| format!("{it:?}"))
                .collect();
            say(&format!("Executing: [{}]", words.join(" ")));
        }
        let mut last_lines = VecDeque::new();
        let status = run(command, |line| {
            if !is_secret {
                say(&line);
                last_lines.push_back(line);
                last_lines.drain(..last_lines.len().saturating_sub(LINES_IN_ERROR));
            }
        });
        match status {
            Ok(status) if status.success() => Ok(()),
            Ok(status) if last_lines.is_empty() => Err(format!("The command ended with {status}.")),
            Ok(status) => Err(format!(
                "The command ended with {status}. Its last output:\n{}",
                Vec::from(last_lines).join("\n")
            )),
            Err(error) => Err(format!(
                "The command could not be run: {error}. Check its interpreter and working_dir."
            )),
        }
    }
}

fn command(config: &Value) -> Option<Command> {
    let script =
        config.get("command")?.as_str().filter(|it| !it.is_empty() && config.is_wholly_known())?;
    let interpreter: Vec<_> =
        config.get("interpreter")?.children().iter().filter_map(Value::as_str).collect();
    let (program, arguments) = interpreter.split_first().unwrap_or((&"/bin/sh", &["-c"]));
    let mut command = Command::new(program);
    command.args(arguments).arg(script).stdin(Stdio::null());
    for (name, value) in config.get("environment")?.fields().into_iter().flat_map(|it| it.iter()) {
        command.envs(value.as_str().map(|value| (name.as_str(), value)));
    }
    if let Some(dir) = config.get("working_dir")?.as_str().filter(|dir| !dir.is_empty()) {
        command.current_dir(dir);
    }
    Some(command)
}

/// Runs a command to its end, passing on the lines of both its output streams.
fn run(mut command: Command, mut on_line: impl FnMut(String)) -> io::Result<ExitStatus> {
    let (reader, writer) = io::pipe()?;
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    drop(command);
    let (sender, lines) = mpsc::sync_channel(64);
    std::thread::Builder::new().spawn(move || {
        let mut reader = BufReader::new(reader);
        let mut line = Vec::new();
        while reader
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .is_ok_and(|size| size > 0)
        {
            // With nobody listening the pipe is still drained, so that the writer can go on.
            _ = sender.send(String::from_utf8_lossy(line.trim_ascii_end()).into_owned());
            line.clear();
        }
    })?;
    let mut ended = None;
    loop {
        match lines.recv_timeout(QUIET_PERIOD) {
            Ok(line) => on_line(line),
            Err(mpsc::RecvTimeoutError::Disconnected) => return child.wait(),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
        }
        if let Some(status) = child.try_wait()?
            && ended.get_or_insert_with(std::time::Instant::now).elapsed() >= QUIET_PERIOD
        {
            return Ok(status);
        }
    }
}
