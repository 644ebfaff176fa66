//! `time_static`

use wardian_sdk::{Context, Plan, Resource, Result, Schema, Value};

use crate::moment::{given_or_now, is_timestamp};
use crate::parts::with_parts;
use crate::{IMPORTED_TRIGGERS, Time, Triggers};

with_parts! {
    /// A timestamp that is taken once and then kept.
    struct Static {
        /// The timestamp, in RFC 3339 form. It defaults to the time of creation.
        #[wardian(optional, computed, replace, validate = is_timestamp)]
        rfc3339: Option<String>,
        /// Any change to these replaces the resource.
        #[wardian(replace)]
        triggers: Triggers,
        /// The same as `rfc3339`.
        #[wardian(computed)]
        id: Option<String>,
    }
    /// The year of `rfc3339`.
    parts
}

impl Static {
    fn work_out(&mut self) -> Result {
        let moment = given_or_now(&mut self.rfc3339)?;
        self.set_parts(moment);
        self.id = self.rfc3339.clone();
        Ok(())
    }
}

impl Resource for Static {
    type Provider = Time;
    const TYPE_NAME: &str = "time_static";
    const STATE_ONLY: bool = true;

    fn plan(plan: &mut Plan<Self>) -> Result {
        if plan.prior.is_none() && plan.get(Self::RFC3339).is_some() {
            // Triggers may be partly unknown, which the struct cannot hold.
            let triggers = plan.value(Self::TRIGGERS).clone();
            plan.set_value(Self::TRIGGERS, Value::Null);
            let mut planned = plan.to_struct()?;
            planned.work_out()?;
            plan.set_all(planned);
            plan.set_value(Self::TRIGGERS, triggers);
        }
        Ok(())
    }

    fn create(&mut self, _: &mut Context<Time>) -> Result {
        self.work_out()
    }

    fn import(id: &str, _: &mut Context<Time>) -> Result<Self> {
        let mut imported = Self {
            rfc3339: Some(id.into()),
            triggers: IMPORTED_TRIGGERS,
            ..Self::with_defaults()?
        };
        imported.work_out().map(|()| imported)
    }
}
