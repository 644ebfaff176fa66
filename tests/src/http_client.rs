//! One HTTP/1.0 request on a connection of its own, with nothing added, followed or repeated.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::TcpStream;

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// Names are in lower case.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// A body that is not JSON comes back as a string.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| self.text().into())
    }
}

/// Sends a line such as `GET /path` to `HOST:PORT`, with `Host` and `Content-Length` as well.
pub fn ask(host: &str, line: &str, headers: &[(&str, &str)], body: &[u8]) -> io::Result<Answer> {
    let usual = [("Host", host), ("Content-Length", &body.len().to_string())];
    ask_exactly(host, line, &[&usual, headers].concat(), body)
}

/// The same, with these headers alone.
pub fn ask_exactly(
    host: &str,
    line: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> io::Result<Answer> {
    let headers = String::from_iter(headers.iter().flat_map(|(k, v)| [k, ": ", v, "\r\n"]));
    let head = format!("{line} HTTP/1.0\r\n{headers}\r\n");
    let (mut stream, mut answer) = (TcpStream::connect(host)?, Vec::new());
    stream.write_all(&[head.as_bytes(), body].concat())?;
    stream.read_to_end(&mut answer)?;
    parse(answer).ok_or(io::ErrorKind::UnexpectedEof.into())
}

fn parse(mut answer: Vec<u8>) -> Option<Answer> {
    let body = answer.split_off(answer.windows(4).position(|four| four == b"\r\n\r\n")? + 4);
    let head = String::from_utf8_lossy(&answer);
    let headers = head.lines().filter_map(|line| line.split_once(": "));
    let headers = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    Some(Answer { status: head.split(' ').nth(1)?.parse().ok()?, headers, body })
}
