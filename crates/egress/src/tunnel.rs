//! Connections for a stock provider, which Wardian decides, makes and then hands over.
//!
//! The provider asks for a name and later for an address. Only Wardian answers the first, so it
//! knows which name an address stands for.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::Arc;

use hyper_util::client::proxy::matcher::Intercept;
use parking_lot::Mutex;
use url::Url;
use wardian_grants::{Act, Actor, Reach, Refusal, Rights};

use crate::caller::require_named;
use crate::{address, client};

/// A name that only a proxy can look up gets an address from this reserved range.
const STAND_INS: Ipv4Addr = Ipv4Addr::new(240, 0, 0, 1);

const MAX_ADDRESSES: usize = 1 << 16;
const MAX_NAMES_OF_ONE_ADDRESS: usize = 1 << 14;
const MAX_PROXY_ANSWER: usize = 16 << 10;

/// The outer error is a refusal, and the inner one is the network's.
type Decided<T> = Result<io::Result<T>, Refusal>;

pub struct Tunnels {
    rights: Arc<Rights>,
    book: Mutex<Book>,
}

/// The answers that the provider has been given.
#[derive(Default)]
struct Book {
    names: HashMap<IpAddr, BTreeSet<String>>,
    stand_ins: HashMap<String, IpAddr>,
}

impl Tunnels {
    pub fn new(rights: Arc<Rights>) -> Self {
        Self { rights, book: Mutex::default() }
    }

    /// The addresses of a name, which is in lower case and has no dot at its end. It blocks.
    pub fn look_up(&self, actor: Actor<'_>, name: &str) -> Decided<Vec<IpAddr>> {
        let act = Act::Connection { host: name, port: None };
        self.rights.recorded(actor, act, self.rights.may_look_up(actor, name))?;
        Ok(self.addresses(name))
    }

    /// Connects, directly or through the user's proxy. It blocks.
    pub fn connect(&self, actor: Actor<'_>, to: SocketAddr) -> Decided<TcpStream> {
        let to = SocketAddr::new(to.ip().to_canonical(), to.port());
        let (host, decision) = self.decide(actor, to);
        let act = Act::Connection { host: &host, port: Some(to.port()) };
        self.rights.recorded(actor, act, decision)?;
        let route = origin(&host, to.port()).and_then(|origin| proxy(&origin));
        let is_stand_in = self.book.lock().stand_ins.get(&host) == Some(&to.ip());
        let addresses = match route {
            Err(error) => return Ok(Err(error)),
            Ok(Some((proxy, intercept))) => {
                return Ok(through(&proxy, &intercept, &format!("{host}:{}", to.port())));
            }
            Ok(_) if is_stand_in => (&*host, to.port()).to_socket_addrs().map(Vec::from_iter),
            Ok(_) => Ok(vec![to]),
        };
        for address in addresses.iter().flatten() {
            self.guard(actor, &literal(address.ip()), to.port())?;
        }
        Ok(addresses.and_then(dial))
    }

    fn addresses(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        let found = match proxy(&origin(name, 443)?)? {
            Some(_) => None,
            None => Some(Vec::from_iter((name, 0).to_socket_addrs()?.map(|it| it.ip()))),
        };
        let mut book = self.book.lock();
        let is_crowded = |address| {
            book.names.get(address).is_some_and(|it| it.len() >= MAX_NAMES_OF_ONE_ADDRESS)
        };
        if book.names.len() >= MAX_ADDRESSES || found.iter().flatten().any(is_crowded) {
            return Err(io::Error::other("too many names have been looked up"));
        }
        let next = Ipv4Addr::from_bits(STAND_INS.to_bits() + book.stand_ins.len() as u32);
        let found = found
            .unwrap_or_else(|| vec![*book.stand_ins.entry(name.into()).or_insert(next.into())]);
        for address in &found {
            book.names.entry(address.to_canonical()).or_default().insert(name.into());
        }
        Ok(found)
    }

    /// The host that an address is taken for: the first that is granted, or else the likeliest.
    fn decide(&self, actor: Actor<'_>, to: SocketAddr) -> (String, Result<(), Refusal>) {
        let mut hosts =
            Vec::from_iter(self.book.lock().names.get(&to.ip()).into_iter().flatten().cloned());
        hosts.push(literal(to.ip()));
        if to.ip() == Ipv4Addr::LOCALHOST || to.ip().is_ipv6() && to.ip().is_loopback() {
            hosts.push("localhost".into());
        }
        let check = |host: &str| {
            self.rights.may_tunnel(actor, host, to.port())?;
            self.guard(actor, host, to.port())?;
            self.guard(actor, &literal(to.ip()), to.port())
        };
        let host = hosts.swap_remove(hosts.iter().position(|it| check(it).is_ok()).unwrap_or(0));
        let decision = check(&host);
        (host, decision)
    }

