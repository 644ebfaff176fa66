//! The hidden first line of a pull request's body, which is all that is remembered between runs.

use std::collections::BTreeSet;
use std::fmt;

use wardian_package::Version;

use super::git::short_digest;
use crate::Usage;

const START: &str = "<!-- wardian-bump v1 ";
const END: &str = " -->";

pub(crate) struct Marker {
    /// Identifies the runs that look after the request.
    pub(crate) owner: String,
    /// Each as `DIGEST:VERSION`, where the digest begins with that of the package.
    offers: BTreeSet<String>,
}

impl Marker {
    pub(crate) fn new<'a>(
        owner: &str,
        offers: impl Iterator<Item = (&'a Usage, &'a Version)>,
    ) -> Self {
        let offers = offers.map(|(usage, version)| {
            let [package, address] = [&usage.package(), &usage.address].map(short_digest);
            format!("{package}{address:.4}:{version}")
        });
        Self { owner: owner.to_owned(), offers: offers.collect() }
    }

    pub(crate) fn of(body: &str) -> Option<Self> {
        let line = body.lines().find_map(|line| line.strip_prefix(START)?.strip_suffix(END))?;
        let mut words = line.split(' ').map(str::to_owned);
        Some(Self { owner: words.next()?, offers: words.collect() })
    }

    /// Whether declining this request declined all that `other` offers.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.offers.is_superset(&other.offers)
    }

    pub(crate) fn offers(&self, address: &str) -> bool {
        let digest = short_digest(address);
        self.offers.iter().any(|offer| offer.starts_with(&digest))
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{START}{}", self.owner)?;
        self.offers.iter().try_for_each(|offer| write!(f, " {offer}"))?;
        f.write_str(END)
    }
}
