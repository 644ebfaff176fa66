//! The limit on how fast one client may ask.

use std::convert::Infallible;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;

const DEFAULT_PER_SECOND: u32 = 2000;
/// A client that has been quiet may spend this long's allowance at once.
const BURST: Duration = Duration::from_secs(5);
const CLIENTS: usize = 20_000;

pub(super) struct RateLimit {
    /// What one request costs. `None` when there is no limit.
    interval: Option<Duration>,
    spares_loopback: bool,
    /// For each client, the time up to which it has spent its allowance.
    spent: Cache<IpAddr, Arc<Mutex<Duration>>>,
}

impl RateLimit {
    /// Unless a limit is given, loopback has none: it may be a proxy that speaks for everyone.
    pub(super) fn new(per_second: Option<u32>) -> Self {
        Self {
            interval: Duration::from_secs(1).checked_div(per_second.unwrap_or(DEFAULT_PER_SECOND)),
            spares_loopback: per_second.is_none(),
            spent: Cache::new(CLIENTS),
        }
    }

    /// `now` counts from any fixed moment.
    pub(super) fn allows(&self, client: IpAddr, now: Duration) -> bool {
        let Some(interval) = self.interval else { return true };
        let client = match client.to_canonical() {
            address if address.is_loopback() && self.spares_loopback => return true,
            // One machine commonly has a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        let Ok(spent) =
            self.spent.get_or_insert_with(&client, || Ok::<_, Infallible>(Arc::default()));
        let mut spent = spent.lock();
        let after = now.max(*spent) + interval;
        let is_allowed = after <= now + BURST;
        if is_allowed {
            *spent = after;
        }
        is_allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(limit: &RateLimit, client: &str, second: u64) -> usize {
        let (client, now) = (client.parse().unwrap(), Duration::from_secs(second));
        (0..20_000).filter(|_| limit.allows(client, now)).count()
    }

    #[test]
    fn each_client_gets_a_burst_and_then_the_rate() {
        let limit = RateLimit::new(Some(10));
        assert_eq!(allowed(&limit, "192.0.2.1", 0), 50);
        assert_eq!(allowed(&limit, "::ffff:192.0.2.1", 1), 10);
        assert_eq!(allowed(&limit, "192.0.2.1", 1000), 50);
        assert_eq!(allowed(&limit, "2001:db8::1", 0), 50);
        assert_eq!(allowed(&limit, "2001:db8::2", 0), 0);
        assert_eq!(allowed(&limit, "127.0.0.1", 0), 50);
    }

    #[test]
    fn the_default_spares_loopback_and_zero_spares_all() {
        assert_eq!(allowed(&RateLimit::new(None), "192.0.2.1", 0), 10_000);
        assert_eq!(allowed(&RateLimit::new(None), "::1", 0), 20_000);
        assert_eq!(allowed(&RateLimit::new(Some(0)), "192.0.2.1", 0), 20_000);
    }
}
