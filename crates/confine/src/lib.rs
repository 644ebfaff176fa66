//! Runs a stock provider's program with no more than its grants.
//!
//! On Linux the kernel leaves the process the system's libraries and one private directory. For
//! any other file, and for every connection, it stops and asks Wardian, which puts the question to
//! the project's [`Rights`] and, if they allow it, opens the thing itself and hands it over.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux asks the policy"))]

mod configured;
mod environment;
mod group;
#[cfg(target_os = "linux")]
mod linux;
mod policy;
mod turns;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::{env, fs, io};

use parking_lot::Mutex;
use tempfile::TempDir;
use wardian_addr::{Origin, ProviderAddr};
use wardian_grants::{Refusal, Rights};
use wardian_value::Value;

use crate::group::Group;
use crate::policy::Policy;
pub use crate::turns::Call;

/// A socket's whole path must fit in about a hundred bytes.
const MAX_TEMP_DIR_LENGTH: usize = 56;

pub struct Launch<'a> {
    pub provider: &'a ProviderAddr,
    pub program: &'a Path,
    /// For the handshake. They need no grant.
    pub variables: &'a [(&'a str, &'a str)],
}

pub struct Output {
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("Cannot {step}: {error}.")]
    Failed { step: String, error: io::Error },
}

enum NotStarted {
    /// Says what the system lacks.
    CannotConfine(&'static str),
    Failed(io::Error),
}

/// A running provider. Dropping it kills the provider and all that it has started.
pub struct Confined {
    policy: Arc<Policy>,
    child: Mutex<Child>,
    group: Group,
    dir: PathBuf,
    _removes_dir: TempDir,
}

/// Starts a provider in the root module's directory. It outlives the calling thread, but not
/// Wardian.
pub fn start(rights: &Arc<Rights>, launch: Launch<'_>) -> Result<(Confined, Output), Error> {
    let failed = |step: &str| {
        let step = step.to_owned();
        move |error| Error::Failed { step, error }
    };
    let (temporary, dir) = private_dir().map_err(failed("make a directory for the provider"))?;
    let running = format!("run {}", launch.program.display());
    let program = launch.program.canonicalize().map_err(failed(&running))?;
    let group = Group::start().map_err(failed("run /bin/sh, which watches over the provider"))?;
    let policy = Arc::new(Policy::new(rights.clone(), launch.provider.clone())?);
    let command = || {
        let mut command = Command::new(&program);
        command.env_clear().envs(environment::basics()).envs(policy.variables());
        command.envs(launch.variables.iter().copied());
        command.env("TMPDIR", &dir).env("PLUGIN_UNIX_SOCKET_DIR", &dir).current_dir(rights.root());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        group.admit(&mut command);
        command
    };

    #[cfg(target_os = "linux")]
    let started = linux::spawn(command(), &policy, &dir, group.id());
    #[cfg(not(target_os = "linux"))]
    let started = Err(NotStarted::CannotConfine("it is not Linux"));
    let child = match started {
        Ok(child) => Ok(child),
        Err(NotStarted::Failed(error)) => Err(error),
        Err(NotStarted::CannotConfine(cause)) => {
            rights.may_run_unconfined(launch.provider, cause)?;
            tracing::warn!(provider = %launch.provider, cause, "running a provider unconfined");
            command().envs(environment::proxies()).spawn()
        }
    };
    let mut child = child.map_err(failed(&running))?;
    let pipes = child.stdout.take().zip(child.stderr.take());
    let confined = Confined { policy, child: child.into(), group, dir, _removes_dir: temporary };
    let (stdout, stderr) =
        pipes.ok_or_else(|| failed(&running)(io::ErrorKind::BrokenPipe.into()))?;
    Ok((confined, Output { stdout, stderr }))
}

impl Confined {
    /// Holds the provider's socket and temporary files. It can listen nowhere else.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn id(&self) -> u32 {
        self.child.lock().id()
    }

    /// Takes note of the addresses and files that a `provider` block names, before it is sent.
    pub fn configure(&self, block: &Value) {
        self.policy.configure(block);
    }

    /// Marks a call about a resource of `origin`, with its configuration and states.
    ///
    /// The stock build of a built-in provider has that module's rights while the guard lives, so
    /// its calls for other modules wait.
    pub fn call(&self, origin: &Origin, values: &[&Value]) -> Call<'_> {
        self.policy.call(origin, values)
    }

    /// What it has been refused so far, which may explain a failed call.
    pub fn refusals(&self) -> Vec<Refusal> {
        self.policy.refusals()
    }

    /// A refused connection that it keeps trying again, as some SDKs would for an hour.
    pub fn stuck(&self) -> Option<Refusal> {
        self.policy.stuck()
    }

    /// How it ended, if it has. Whatever it had started ends with it.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().try_wait().ok().flatten().inspect(|_| self.kill())
    }

    pub fn kill(&self) {
        self.group.kill();
    }
}

impl Drop for Confined {
    fn drop(&mut self) {
        self.kill();
        // An unconfined provider may have left the group.
        let child = self.child.get_mut();
        drop(child.kill().and_then(|()| child.wait()));
    }
}

/// The directory, and its path without links.
fn private_dir() -> io::Result<(TempDir, PathBuf)> {
    let usual = env::temp_dir().canonicalize().ok();
    let short = usual.filter(|dir| dir.as_os_str().len() <= MAX_TEMP_DIR_LENGTH);
    let dir = (tempfile::Builder::new().prefix("wardian-"))
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir_in(short.unwrap_or_else(|| "/tmp".into()))?;
    let real = dir.path().canonicalize()?;
    Ok((dir, real))
}
