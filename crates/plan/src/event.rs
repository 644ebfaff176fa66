//! Progress, as the engine reports it while it works.

use std::time::Duration;

use wardian_state::ObjectAddr;
use wardian_value::Value;

/// Receives events from many threads at once.
pub trait Observer: Sync {
    fn observe(&self, addr: &ObjectAddr, event: Event<'_>);
}

/// Values in events carry their marks.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// With the object as it was, or null.
    Started(Activity, &'a Value),
    /// With the object as it is now, or null.
    Finished(Activity, &'a Value, Duration),
    Failed(Activity, Duration),
    ProvisionerStarted(&'a str),
    /// The provisioner's kind, and one line that is safe to show.
    ProvisionerOutput(&'a str, &'a str),
    ProvisionerFinished {
        kind: &'a str,
        succeeded: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Refresh,
    Read,
    Import,
    Create,
    Update,
    Delete,
    Forget,
    Open,
    Renew,
    Close,
}
