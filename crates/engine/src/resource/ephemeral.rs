//! Ephemeral resources, which stay open until the walk ends.

use std::time::SystemTime;

use parking_lot::Mutex;
use wardian_plan::Activity;
use wardian_provider::Lease;
use wardian_state::ObjectAddr;
use wardian_value::{Marks, Value};

use super::Site;
use crate::graph::NodeId;
use crate::walk::{Attempt, Failed, Walk};

#[derive(Default)]
pub struct Leases(Mutex<Vec<Held>>);

struct Held {
    node: NodeId,
    addr: ObjectAddr,
    lease: Lease,
}

impl Held {
    fn site<'s>(&self, walk: &'s Walk<'s>) -> Attempt<Site<'s>> {
        let resource = walk.program.resource(self.node).ok_or(Failed)?;
        Ok(Site::stored(walk, self.node, resource, self.addr.clone()))
    }

    fn renew(&mut self, walk: &Walk<'_>) -> Attempt<Value> {
        let site = self.site(walk)?;
        self.lease.renew_at = None;
        site.during(Activity::Renew, &site.null(), || {
            let answer =
                walk.provider(site.resource.provider)?.renew(site.subject(), &self.lease.private);
            self.lease = site.accept(answer, &[])?;
            Ok(site.null())
        })
    }

    fn close(&self, walk: &Walk<'_>) -> Attempt<Value> {
        let site = self.site(walk)?;
        site.during(Activity::Close, &site.null(), || {
            let problems =
                walk.provider(site.resource.provider)?.close(site.subject(), &self.lease.private);
            site.accept_problems(problems, &[]).map(|()| site.null())
        })
    }
}

impl Leases {
    pub fn renew_due(&self, walk: &Walk<'_>) {
        let mut all = self.0.lock();
        let due = all
            .iter_mut()
            .filter(|held| held.lease.renew_at.is_some_and(|at| at <= SystemTime::now()));
        due.for_each(|held| _ = held.renew(walk));
    }

    /// Last opened, first closed.
    pub fn close_all(&self, walk: &Walk<'_>) {
        self.0.lock().drain(..).rev().for_each(|held| _ = held.close(walk));
    }
}

impl Site<'_> {
    /// Opens the instance, unless its configuration is not known yet.
    pub fn open_ephemeral(&self) -> Attempt<Value> {
        let config = self.config()?;
        let value = if config.is_wholly_known() {
            self.validate(&config)?;
            let provider = self.provider()?;
            self.during(Activity::Open, &self.null(), || {
                let opened =
                    self.accept(provider.open(self.subject(), &config.plain()), &[&config])?;
                let held = Held { node: self.node, addr: self.addr.clone(), lease: opened.lease };
                self.walk.leases.0.lock().push(held);
                self.check_complete(&opened.value)?;
                Ok(self.marked_like(opened.value, &config).marked(Marks::EPHEMERAL))
            })?
        } else {
            self.unknown().marked(Marks::EPHEMERAL)
        };
        self.check_postconditions(&value).map(|()| value)
    }
}
