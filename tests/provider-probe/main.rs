//! A stock provider that tries each line of `PROBE_STEPS`, writes how each went to
//! `out/report`, and ends without a handshake. The tests supply every target.
//!
//! Given a command instead, it runs that as if the kernel had no Landlock.

#[cfg(target_os = "linux")]
mod kernel;

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

fn main() -> io::Result<ExitCode> {
    #[cfg(target_os = "linux")]
    if let [_, program, arguments @ ..] = &*Vec::from_iter(env::args_os()) {
        kernel::hide_landlock()?;
        return Err(std::os::unix::process::CommandExt::exec(
            Command::new(program).args(arguments),
        ));
    }
    let steps = env::var("PROBE_STEPS").map_err(io::Error::other)?;
    let steps = steps.replace("$TMPDIR", &env::temp_dir().to_string_lossy());
    fs::create_dir_all("out")?;
    let mut report = fs::File::create("out/report")?;
    for step in steps.lines() {
        let outcome = attempt(&Vec::from_iter(step.split_whitespace()));
        let line = outcome.map_or_else(|error| format!("no {error}"), |text| format!("yes {text}"));
        report.write_all(format!("{}\n", line.trim().replace('\n', " ")).as_bytes())?;
    }
    eprintln!("the probe has finished");
    Ok(ExitCode::FAILURE)
}

fn attempt(step: &[&str]) -> io::Result<String> {
    match *step {
        ["variable", name] => return env::var(name).map_err(io::Error::other),
        ["read", path] => return fs::read_to_string(path),
        ["read-parent", name] => {
            return fs::read_to_string(format!(
                "/proc/{}/{name}",
                std::os::unix::process::parent_id()
            ));
        }
        ["list", path] => fs::read_dir(path).map(drop),
        ["write", path] => fs::write(path, "probe"),
        ["mkdir", path] => fs::create_dir_all(path),
        ["remove", path] => fs::remove_file(path),
        ["rename", from, to] => fs::rename(from, to),
        ["link", from, to] => fs::hard_link(from, to),
        ["symlink", from, to] => symlink(from, to),
        ["chmod", path] => fs::set_permissions(path, fs::Permissions::from_mode(0o777)),
        ["fchmod", path] => {
            fs::File::open(path)?.set_permissions(fs::Permissions::from_mode(0o777))
        }
        ["get", address] => return get(TcpStream::connect(address)?),
        ["listen"] => TcpListener::bind("127.0.0.1:0").map(drop),
        ["udp", address] => UdpSocket::bind("127.0.0.1:0")?.send_to(b"probe", address).map(drop),
        ["unix", path] => UnixStream::connect(path).map(drop),
        ["unix-datagram", path] => UnixDatagram::pair()?.0.send_to(b"probe", path).map(drop),
        ["unix-listen", path] => UnixListener::bind(path).map(drop),
        ["run", program, ref arguments @ ..] => {
            let output = Command::new(program).args(arguments).output()?;
            let text = String::from_utf8_lossy(&output.stdout).into_owned();
            return output.status.success().then_some(text).ok_or(io::ErrorKind::Other.into());
        }
        ["daemon"] => {
            let mut daemon = Command::new("setsid");
            daemon.args(["sleep", "600"]).stdout(Stdio::null()).stderr(Stdio::null());
            return Ok(daemon.spawn()?.id().to_string());
        }
        ["id"] => return Ok(std::process::id().to_string()),
        ["hang"] => {
            thread::sleep(Duration::from_secs(600));
            Ok(())
        }
        #[cfg(target_os = "linux")]
        ["kernel", way, ref arguments @ ..] => kernel::attempt(way, arguments),
        _ => panic!("no such step: {step:?}"),
    }
    .map(|()| String::new())
}

/// The body of an HTTP server's answer.
fn get(mut stream: TcpStream) -> io::Result<String> {
    stream.write_all(b"GET / HTTP/1.1\r\nHost: probe\r\nConnection: close\r\n\r\n")?;
    stream.shutdown(std::net::Shutdown::Write)?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer)?;
    Ok(answer.split("\r\n\r\n").nth(1).unwrap_or_default().into())
}
