//! How a client and a provider's process find each other.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

/// The variable, with its value, that tells a provider that a client has started it.
pub const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");
/// Lists the protocols that the client speaks, with commas between.
pub const VERSIONS_VARIABLE: &str = "PLUGIN_PROTOCOL_VERSIONS";
/// Where the provider is to put its socket.
pub const SOCKET_DIR_VARIABLE: &str = "PLUGIN_UNIX_SOCKET_DIR";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    V5 = 5,
    V6 = 6,
}

impl Protocol {
    pub fn from_number(number: u8) -> Option<Self> {
        [Self::V5, Self::V6].into_iter().find(|&protocol| protocol as u8 == number)
    }
}

/// The first line that a provider prints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handshake {
    pub protocol: Protocol,
    pub socket: PathBuf,
    /// The server's certificate in unpadded base64 of DER, or empty without TLS.
    pub certificate: String,
}

impl FromStr for Handshake {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let parts: Vec<_> = line.trim_end().split('|').collect();
        let ["1", version, network, address, rest @ ..] = &parts[..] else {
            return Err("its first line of output is not a plugin handshake".into());
        };
        let Some(protocol) = version.parse().ok().and_then(Protocol::from_number) else {
            return Err(format!("it speaks plugin protocol {version:?}, and not 5 or 6"));
        };
        if *network != "unix" || rest.first() != Some(&"grpc") {
            return Err("it does not offer gRPC on a Unix socket".into());
        }
        let certificate = rest.get(1).copied().unwrap_or_default().to_owned();
        Ok(Self { protocol, socket: address.into(), certificate })
    }
}

impl fmt::Display for Handshake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { protocol, socket, certificate } = self;
        write!(f, "1|{}|unix|{}|grpc|{certificate}", *protocol as u8, socket.display())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_read_as_it_is_written() {
        let line = "1|6|unix|/tmp/plugin1|grpc|";
        assert_eq!(format!("{line}\r\n").parse::<Handshake>().unwrap().to_string(), line);
    }

    #[test]
    fn other_protocols_and_transports_are_named() {
        let fault = |line: &str| line.parse::<Handshake>().unwrap_err();
        assert!(fault("hello").contains("not a plugin handshake"));
        assert!(fault("1|4|unix|/s|netrpc").contains("protocol \"4\""));
        assert!(fault("1|5|tcp|127.0.0.1:1|grpc").contains("Unix socket"));
    }
}
