//! `time_rotating`

use wardian_sdk::validators::at_least;
use wardian_sdk::{Attribute, Context, Draft, Plan, Presence, Resource, Result, Schema};

use crate::moment::{DAY, HOUR, MINUTE, Moment, given_or_now, is_timestamp};
use crate::parts::with_parts;
use crate::{IMPORTED_TRIGGERS, Time, Triggers, bad_import_id, imported_numbers};

with_parts! {
    /// A timestamp with a deadline. The first plan after the deadline creates it again.
    struct Rotating {
        /// The timestamp to start from, in RFC 3339 form. It defaults to the time of creation.
        #[wardian(optional, computed, replace, validate = is_timestamp)]
        rfc3339: Option<String>,
        /// The deadline, in RFC 3339 form. Set either this or a period.
        #[wardian(optional, computed, validate = is_timestamp)]
        rotation_rfc3339: Option<String>,
        /// The period in years. Periods do not add up: of years, months, minutes, hours and days, the
        /// first that is set counts.
        #[wardian(validate = at_least(1))]
        rotation_years: Option<i64>,
        /// The period in months.
        #[wardian(validate = at_least(1))]
        rotation_months: Option<i64>,
        /// The period in days.
        #[wardian(validate = at_least(1))]
        rotation_days: Option<i64>,
        /// The period in hours.
        #[wardian(validate = at_least(1))]
        rotation_hours: Option<i64>,
        /// The period in minutes.
        #[wardian(validate = at_least(1))]
        rotation_minutes: Option<i64>,
        /// Any change to these replaces the resource.
        #[wardian(replace)]
        triggers: Triggers,
        /// The timestamp that the period starts from.
        #[wardian(computed)]
        id: String,
    }
    /// The year of `rotation_rfc3339`.
    parts
}

const PERIODS: [Attribute<Rotating, Option<i64>>; 5] = [
    Rotating::ROTATION_YEARS,
    Rotating::ROTATION_MONTHS,
    Rotating::ROTATION_DAYS,
    Rotating::ROTATION_HOURS,
    Rotating::ROTATION_MINUTES,
];

impl Rotating {
    fn work_out(&mut self) -> Result {
        let base = given_or_now(&mut self.rfc3339)?;
        let deadline = self.deadline(base)?;
        self.rotation_rfc3339.get_or_insert_with(|| deadline.to_string());
        self.set_parts(deadline);
        self.id = base.to_string();
        Ok(())
    }

    fn deadline(&self, base: Moment) -> Result<Moment> {
        // An import may give zero for a period that is not used.
        let set = |period: Option<i64>| period.filter(|count| *count != 0);
        (self.rotation_rfc3339.as_deref().map(Moment::parse))
            .or_else(|| Some(base.plus_years(set(self.rotation_years)?)))
            .or_else(|| Some(base.plus_months(set(self.rotation_months)?)))
            .or_else(|| Some(base.plus(set(self.rotation_minutes)?, MINUTE)))
            .or_else(|| Some(base.plus(set(self.rotation_hours)?, HOUR)))
            .unwrap_or_else(|| base.plus(self.rotation_days.unwrap_or(0), DAY))
    }
}

impl Resource for Rotating {
    type Provider = Time;
    const TYPE_NAME: &str = "time_rotating";
    const REPEATABLE_CREATE: bool = true;

    fn validate(config: &Draft<Self>) -> Result {
        let [years, months, days, hours, minutes] = &PERIODS;
        config.at_least_one_of(&[years, months, days, hours, minutes, &Self::ROTATION_RFC3339])
    }

    /// A new period or deadline is an update, which keeps the base.
    fn plan(plan: &mut Plan<Self>) -> Result {
        let reschedules = plan.changes(Self::ROTATION_RFC3339)
            || PERIODS.iter().any(|period| plan.changes(*period));
        let Some(prior) = plan.prior.as_ref().filter(|_| reschedules) else { return Ok(()) };
        if plan.config.value(Self::RFC3339).is_null() {
            plan.set_value(Self::RFC3339, prior.value(Self::RFC3339).clone());
        }
        if plan.config.is_wholly_known() {
            let mut planned = plan.to_struct()?;
            planned.work_out()?;
            plan.set_all(planned);
        }
        Ok(())
    }

    fn create(&mut self, _: &mut Context<Time>) -> Result {
        self.work_out()
    }

    fn read(&mut self, _: &mut Context<Time>) -> Result<Presence> {
        let Some(deadline) = &self.rotation_rfc3339 else { return Ok(Presence::Present) };
        let has_passed = Moment::now()?.unix() >= Moment::parse(deadline)?.unix();
        Ok(if has_passed { Presence::Gone } else { Presence::Present })
    }

    fn update(&mut self, _: Self, _: &mut Context<Time>) -> Result {
        self.work_out()
    }

    fn delete(self, _: &mut Context<Time>) -> Result {
        Ok(())
    }

    fn import(id: &str, _: &mut Context<Time>) -> Result<Self> {
        let invalid = || bad_import_id("BASE,DEADLINE or BASE,YEARS,MONTHS,DAYS,HOURS,MINUTES");
        let (base, rest) = id.split_once(',').ok_or_else(invalid)?;
        let mut it = Self {
            rfc3339: Some(base.into()),
            triggers: IMPORTED_TRIGGERS,
            ..Self::with_defaults()?
        };
        if rest.contains(',') {
            [
                it.rotation_years,
                it.rotation_months,
                it.rotation_days,
                it.rotation_hours,
                it.rotation_minutes,
            ] = imported_numbers(rest).ok_or_else(invalid)?;
        } else {
            it.rotation_rfc3339 = Some(rest.into());
        }
        it.work_out().map(|()| it)
    }
}
