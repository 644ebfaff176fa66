//! How the registry treats its connections, and what it tells its operator.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Signal, kill_process};
use serde_json::Value;
use wardian_package::limits;
use wardian_tests::{Backend, Project, Registry, Replica, Run};

use crate::api::support::{Upload, eventually, publish};

const APP: &str = "acme/hush/any";
const LOCATE: &str = "/v1/modules/acme/hush/any/1.0.0/download";

fn connect(registry: &Registry, start: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(&registry.host).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(start.as_ref()).unwrap();
    stream
}

/// Sends the head of a publish, and returns the archive that is to follow.
fn begin_upload(registry: &Registry, framing: impl Fn(usize) -> String) -> (TcpStream, Vec<u8>) {
    let Upload { path, envelope, archive } = Upload::module(APP, "1.0.0", "", &registry.key());
    let (token, framing) = (&registry.token, framing(archive.len()));
    let head = format!(
        "PUT {path} HTTP/1.1\r\nAuthorization: Bearer {token}\r\nWardian-Envelope: {envelope}\r\n\
         Connection: close\r\n{framing}\r\n\r\n"
    );
    (connect(registry, head), archive)
}

fn sized(length: usize) -> String {
    format!("Content-Length: {length}")
}

#[track_caller]
fn assert_answer(mut stream: TcpStream, status: u16, reason: &str) {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    let has_status = answer.starts_with(&format!("HTTP/1.1 {status} "));
    assert!(has_status && answer.contains(reason), "expected {status} {reason:?}: {answer}");
}

#[test]
fn slow_clients_are_told_so() {
    let registry = Registry::start_with(&["--client-timeout=2"]);
    let (idle, slow_head) = (connect(&registry, ""), connect(&registry, "GET /healthz HT"));
    let (stalled, _) = begin_upload(&registry, sized);
    let (trickling, _) = begin_upload(&registry, |_| sized(1 << 20));
    let mut sender = trickling.try_clone().unwrap();
    thread::spawn(move || {
        while sender.write_all(b"x").is_ok() {
            thread::sleep(Duration::from_millis(100));
        }
    });
    assert_answer(slow_head, 408, "headers came too slowly");
    assert_answer(stalled, 408, "the upload is too slow");
    assert_answer(trickling, 408, "the upload is too slow");
    assert_eq!((&idle).read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_download_may_be_slow_but_may_not_pause() {
    const SIZE: usize = 32 << 20;
    let registry = Registry::start_with(&["--client-timeout=3"]);
    let (path, token) = (publish(&registry, APP, "1.0.0").path, &registry.token);
    // More than the kernel's buffers hold.
    fs::File::create(&registry.archives()[0]).unwrap().set_len(SIZE as u64).unwrap();
    let head = format!("GET {path}/archive HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n");
    let (paused, mut slow) = (connect(&registry, &head), connect(&registry, &head));
    let (mut piece, pieces) = (vec![0; 64 << 10], 16);
    for _ in 0..pieces {
        slow.read_exact(&mut piece).unwrap();
        thread::sleep(Duration::from_millis(250));
    }
    let rest = io::copy(&mut slow, &mut io::sink()).unwrap() as usize;
    assert!(pieces * piece.len() + rest > SIZE);
    // A write shows that it has been closed, where a read would end the pause.
    eventually(|| (&paused).write_all(b"x").is_err());
}

#[test]
fn a_log_that_nobody_reads_holds_up_no_request_and_no_stop() {
    let operator = Project::new();
    Run::of(operator.program("mkfifo").arg("log")).exits(0);
    let _unread = fs::File::options().read(true).write(true).open(operator.path("log")).unwrap();
    let mut replica = Replica::start(&Backend::Local, &operator.dir(), "127.0.0.1:0", &[]);
    let line = format!("GET /api/{}", "a".repeat(500));
    assert!((0..200).all(|_| replica.request(&line, &[], b"").0 == 404));
    assert!(replica.stop(Signal::TERM).success());
}

#[test]
fn broken_and_oversized_requests_get_a_reason() {
    let registry = Registry::start();
    let (mut truncated, archive) = begin_upload(&registry, sized);
    truncated.write_all(&archive[..10]).unwrap();
    truncated.shutdown(Shutdown::Write).unwrap();
    assert_answer(truncated, 400, "cut short");

    let chunked = |_| "Transfer-Encoding: chunked".to_owned();
    let (mut endless, _) = begin_upload(&registry, chunked);
    let chunk = [b"100000\r\n", &vec![0; 1 << 20][..], b"\r\n"].concat();
    (0..limits::ARCHIVE_BYTES / limits::MIB + 8).for_each(|_| endless.write_all(&chunk).unwrap());
    assert_answer(endless, 413, "64 MiB");

    let long_head = format!("GET /healthz HTTP/1.1\r\nLong: {}\r\n\r\n", "x".repeat(200_000));
    assert_answer(connect(&registry, long_head), 431, "Too Large");
    assert_answer(connect(&registry, "\0\0\0\r\n\r\n"), 400, "Bad Request");
    assert!(registry.archives().is_empty());
}

#[test]
fn a_client_past_the_rate_limit_holds_up_no_other() {
    let registry = Registry::start_with(&["--rate-limit=1", "--client-header=X-Forwarded-For"]);
    let status = |line, client| registry.request(line, &[("X-Forwarded-For", client)], b"").0;
    let discover = |client| status("GET /.well-known/terraform.json", client);
    assert!((0..1000).any(|_| discover("192.0.2.1") == 429));
    assert!((0..5).any(|_| discover("192.0.2.9, 192.0.2.1") == 429));
    assert_eq!((discover("192.0.2.2"), status("GET /readyz", "192.0.2.1")), (200, 200));
}

#[test]
fn links_begin_with_the_public_url_and_expire() {
    let registry =
        Registry::start_with(&["--public-url=https://example.test/", "--link-lifetime=1"]);
    publish(&registry, APP, "1.0.0");
    let link = &registry.head(LOCATE, &[]).headers["x-terraform-get"];
    let line = format!("GET {}", link.strip_prefix("https://example.test").unwrap());
    eventually(|| registry.request(&line, &[], b"").0 != 200);
    let (status, answer) = registry.replica(0).call("", &line, Value::Null);
    assert!(status == 403 && answer.to_string().contains("expired"), "{status} {answer}");
    registry.admin(["serve", "--public-url=https://example.test/a"]).exits(2).says("at the root");
}

#[test]
fn metrics_hold_no_name_and_the_log_no_secret() {
    let mut registry = Registry::start();
    publish(&registry, APP, "1.0.0");
    let link = registry.head(LOCATE, &[]).headers["x-terraform-get"].clone();
    let path = link.split_once(&registry.host).unwrap().1;
    assert_eq!(registry.request(&format!("GET {path}"), &[], b"").0, 200);
    assert_eq!(registry.request("HUSH /hush/\"\\", &[], b"").0, 404);

    let metrics = String::from_utf8(registry.request("GET /metrics", &[], b"").1).unwrap();
    let count = r#"wardian_registry_requests_total{area="download",method="GET",status="200"} 1"#;
    assert!(metrics.contains(count), "{metrics}");
    assert!(!metrics.to_lowercase().contains("hush") && !metrics.contains("acme"), "{metrics}");

    assert!(registry.stop(Signal::TERM).success());
    let (log, signature) = (registry.log(), &link.split_once("signature=").unwrap().1[..64]);
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["path"] == LOCATE && line["status"] == 204), "{log}");
    assert!(!log.contains(signature) && !log.contains(&registry.token), "{log}");
}

