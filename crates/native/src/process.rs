//! One running provider: its start, its calls, what to say when it fails, and its end.

use std::io::BufReader;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tonic::{Code, Status};
use wardian_addr::ProviderAddr;
use wardian_confine::{Confined, Launch};
use wardian_provider::Problem;
use wardian_provider::text::clean;
use wardian_wire::proto::Empty;
use wardian_wire::{COOKIE, Call, Handshake, Protocol, SHUTDOWN_PATH, VERSIONS_VARIABLE, call};

use crate::Program;
use crate::connection::Connection;
use crate::output::{Output, log_settings, next_line};

const HANDSHAKE_TIME: Duration = Duration::from_secs(60);
/// For a process to end, once it has been asked to or has dropped its connection.
const EXIT_TIME: Duration = Duration::from_secs(2);
/// For a call to return, once the provider has been asked to stop because it is getting nowhere.
const STOP_TIME: Duration = Duration::from_secs(10);

pub struct Process {
    pub confined: Confined,
    /// Set once it has been asked for its schema.
    pub has_described: OnceLock<Result<(), Problem>>,
    provider: ProviderAddr,
    /// The longest that any call but a change may take. Providers limit those themselves.
    patience: Duration,
    output: Arc<Output>,
    stderr_reader: JoinHandle<()>,
    first_line: Mutex<Receiver<String>>,
    link: OnceLock<Result<Link, Problem>>,
    is_stopped: AtomicBool,
}

struct Link {
    protocol: Protocol,
    connection: Connection,
}

impl Process {
    /// Returns at once. The first call waits for the handshake.
    pub fn start(program: &Program) -> Result<Self, Problem> {
        let Program { provider, path, rights, .. } = program;
        let failed = |reason: &dyn ToString| {
            Problem::error(format!("Cannot start the provider {provider}"), reason.to_string())
        };
        let logging: Vec<_> = log_settings(provider).collect();
        let mut variables = vec![COOKIE, (VERSIONS_VARIABLE, "5,6")];
        variables.extend(logging.iter().map(|(name, level)| (&**name, &**level)));
        let launch = Launch { provider, program: path, variables: &variables };
        let (confined, pipes) = wardian_confine::start(rights, launch).map_err(|it| failed(&it))?;
        tracing::debug!(%provider, pid = confined.id(), "started a stock provider");

        let output = Arc::new(Output::new(provider.clone()));
        let (for_stdout, for_stderr) = (output.clone(), output.clone());
        let (sender, first_line) = mpsc::channel();
        let read_stdout = move || {
            let mut stdout = BufReader::new(pipes.stdout);
            drop(next_line(&mut stdout).map(|line| sender.send(line)));
            drop(sender);
            for_stdout.follow(stdout);
        };
        let stderr_reader = (thread::Builder::new().spawn(read_stdout))
            .and_then(|_| thread::Builder::new().spawn(move || for_stderr.follow(pipes.stderr)))
            .map_err(|error| failed(&error))?;
        Ok(Self {
            confined,
            has_described: OnceLock::new(),
            provider: provider.clone(),
            patience: rights.settings().limits(provider).wait,
            output,
            stderr_reader,
            first_line: first_line.into(),
            link: OnceLock::new(),
            is_stopped: AtomicBool::new(false),
        })
    }

    fn link(&self) -> Result<&Link, Problem> {
        let link = self.link.get_or_init(|| {
            self.shake_hands().map_err(|reason| {
                self.confined.kill();
                self.wait_for_exit();
                self.fault("did not start", &reason)
            })
        });
        link.as_ref().map_err(Problem::clone)
    }

    fn shake_hands(&self) -> Result<Link, String> {
        let limit = HANDSHAKE_TIME.min(self.patience);
        let line = self.first_line.lock().recv_timeout(limit).map_err(|error| match error {
            RecvTimeoutError::Timeout => format!("It gave no handshake within {limit:?}."),
            RecvTimeoutError::Disconnected => match self.wait_for_exit() {
                Some(status) => format!("It ended ({status}) before its handshake."),
                None => "It closed its output before its handshake.".into(),
            },
        })?;
        let Handshake { protocol, socket, .. } = line.parse().map_err(|reason| {
            self.output.add(&line);
            format!("It cannot be used: {reason}.")
        })?;
        // Wardian must not be made to talk to something that the provider could not reach itself.
        let socket = (socket.canonicalize().ok())
            .filter(|socket| socket.starts_with(self.confined.dir()))
            .ok_or("Its handshake names no socket in its own directory.")?;
        let connection = Connection::open(&socket)
            .map_err(|error| format!("Its socket takes no connection: {error}."))?;
        let output = self.output.clone();
        connection.follow_output(move |printed| output.follow(printed));
        Ok(Link { protocol, connection })
    }

