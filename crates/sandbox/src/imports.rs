//! The `host` and `files` interfaces.

use std::io::{self, ErrorKind};
use std::time::Duration;

use wardian_grants::{Access, Act, Entry, Modes, Permit, Refusal};
use wardian_provider::{Problem, Severity};
use wasmtime::Result;

use crate::session::{Phase, Session};
use crate::wit::host::{Failure, FailureKind, Level};
use crate::wit::{files, host, schema, values};
use crate::{decode, text};

/// The longest path that Linux takes.
const MAX_PATH_BYTES: usize = 4096;

impl values::Host for Session {}

impl schema::Host for Session {}

impl host::Host for Session {
    fn report(&mut self, problem: host::Problem) -> Result<()> {
        self.count_message(problem.summary.len() + problem.detail.len())?;
        let severity = match problem.severity {
            host::Severity::Error => Severity::Error,
            host::Severity::Warning => Severity::Warning,
        };
        if self.has_room_for(severity == Severity::Error) {
            self.call.problems.push(Problem {
                severity,
                summary: text::clean(&problem.summary).replace('\n', " "),
                detail: text::clean(&problem.detail),
                path: decode::path(&problem.path, text::clean),
            });
        }
        Ok(())
    }

    fn log(&mut self, level: Level, message: String) -> Result<()> {
        self.count_message(message.len())?;
        let (who, line) = (&self.principal, || text::clean(&message).replace('\n', " "));
        match level {
            Level::Trace => tracing::trace!("{who}: {}", line()),
            Level::Debug => tracing::debug!("{who}: {}", line()),
            Level::Info => tracing::info!("{who}: {}", line()),
            Level::Warn => tracing::warn!("{who}: {}", line()),
            Level::Error => {
                tracing::error!("{who}: {}", line());
                self.call.last_words = Some(message);
            }
        }
        Ok(())
    }

    fn sleep(&mut self, nanoseconds: u64) -> Result<Result<(), ()>> {
        let wanted = Duration::from_nanos(nanoseconds);
        let stopped = self.wait(|session, allowed| session.stop.sleep(wanted.min(allowed)))?;
        Ok(if stopped { Err(()) } else { Ok(()) })
    }

    fn stopping(&mut self) -> Result<bool> {
        Ok(self.stop.is_set())
    }

    fn variable(&mut self, name: String) -> Result<Result<Option<String>, Failure>> {
        if name.len() > MAX_PATH_BYTES {
            let error = io::Error::other(format!("a name has at most {MAX_PATH_BYTES} bytes"));
            return Ok(Err(failure("read a variable", &error)));
        }
        Ok(self.read_variable(&name).map_err(|refusal| self.refuse(refusal)))
    }
}

impl files::Host for Session {
    fn inspect(&mut self, path: String) -> Result<Result<files::Entry, Failure>> {
        Ok(self.file(Access::Read, &path, Permit::entry).map(|entry| match entry {
            Entry::File => files::Entry::File,
            Entry::Directory => files::Entry::Directory,
            Entry::Other => files::Entry::Other,
        }))
    }

    fn read(&mut self, path: String) -> Result<Result<Vec<u8>, Failure>> {
        let limit = self.principal.limits.memory;
        Ok(self.file(Access::Read, &path, |permit| permit.read(limit)))
    }

    fn list(&mut self, path: String) -> Result<Result<Vec<String>, Failure>> {
        Ok(self.file(Access::Read, &path, Permit::list))
    }

    fn write(
        &mut self,
        path: String,
        contents: Vec<u8>,
        modes: files::Modes,
    ) -> Result<Result<(), Failure>> {
        let modes = Modes { file: modes.file, directory: modes.directory };
        Ok(self.file(Access::Write, &path, |permit| permit.write(&contents, modes)))
    }

    fn remove(&mut self, path: String) -> Result<Result<(), Failure>> {
        Ok(self.file(Access::Remove, &path, Permit::remove))
    }
}

impl Session {
    /// For `wasi:cli/environment`: the requested variables that are granted and set.
    pub fn environment(&self) -> Vec<(String, String)> {
        let names = self.principal.requested.get().into_iter().flat_map(|requested| &requested.env);
        names.filter_map(|name| Some((name.clone(), self.read_variable(name).ok()??))).collect()
    }

    fn read_variable(&self, name: &str) -> Result<Option<String>, Refusal> {
        let act = Act::Variable { name };
        self.decide(Phase::Evaluate, act, |rights, actor| rights.may_read_variable(actor, name))?;
        Ok(std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    }

    fn file<T>(
        &mut self,
        access: Access,
        path: &str,
        operation: impl FnOnce(&Permit) -> io::Result<T>,
    ) -> Result<T, Failure> {
        if path.is_empty() || path.len() > MAX_PATH_BYTES {
            let kind = if path.is_empty() { ErrorKind::NotFound } else { ErrorKind::InvalidInput };
            let error = io::Error::new(kind, format!("a path has 1 to {MAX_PATH_BYTES} bytes"));
            return Err(failure(&format!("{access} a file"), &error));
        }
        let (act, path) = (Act::File { access, path: path.as_ref() }, path.as_ref());
        let needs = if access == Access::Read { Phase::Evaluate } else { Phase::Apply };
        let permit = (self.decide(needs, act, |rights, actor| rights.file(actor, access, path)))
            .map_err(|refusal| self.refuse(refusal))?;
        operation(&permit).map_err(|error| failure(&act.to_string(), &error))
    }

    /// Keeps a refusal for the user. The guest is not told why, which could reveal where links lead.
    pub fn refuse(&mut self, refusal: Refusal) -> Failure {
        self.call.refusal.get_or_insert(refusal);
        Failure { kind: FailureKind::Refused, message: REFUSED.into() }
    }
}

/// All that a guest hears about a refusal.
pub const REFUSED: &str = "The sandbox refused.";

pub fn failure(act: &str, error: &io::Error) -> Failure {
    let kind = match error.kind() {
        ErrorKind::NotFound => FailureKind::NotFound,
        _ => FailureKind::Other,
    };
    Failure { kind, message: format!("Cannot {act}: {error}.") }
}
