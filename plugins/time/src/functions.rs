//! Functions that take timestamps and durations apart.

use wardian_sdk::{Function, Result, Schema};

use crate::duration::{self, HOUR, MICROSECOND, MILLISECOND, MINUTE, SECOND};
use crate::moment::Moment;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// Declares a struct of a moment's calendar fields, and one field more.
macro_rules! calendar {
    ($name:ident, $extra:ident: $type:ty) => {
        #[derive(Schema)]
        pub struct $name {
            year: i64,
            year_day: i64,
            month: i64,
            month_name: String,
            day: i64,
            weekday: i64,
            weekday_name: String,
            hour: i64,
            minute: i64,
            second: i64,
            iso_year: i64,
            iso_week: i64,
            $extra: $type,
        }

        impl $name {
            fn new(moment: Moment, $extra: $type) -> Self {
                let [year, month, day, hour, minute, second, _] = moment.parts();
                let weekday = moment.local.weekday().to_sunday_zero_offset();
                let iso = moment.local.iso_week_date();
                Self {
                    year,
                    year_day: moment.local.day_of_year().into(),
                    month,
                    month_name: MONTHS[month as usize - 1].into(),
                    day,
                    weekday: weekday.into(),
                    weekday_name: WEEKDAYS[weekday as usize].into(),
                    hour,
                    minute,
                    second,
                    iso_year: iso.year().into(),
                    iso_week: iso.week().into(),
                    $extra,
                }
            }
        }
    };
}

calendar!(WithUnix, unix: i64);
calendar!(WithRfc3339, rfc3339: String);

/// Takes an RFC 3339 timestamp apart, at its own offset from UTC.
#[derive(Schema)]
pub struct Rfc3339Parse {
    /// A timestamp such as "2030-01-31T12:00:00Z".
    timestamp: String,
}

impl Function for Rfc3339Parse {
    type Output = WithUnix;
    const FUNCTION_NAME: &str = "rfc3339_parse";

    fn call(self) -> Result<WithUnix> {
        let moment = Moment::parse(&self.timestamp).map_err(|error| error.at(Self::TIMESTAMP))?;
        Ok(WithUnix::new(moment, moment.unix()))
    }
}

/// Takes a Unix time apart, in UTC.
#[derive(Schema)]
pub struct UnixTimestampParse {
    /// Whole seconds since 1970.
    unix_timestamp: i64,
}

impl Function for UnixTimestampParse {
    type Output = WithRfc3339;
    const FUNCTION_NAME: &str = "unix_timestamp_parse";

    fn call(self) -> Result<WithRfc3339> {
        let moment = Moment::from_unix(self.unix_timestamp);
        let moment = moment.map_err(|error| error.at(Self::UNIX_TIMESTAMP))?;
        Ok(WithRfc3339::new(moment, moment.to_string()))
    }
}

/// Gives the length of a duration in each unit.
#[derive(Schema)]
pub struct DurationParse {
    /// A duration such as "1h30m".
    duration: String,
}

#[derive(Schema)]
pub struct Lengths {
    hours: f64,
    minutes: f64,
    seconds: f64,
    milliseconds: i64,
    microseconds: i64,
    nanoseconds: i64,
}

impl Function for DurationParse {
    type Output = Lengths;
    const FUNCTION_NAME: &str = "duration_parse";

    fn call(self) -> Result<Lengths> {
        let total =
            duration::nanoseconds(&self.duration).map_err(|error| error.at(Self::DURATION))?;
        // Converting the whole part on its own keeps long durations exact.
        let in_unit = |unit: i64| (total / unit) as f64 + (total % unit) as f64 / unit as f64;
        Ok(Lengths {
            hours: in_unit(HOUR),
            minutes: in_unit(MINUTE),
            seconds: in_unit(SECOND),
            milliseconds: total / MILLISECOND,
            microseconds: total / MICROSECOND,
            nanoseconds: total,
        })
    }
}
