//! `time_offset`

use wardian_sdk::{Attribute, Context, Draft, Plan, Resource, Result, Schema};

use crate::moment::{DAY, HOUR, MINUTE, given_or_now, is_timestamp};
use crate::parts::with_parts;
use crate::{IMPORTED_TRIGGERS, Time, Triggers, bad_import_id, imported_numbers};

with_parts! {
    /// A timestamp at some distance from another, which is taken once and then kept.
    struct Offset {
        /// The timestamp to start from, in RFC 3339 form. It defaults to the time of creation.
        #[wardian(optional, computed, stable, validate = is_timestamp)]
        base_rfc3339: Option<String>,
        /// Years to add. Any offset may be negative, and at least one must be set.
        offset_years: Option<i64>,
        /// Months to add.
        offset_months: Option<i64>,
        /// Days to add.
        offset_days: Option<i64>,
        /// Hours to add.
        offset_hours: Option<i64>,
        /// Minutes to add.
        offset_minutes: Option<i64>,
        /// Seconds to add.
        offset_seconds: Option<i64>,
        /// Any change to these replaces the resource.
        #[wardian(replace)]
        triggers: Triggers,
        /// The base timestamp.
        #[wardian(computed)]
        id: String,
        /// The base with the offsets added, in RFC 3339 form.
        #[wardian(computed)]
        rfc3339: String,
    }
    /// The year of `rfc3339`.
    parts
}

const OFFSETS: [Attribute<Offset, Option<i64>>; 6] = [
    Offset::OFFSET_YEARS,
    Offset::OFFSET_MONTHS,
    Offset::OFFSET_DAYS,
    Offset::OFFSET_HOURS,
    Offset::OFFSET_MINUTES,
    Offset::OFFSET_SECONDS,
];

impl Offset {
    fn work_out(&mut self) -> Result {
        let base = given_or_now(&mut self.base_rfc3339)?;
        // The order matters at the end of a month, and this is the stock provider's.
        let moment = base
            .plus(self.offset_days.unwrap_or(0), DAY)?
            .plus(self.offset_hours.unwrap_or(0), HOUR)?
            .plus(self.offset_minutes.unwrap_or(0), MINUTE)?
            .plus_months(self.offset_months.unwrap_or(0))?
            .plus(self.offset_seconds.unwrap_or(0), 1)?
            .plus_years(self.offset_years.unwrap_or(0))?;
        self.set_parts(moment);
        (self.id, self.rfc3339) = (base.to_string(), moment.to_string());
        Ok(())
    }
}

impl Resource for Offset {
    type Provider = Time;
    const TYPE_NAME: &str = "time_offset";
    const STATE_ONLY: bool = true;

    fn validate(config: &Draft<Self>) -> Result {
        config.at_least_one_of(&OFFSETS.each_ref().map(|offset| offset as _))
    }

    fn plan(plan: &mut Plan<Self>) -> Result {
        if OFFSETS.iter().any(|offset| plan.changes(*offset)) && plan.config.is_wholly_known() {
            let mut planned = plan.to_struct()?;
            planned.work_out()?;
            plan.set_all(planned);
        }
        Ok(())
    }

    fn create(&mut self, _: &mut Context<Time>) -> Result {
        self.work_out()
    }

    fn update(&mut self, _: Self, _: &mut Context<Time>) -> Result {
        self.work_out()
    }

    fn import(id: &str, _: &mut Context<Time>) -> Result<Self> {
        let parts =
            id.split_once(',').and_then(|(base, rest)| Some((base, imported_numbers(rest)?)));
        let (base, offsets) = parts.ok_or_else(|| {
            bad_import_id("BASE,YEARS,MONTHS,DAYS,HOURS,MINUTES,SECONDS, with at least one offset")
        })?;
        let mut it = Self {
            base_rfc3339: Some(base.into()),
            triggers: IMPORTED_TRIGGERS,
            ..Self::with_defaults()?
        };
        [
            it.offset_years,
            it.offset_months,
            it.offset_days,
            it.offset_hours,
            it.offset_minutes,
            it.offset_seconds,
        ] = offsets;
        it.work_out().map(|()| it)
    }
}
