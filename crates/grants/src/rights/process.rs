//! What only a stock provider asks, being a process: connections whose requests cannot be seen,
//! a whole environment, and leave to run where it cannot be confined.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use wardian_addr::ProviderAddr;

use super::Rights;
use crate::hosts::Pattern;
use crate::{Actor, Capabilities, Reach, Refusal, paths};

/// The file in `WARDIAN_HOME` by which a user opts in to unconfined providers.
const OPT_IN: &str = "allow-unconfined";

impl Rights {
    /// A tunnel carries any protocol, so a grant of either scheme covers it.
    pub fn may_tunnel(&self, actor: Actor<'_>, host: &str, port: u16) -> Result<Reach, Refusal> {
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        let is_local = host == "localhost" || address.is_ok_and(|it| it.is_loopback());
        let schemes = match port == 80 || is_local && port != 443 {
            true => ["http", "https"],
            false => ["https", "http"],
        };
        let [likely, other] = schemes.map(|scheme| self.may_connect(actor, scheme, host, port));
        likely.iter().chain(&other).max().copied().map_or(likely, Ok)
    }

    /// A name can carry data out, so it is looked up only if some port of it may be reached.
    pub fn may_look_up(&self, actor: Actor<'_>, name: &str) -> Result<(), Refusal> {
        let Some(bounds) = self.bounds(actor) else { return Ok(()) };
        let configured = match actor {
            Actor::Stock { configured, .. } => configured,
            _ => Capabilities::NONE,
        };
        let hosts = bounds.granted.hosts.iter().chain(&configured.hosts);
        let mut ports = hosts.filter_map(|host| Pattern::parse(host)?.port());
        match ports.any(|port| self.may_tunnel(actor, name, port).is_ok()) {
            true => Ok(()),
            false => self.may_tunnel(actor, name, 443).map(drop),
        }
    }

    /// Where a path ends, after every `..` and link.
    pub fn real(&self, path: &Path) -> io::Result<PathBuf> {
        paths::resolve(&self.root, path)
    }

    /// Places that must not become readable merely by lying in a directory of programs.
    pub fn private_places(&self) -> Vec<PathBuf> {
        let project = self.settings.path().parent().map(Path::to_owned);
        let mut places = self.protected.read().clone();
        places.extend([self.root.clone()].into_iter().chain(project));
        places.iter().flat_map(|place| self.real(place)).collect()
    }

    /// `cause` says why this system cannot confine the provider.
    pub fn may_run_unconfined(&self, provider: &ProviderAddr, cause: &str) -> Result<(), Refusal> {
        let refuse = |rule: &str| {
            let act = format!("run on this system, which cannot confine it ({cause})");
            Refusal::new(format_args!("Provider {provider}"), &act, rule)
        };
        if let Some(ceiling) = self.settings.ceiling().filter(|it| !it.allows_unconfined()) {
            return Err(refuse("the ceiling does not allow it").advising(format_args!(
                "Its operator can add `allow_unconfined = true` at the top of {}.",
                ceiling.path().display()
            )));
        }
        let project = self.settings.path().parent().unwrap_or(&self.root);
        let opt_in = self.home.join(OPT_IN);
        if self.real(&self.home).is_ok_and(|home| home.starts_with(project)) {
            Err(refuse("WARDIAN_HOME is inside the project, so an opt-in there does not count"))
        } else if opt_in.is_file() {
            Ok(())
        } else {
            Err(refuse("you have not opted in").advising(
                "To let stock providers use all your files and the network, on this machine, \
                 run:\n  wardian grant --unconfined",
            ))
        }
    }

    /// Opts this user in to unconfined providers. Returns the file that records it.
    pub fn opt_in_to_unconfined(wardian_home: &Path) -> io::Result<PathBuf> {
        let path = wardian_home.join(OPT_IN);
        let text = "While this file exists, stock providers run unconfined if this system cannot \
                    confine them.\n";
        fs::create_dir_all(wardian_home).and_then(|()| fs::write(&path, text)).map(|()| path)
    }
}