#[test]
fn a_hangup_brings_in_a_renewed_certificate_but_not_a_broken_one() {
    let registry = Registry::start();
    let path = |name| registry.dir().join(name);
    let issue = |copy| {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        fs::write(path("key.pem"), issued.signing_key.serialize_pem()).unwrap();
        fs::write(path("cert.pem"), issued.cert.pem()).unwrap();
        fs::copy(path("cert.pem"), path(copy)).unwrap();
    };
    issue("first.pem");
    let flags = ["--tls-cert=cert.pem".to_owned(), "--tls-key=key.pem".to_owned()];
    let secure = Replica::start(&registry.backend, registry.dir(), "127.0.0.1:0", &flags);
    let log_in_trusting = |name| {
        let mut login = registry.publisher.command(["login", &secure.host, "--token-stdin"]);
        Run::with_input(login.env("SSL_CERT_FILE", path(name)), &registry.token)
    };
    let hang_up = |logged| {
        kill_process(secure.pid(), Signal::HUP).unwrap();
        eventually(|| registry.log().contains(logged));
    };
    assert_eq!(secure.request("GET /healthz", &[], b"").0, 426);

    fs::write(path("key.pem"), "").unwrap();
    hang_up("keeping the old certificate");
    log_in_trusting("first.pem").exits(0);

    issue("second.pem");
    hang_up("read the certificate again");
    log_in_trusting("second.pem").exits(0);
    log_in_trusting("first.pem").exits(1).says("certificate");
}

#[test]
fn a_stop_waits_for_the_upload_in_progress() {
    let mut registry = Registry::start();
    let idle = connect(&registry, "");
    let (mut upload, archive) =
        begin_upload(&registry, |length| sized(length) + "\r\nExpect: 100-continue");
    upload.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    kill_process(registry.replica(0).pid(), Signal::TERM).unwrap();
    assert_eq!((&idle).read(&mut [0]).unwrap(), 0);
    upload.write_all(&archive).unwrap();
    assert_answer(upload, 201, "envelope");
    assert!(registry.stop(Signal::TERM).success());
}

#[test]
fn a_replica_without_its_storage_is_alive_but_not_ready() {
    let registry = Registry::start_with(&["--storage=here"]);
    let status = |line| registry.request(line, &[], b"").0;
    assert_eq!(status("GET /readyz"), 200);
    let [here, away] = ["here", "away"].map(|name| registry.dir().join(name));
    fs::rename(&here, &away).unwrap();
    eventually(|| status("GET /readyz") == 503);
    assert_eq!(status("GET /livez"), 200);
    fs::rename(away, here).unwrap();
    eventually(|| status("GET /healthz") == 200);
}