    /// Refuses a link-local or metadata address that no grant names.
    fn guard(&self, actor: Actor<'_>, host: &str, port: u16) -> Result<(), Refusal> {
        match origin(host, port) {
            Ok(url)
                if address::is_guarded_host(&url)
                    && self.rights.may_tunnel(actor, host, port) != Ok(Reach::Named) =>
            {
                require_named(&self.rights, actor, &url)
            }
            _ => Ok(()),
        }
    }
}

/// An address as a URL spells it.
fn literal(address: IpAddr) -> String {
    if address.is_ipv6() { format!("[{address}]") } else { address.to_string() }
}

/// The scheme, which chooses the proxy variable, has to be guessed from the port.
fn origin(host: &str, port: u16) -> io::Result<Url> {
    let scheme = if port == 80 { "http" } else { "https" };
    Url::parse(&format!("{scheme}://{host}:{port}")).map_err(io::Error::other)
}

/// A machine's own services are never behind a proxy.
fn proxy(origin: &Url) -> io::Result<Option<(Url, Intercept)>> {
    match address::is_loopback(origin) || address::is_guarded_host(origin) {
        true => Ok(None),
        false => client::intercept(origin, None).map_err(io::Error::other),
    }
}

fn dial(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let mut outcome = Err(io::ErrorKind::HostUnreachable.into());
    for address in addresses {
        outcome =
            outcome.or_else(|_| TcpStream::connect_timeout(&address, client::CONNECT_TIMEOUT));
    }
    outcome
}

fn through(proxy: &Url, intercept: &Intercept, target: &str) -> io::Result<TcpStream> {
    if proxy.scheme() != "http" {
        return Err(io::Error::other(
            "a stock provider needs a proxy whose URL starts with http://",
        ));
    }
    let mut stream = dial(proxy.socket_addrs(|| None)?)?;
    let login = intercept.basic_auth().and_then(|value| value.to_str().ok());
    let login = login.map(|it| format!("Proxy-Authorization: {it}\r\n")).unwrap_or_default();
    let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n");
    stream.write_all(request.as_bytes())?;
    stream.set_read_timeout(Some(client::CONNECT_TIMEOUT))?;
    // Byte by byte, since what follows the head is the provider's.
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") {
        if head.len() == MAX_PROXY_ANSWER {
            return Err(io::Error::other("the proxy's answer is too long"));
        }
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    stream.set_read_timeout(None)?;
    match String::from_utf8_lossy(&head).split_whitespace().nth(1).map(str::parse::<u16>) {
        Some(Ok(200..300)) => Ok(stream),
        Some(Ok(status)) => Err(io::Error::other(format!("the proxy answered {status}"))),
        _ => Err(io::Error::other("the proxy does not speak HTTP")),
    }
}

#[cfg(test)]
mod tests {
    use wardian_grants::{Capabilities, Settings};

    use super::*;

    /// Only decides: nothing is looked up or dialled.
    fn allows(hosts: &str, name: Option<&str>, to: &str) -> bool {
        let text = format!("providers.'hashicorp/vault'.hosts = [{hosts}]");
        let settings = Settings::parse("wardian.toml", text).unwrap();
        let tunnels = Tunnels::new(Rights::new(".", settings, "home").into());
        let to: SocketAddr = to.parse().unwrap();
        tunnels.book.lock().names.insert(to.ip(), name.map(String::from).into_iter().collect());
        let configured = &Capabilities {
            hosts: vec!["https://cluster.test:6443".into(), "http://169.254.169.254".into()],
            ..Default::default()
        };
        let actor = Actor::Stock { address: &"hashicorp/vault".parse().unwrap(), configured };
        tunnels.decide(actor, to).1.is_ok()
    }

    #[test]
    fn an_address_is_judged_by_the_name_that_led_to_it_and_by_its_port() {
        assert!(allows("'https://*.a.test'", Some("x.a.test"), "192.0.2.1:443"));
        assert!(!allows("'https://*.a.test'", Some("x.a.test"), "192.0.2.1:80"));
        assert!(!allows("'https://*.a.test'", None, "192.0.2.1:443"));
        assert!(allows("'http://localhost:81'", None, "[::1]:81"));
        assert!(!allows("'http://localhost:81'", None, "127.0.0.2:81"));
        assert!(allows("'@configured'", Some("cluster.test"), "192.0.2.1:6443"));
        assert!(!allows("'https://a.test'", Some("cluster.test"), "192.0.2.1:6443"));
    }

    #[test]
    fn only_a_grant_that_names_it_covers_a_metadata_address() {
        let metadata = "169.254.169.254:80";
        assert!(!allows("'*', '@configured'", None, metadata));
        assert!(!allows("'http://a.test'", Some("a.test"), metadata));
        assert!(allows("'http://169.254.169.254'", None, metadata));
    }
}
