//! A process group that ends when Wardian does, however that happens.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// Only Wardian holds the other end of its input, which the kernel closes even after SIGKILL.
/// A parent-death signal would not reach the provider's children, and they could cancel it.
const KEEPER: &str = "trap '' HUP INT QUIT TERM; read -r line; kill -s KILL 0";

pub struct Group {
    /// Leads the group. Until it is reaped, the group's number cannot be reused.
    keeper: Child,
}

impl Group {
    pub fn start() -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", KEEPER]).env_clear().process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { keeper: shell.spawn()? })
    }

    pub fn id(&self) -> Pid {
        Pid::from_child(&self.keeper)
    }

    /// Being out of the terminal's group, a provider is also spared the user's Ctrl-C.
    pub fn admit(&self, command: &mut Command) {
        command.process_group(self.id().as_raw_nonzero().get());
    }

    pub fn kill(&self) {
        // It fails only if nothing is left to kill.
        let _ = kill_process_group(self.id(), Signal::KILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        drop(self.keeper.wait());
    }
}
