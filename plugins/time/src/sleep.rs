//! `time_sleep`

use std::time::Duration;

use wardian_sdk::validators::require;
use wardian_sdk::{Context, Draft, Presence, Resource, Result, Schema, clock};

use crate::moment::{Moment, is_digits};
use crate::{IMPORTED_TRIGGERS, Time, Triggers, bad_import_id, duration};

/// Waits while it is created or destroyed, which delays whatever comes after it.
#[derive(Schema)]
pub struct Sleep {
    /// How long creating takes, such as "30s". The units are ms, s, m and h.
    #[wardian(validate = is_simple_duration)]
    create_duration: Option<String>,
    /// How long destroying takes. A change counts once it has been applied.
    #[wardian(validate = is_simple_duration)]
    destroy_duration: Option<String>,
    /// Any change to these replaces the resource, which waits again.
    #[wardian(replace)]
    triggers: Triggers,
    /// When the wait ended, in RFC 3339 form.
    #[wardian(computed, stable)]
    id: String,
}

impl Resource for Sleep {
    type Provider = Time;
    const TYPE_NAME: &str = "time_sleep";
    const REPEATABLE_CREATE: bool = true;

    fn validate(config: &Draft<Self>) -> Result {
        config.at_least_one_of(&[&Self::CREATE_DURATION, &Self::DESTROY_DURATION])
    }

    fn create(&mut self, _: &mut Context<Time>) -> Result {
        wait(self.create_duration.as_deref())?;
        self.id = Moment::now()?.to_string();
        Ok(())
    }

    fn read(&mut self, _: &mut Context<Time>) -> Result<Presence> {
        Ok(Presence::Present)
    }

    fn update(&mut self, _: Self, _: &mut Context<Time>) -> Result {
        Ok(())
    }

    fn delete(self, _: &mut Context<Time>) -> Result {
        wait(self.destroy_duration.as_deref())
    }

    fn import(id: &str, _: &mut Context<Time>) -> Result<Self> {
        let (create, destroy) = (id.split_once(',').filter(|_| id != ","))
            .ok_or_else(|| bad_import_id("CREATE_DURATION,DESTROY_DURATION, with at least one"))?;
        let given = |text: &str| {
            (!text.is_empty()).then(|| duration::nanoseconds(text).map(|_| text.to_owned()))
        };
        Ok(Self {
            create_duration: given(create).transpose()?,
            destroy_duration: given(destroy).transpose()?,
            triggers: IMPORTED_TRIGGERS,
            id: Moment::now()?.to_string(),
        })
    }
}

fn wait(duration: Option<&str>) -> Result {
    let Some(text) = duration.filter(|text| !text.is_empty()) else { return Ok(()) };
    clock::sleep(Duration::from_nanos(duration::nanoseconds(text)?.try_into().unwrap_or(0)))
}

fn is_simple_duration(text: &impl AsRef<str>) -> Result {
    let text = text.as_ref();
    let number = ["ms", "s", "m", "h"].iter().find_map(|unit| text.strip_suffix(unit));
    let is_simple = number.is_some_and(|number| number.splitn(2, '.').all(is_digits));
    require(is_simple, || "must be one number and then ms, s, m or h, such as \"30s\"")?;
    duration::nanoseconds(text).map(drop)
}
