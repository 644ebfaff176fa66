//! The `exec` interface.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use wardian_grants::Act;

use crate::imports::failure;
use crate::session::{Phase, Session, Stop};
use crate::wit::exec::{self, Failure, Output};

const LONGEST_PAUSE: Duration = Duration::from_millis(20);

impl exec::Host for Session {
    fn run(&mut self, request: exec::Command) -> wasmtime::Result<Result<Output, Failure>> {
        let act = Act::Command { program: &request.program };
        let root = self.decide(Phase::Plan, act, |rights, actor| {
            rights.may_execute(actor).map(|()| rights.root().to_owned())
        });
        let root = match root {
            Ok(root) => root,
            Err(refusal) => return Ok(Err(self.refuse(refusal))),
        };
        let mut command = Command::new(&request.program);
        command
            .args(request.arguments)
            .envs(request.environment)
            .current_dir(root.join(request.directory.unwrap_or_default()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let output = self.wait(|session, allowed| {
            let limit = session.principal.limits.answer;
            run_to_end(&mut command, request.stdin, limit, allowed, &session.stop)
        })?;
        Ok(output.map_err(|error| failure(&act.to_string(), &error)))
    }
}

/// Kills a command that writes more than `limit`, outlasts `allowed` or is interrupted.
pub fn run_to_end(
    command: &mut Command,
    input: Vec<u8>,
    limit: usize,
    allowed: Duration,
    stop: &Stop,
) -> io::Result<Output> {
    let mut child = command.spawn()?;
    let output = supervise(&mut child, input, limit, allowed, stop);
    if output.is_err() {
        child.kill()?;
        child.wait()?;
    }
    output
}

fn supervise(
    child: &mut Child,
    input: Vec<u8>,
    limit: usize,
    allowed: Duration,
    stop: &Stop,
) -> io::Result<Output> {
    // A command that cleans up after an interruption is left to finish.
    let (start, is_cleanup) = (Instant::now(), stop.is_set());
    if let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) {
        // A command is free to exit without reading its input.
        thread::Builder::new().spawn(move || drop(stdin.write_all(&input)))?;
    }
    let (stdout, stderr) =
        (collect(child.stdout.take(), limit)?, collect(child.stderr.take(), limit)?);
    loop {
        if let Some(status) =
            child.try_wait()?.filter(|_| stdout.is_finished() && stderr.is_finished())
        {
            let [stdout, stderr] = [stdout, stderr].map(|reader| {
                reader.join().unwrap_or_else(|_| Err(io::Error::other("its output was lost")))
            });
            return Ok(Output { exit_code: status.code(), stdout: stdout?, stderr: stderr? });
        } else if start.elapsed() >= allowed {
            return Err(io::ErrorKind::TimedOut.into());
        } else if !is_cleanup && stop.is_set() {
            return Err(io::Error::other("the run was interrupted"));
        }
        thread::sleep((start.elapsed() / 8).min(LONGEST_PAUSE));
    }
}

fn collect(
    pipe: Option<impl Read + Send + 'static>,
    limit: usize,
) -> io::Result<JoinHandle<io::Result<Vec<u8>>>> {
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        if let Some(pipe) = pipe
            && pipe.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit
        {
            return Err(io::Error::other(format!("it wrote more than {} MB", limit >> 20)));
        }
        Ok(bytes)
    })
}
