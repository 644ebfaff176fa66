use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use wardian_tests::http_client::{Answer, ask};

/// The `PATH` that has nginx, wrk and sqlite3.
pub(super) struct Tools(String);

impl Tools {
    pub(super) fn install() -> Result<Self> {
        let script = ". .ci/peers.sh && conda_tools bench nginx=1.31.1 wrk=4.2.0 sqlite &&
                      printf %s \"$wardian_tools/bench/bin:$PATH\"";
        let mut bash = Command::new("bash");
        bash.args(["-c", script]).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
        let output = bash.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "cannot install nginx, wrk and sqlite3 with micromamba");
        Ok(Self(String::from_utf8(output.stdout)?))
    }

    pub(super) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("PATH", &self.0);
        command
    }
}

/// Stopped when dropped.
pub(super) struct Server {
    process: Child,
    pub(super) address: String,
}

impl Server {
    /// With its default settings, so it logs every request.
    pub(super) fn registry(program: &Path, dir: &Path) -> Result<Self> {
        let mut command = Command::new(program);
        command.args(["serve", "--listen=127.0.0.1:0", "--data"]).arg(dir.join("data")).env_clear();
        command.stdout(Stdio::piped()).stderr(File::create(dir.join("log"))?);
        let process =
            command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
        let (mut server, mut line) = (Self { process, address: String::new() }, String::new());
        BufReader::new(server.process.stdout.take().context("no output")?).read_line(&mut line)?;
        let failure = || fs::read_to_string(dir.join("log")).unwrap_or_default();
        line.trim().split_once("://").with_context(failure)?.1.clone_into(&mut server.address);
        Ok(server)
    }

    /// Serves the registry's own directory, with a worker for each core and no log.
    pub(super) fn nginx(tools: &Tools, dir: &Path) -> Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        // Started by root, its workers would become a user who cannot read the directory.
        let user = if rustix::process::geteuid().is_root() { "user root;" } else { "" };
        let settings = format!(
            "{user} daemon off; worker_processes auto; pid nginx.pid; events {{}}
             http {{
               access_log off; sendfile on; tcp_nopush on; keepalive_requests 100000000;
               client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
               uwsgi_temp_path tmp; scgi_temp_path tmp;
               server {{ listen {address} reuseport; root data; }}
             }}"
        );
        fs::write(dir.join("nginx.conf"), settings)?;
        let mut nginx = tools.command("nginx");
        nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(dir);
        let mut server = Self { process: nginx.spawn().context("cannot run nginx")?, address };
        while TcpStream::connect(&server.address).is_err() {
            ensure!(server.process.try_wait()?.is_none(), "nginx did not start");
            thread::sleep(Duration::from_millis(20));
        }
        Ok(server)
    }

    /// The answer must be a success.
    pub(super) fn ask(&self, method: &str, path: &str, token: &str, body: &str) -> Result<Answer> {
        let (line, login) = (format!("{method} {path}"), format!("Bearer {token}"));
        let answer = ask(&self.address, &line, &[("Authorization", &login)], body.as_bytes())?;
        ensure!(answer.status / 100 == 2, "{line}: {} {}", answer.status, answer.text());
        Ok(answer)
    }

    pub(super) fn peak_bytes(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(peak.context("the kernel gives no peak memory")?.trim().parse::<f64>()? * 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // SIGKILL would leave nginx's workers running.
        if self.process.try_wait().is_ok_and(|ended| ended.is_none())
            && kill_process(Pid::from_child(&self.process), Signal::TERM).is_ok()
        {
            let _ = self.process.wait();
        }
    }
}