    pub fn protocol(&self) -> Result<Protocol, Problem> {
        self.link().map(|link| link.protocol)
    }

    pub fn call<C: Call>(&self, request: C::Request) -> Result<C::Response, Problem> {
        self.call_if_implemented::<C>(request)?.ok_or_else(|| {
            let detail = format!("It does not have {}. A newer version may.", C::METHOD.name());
            self.fault("cannot do this", &detail)
        })
    }

    pub fn call_if_implemented<C: Call>(
        &self,
        request: C::Request,
    ) -> Result<Option<C::Response>, Problem> {
        let (link, name, began) = (self.link()?, C::METHOD.name(), Instant::now());
        let is_change = C::METHOD == call::ApplyResourceChange::METHOD;
        let mut stopped_at = None;
        let keep_waiting = || {
            let is_late = !is_change && began.elapsed() >= self.patience;
            if stopped_at.is_none() && (is_late || self.confined.stuck().is_some()) {
                self.stop();
                stopped_at = Some(Instant::now());
            }
            stopped_at.is_none_or(|at| at.elapsed() < STOP_TIME.min(self.patience))
        };
        let outcome = link.connection.call(C::METHOD.path(link.protocol), request, keep_waiting);
        tracing::trace!(provider = %self.provider, taken = ?began.elapsed(), "called {name}");
        match outcome {
            Some(Ok(response)) => Ok(Some(response)),
            Some(Err(status)) if status.code() == Code::Unimplemented => Ok(None),
            Some(Err(status)) => Err(self.broken_call(name, &status)),
            None => {
                let detail = format!(
                    "{name} had no answer after {} seconds, though it was asked to stop.",
                    began.elapsed().as_secs()
                );
                Err(self.fault("did not answer", &detail))
            }
        }
    }

    fn broken_call(&self, name: &str, status: &Status) -> Problem {
        match self.wait_for_exit() {
            Some(exit) => self.fault("crashed", &format!("It ended ({exit}) during {name}.")),
            None => self.fault("failed", &format!("{name} failed: {}.", clean(status.message()))),
        }
    }

    pub fn nonsense(&self, what: &str) -> Problem {
        let detail = format!(
            "It gave {}. This is a fault in the provider; report it to its authors.",
            clean(what)
        );
        self.fault("gave an invalid answer", &detail)
    }

    fn fault(&self, what: &str, detail: &str) -> Problem {
        let summary = format!("The provider {} {what}", self.provider);
        Problem::error(summary, format!("{detail}{}", self.output.last_words()))
    }

    /// Adds what the provider has been refused, since it only sees that something failed.
    pub fn explain(&self, error: &mut Problem) {
        for refusal in self.confined.refusals().iter().map(ToString::to_string) {
            if !error.detail.contains(&refusal) {
                error.detail = format!("{}\n\n{refusal}", error.detail).trim_start().to_owned();
            }
        }
    }

    pub fn stop(&self) {
        if let Some(Ok(link)) = self.link.get()
            && !self.is_stopped.swap(true, Ordering::Relaxed)
        {
            link.connection.tell(call::StopProvider::METHOD.path(link.protocol));
        }
    }

    pub fn is_running(&self) -> bool {
        self.confined.exit_status().is_none()
    }

    /// Whether it is of no use for further work.
    pub fn is_spent(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
            || matches!(self.link.get(), Some(Ok(_))) && !self.is_running()
    }

    /// Also waits for the last of its output.
    fn wait_for_exit(&self) -> Option<ExitStatus> {
        let deadline = Instant::now() + EXIT_TIME;
        while (self.is_running() || !self.stderr_reader.is_finished()) && Instant::now() < deadline
        {
            thread::sleep(Duration::from_micros(500));
        }
        self.confined.exit_status()
    }
}

/// The provider gets a moment to tidy up. Then it is killed, with all that it has started.
impl Drop for Process {
    fn drop(&mut self) {
        if let Some(Ok(link)) = self.link.get().filter(|_| self.is_running())
            && link.connection.call::<Empty>(SHUTDOWN_PATH, Empty {}, || false).is_some()
        {
            self.wait_for_exit();
        }
    }
}
