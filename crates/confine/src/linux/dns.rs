//! The only name server that a provider can reach. It speaks RFC 1035 over TCP, and knows only
//! the addresses of names that are granted.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream};

use crate::policy::Policy;

/// Nothing listens here. A connection to it is recognised and answered by Wardian.
pub const SERVER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 53, 53, 53)), 53);

const HEADER: usize = 12;
const MAX_ANSWERS: usize = 64;

const A: u16 = 1;
const AAAA: u16 = 28;

#[derive(Clone, Copy)]
enum Failure {
    Temporary = 2,
    NoSuchName = 3,
    NotImplemented = 4,
}

/// Two ends of one TCP connection, since resolvers expect no other kind of socket.
pub fn pair() -> io::Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let near = TcpStream::connect(listener.local_addr()?)?;
    loop {
        let (far, from) = listener.accept()?;
        if from == near.local_addr()? {
            return Ok((near, far));
        }
    }
}

/// Answers until the provider hangs up or sends nonsense.
pub fn serve(mut stream: TcpStream, policy: &Policy) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let look_up = |name: &str| match policy.look_up(name) {
        Some(Ok(addresses)) => Ok(addresses),
        // The standard library gives only the words for `EAI_AGAIN`, which are glibc's or musl's.
        Some(Err(error))
            if ["Temporary", "Try again"].iter().any(|it| error.to_string().contains(it)) =>
        {
            Err(Failure::Temporary)
        }
        // SDKs give up at once on this, where they would retry another failure.
        _ => Err(Failure::NoSuchName),
    };
    loop {
        let mut length = [0; 2];
        stream.read_exact(&mut length)?;
        let mut query = vec![0; u16::from_be_bytes(length).into()];
        stream.read_exact(&mut query)?;
        let reply = reply(&query, look_up).ok_or(io::ErrorKind::InvalidData)?;
        stream.write_all(&[&(reply.len() as u16).to_be_bytes(), &*reply].concat())?;
    }
}

fn reply(query: &[u8], look_up: impl Fn(&str) -> Result<Vec<IpAddr>, Failure>) -> Option<Vec<u8>> {
    let (name, kind, end) = question(query)?;
    let found =
        if [A, AAAA].contains(&kind) { look_up(&name) } else { Err(Failure::NotImplemented) };
    let code = found.as_ref().map_or_else(|failure| *failure as u8, |_| 0);
    let records = found.iter().flatten().filter_map(|address| match (address, kind) {
        (IpAddr::V4(address), A) => Some(address.octets().to_vec()),
        (IpAddr::V6(address), AAAA) => Some(address.octets().to_vec()),
        _ => None,
    });
    let records = Vec::from_iter(records.take(MAX_ANSWERS));
    // A recursive answer, to one question.
    let mut reply = vec![query[0], query[1], 0x81, 0x80 | code, 0, 1, 0, records.len() as u8];
    reply.extend([0; 4].iter().chain(&query[HEADER..end]));
    for record in records {
        // The name in the question, the type, the class IN, no time to live, and the length.
        reply.extend([0xc0, HEADER as u8, 0, kind as u8, 0, 1, 0, 0, 0, 0, 0, record.len() as u8]);
        reply.extend(record);
    }
    Some(reply)
}

/// The first question's name and type, and where it ends.
fn question(query: &[u8]) -> Option<(String, u16, usize)> {
    let (mut labels, mut at) = (Vec::new(), HEADER);
    while let length @ 1.. = usize::from(*query.get(at)?) {
        let label =
            query.get(at + 1..at + 1 + length).filter(|_| length < 64 && at < HEADER + 255)?;
        labels.push(String::from_utf8_lossy(label).to_ascii_lowercase());
        at += 1 + length;
    }
    let [high, low, _, _] = *query.get(at + 1..)?.first_chunk()?;
    Some((labels.join("."), u16::from_be_bytes([high, low]), at + 5))
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUERY: &[u8] = b"\x12\x34\x01\0\0\x01\0\0\0\0\0\0\x01A\x04test\0\0\x01\0\x01";

    fn look_up(name: &str) -> Result<Vec<IpAddr>, Failure> {
        assert_eq!(name, "a.test");
        Ok(vec!["192.0.2.7".parse().unwrap(), "2001:db8::7".parse().unwrap()])
    }

    #[test]
    fn an_answer_has_the_addresses_of_the_type_that_was_asked_for() {
        let expected = b"\x12\x34\x81\x80\0\x01\0\x01\0\0\0\0\x01A\x04test\0\0\x01\0\x01\
                         \xc0\x0c\0\x01\0\x01\0\0\0\0\0\x04\xc0\0\x02\x07";
        assert_eq!(reply(QUERY, look_up).unwrap(), expected);
        assert_eq!(reply(QUERY, |_| Err(Failure::NoSuchName)).unwrap()[3..8], [0x83, 0, 1, 0, 0]);
    }

    #[test]
    fn a_query_that_is_cut_short_gets_no_answer() {
        assert!((0..QUERY.len()).all(|length| reply(&QUERY[..length], look_up).is_none()));
    }
}
