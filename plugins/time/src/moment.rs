//! Timestamps, with the calendar arithmetic of the stock provider.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use wardian_sdk::{Problem, Result, clock};

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

/// A whole second, as a clock at some offset from UTC shows it.
#[derive(Clone, Copy)]
pub struct Moment {
    pub local: DateTime,
    offset_seconds: i64,
}

/// The year, month, day, hour, minute, second and Unix time.
pub type Parts = [i64; 7];

impl Moment {
    pub fn now() -> Result<Self> {
        Self::from_unix(clock::now().as_secs().try_into()?)
    }

    pub fn from_unix(seconds: i64) -> Result<Self> {
        Self { local: EPOCH, offset_seconds: 0 }.plus(seconds, 1)
    }

    pub fn parse(text: &str) -> Result<Self> {
        parse(text).ok_or_else(|| {
            Problem::invalid("must be an RFC 3339 timestamp, such as \"2030-01-31T12:00:00Z\"")
        })
    }

    pub fn unix(self) -> i64 {
        self.local.duration_since(EPOCH).as_secs() - self.offset_seconds
    }

    pub fn parts(self) -> Parts {
        let at = self.local;
        let [month, day, hour, minute, second] =
            [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(i64::from);
        [at.year().into(), month, day, hour, minute, second, self.unix()]
    }

    /// Adds `count` units of so many seconds.
    pub fn plus(self, count: i64, unit: i64) -> Result<Self> {
        let duration = count.checked_mul(unit).map(SignedDuration::from_secs);
        let local = duration.and_then(|duration| self.local.checked_add(duration).ok());
        let local = local.filter(|local| local.year() >= 0).ok_or_else(out_of_range)?;
        Ok(Self { local, ..self })
    }

    /// Days that the new month lacks spill into the next: 31 January and a month is in March.
    pub fn plus_months(self, count: i64) -> Result<Self> {
        let [year, month, day, ..] = self.parts();
        let months = (year * 12 + month - 1).saturating_add(count);
        let first = i16::try_from(months.div_euclid(12))
            .ok()
            .and_then(|year| civil::Date::new(year, months.rem_euclid(12) as i8 + 1, 1).ok());
        let local = first.ok_or_else(out_of_range)?.to_datetime(self.local.time());
        Self { local, ..self }.plus(day - 1, DAY)
    }

    pub fn plus_years(self, count: i64) -> Result<Self> {
        self.plus_months(count.saturating_mul(12))
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [year, month, day, hour, minute, second, _] = self.parts();
        write!(f, "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")?;
        if self.offset_seconds == 0 {
            return f.write_str("Z");
        }
        let sign = if self.offset_seconds < 0 { '-' } else { '+' };
        let offset = self.offset_seconds.abs();
        write!(f, "{sign}{:02}:{:02}", offset / HOUR, offset % HOUR / MINUTE)
    }
}

pub fn is_timestamp(text: &impl AsRef<str>) -> Result {
    Moment::parse(text.as_ref()).map(drop)
}

/// The configured timestamp, or else the present, which it then records.
pub fn given_or_now(timestamp: &mut Option<String>) -> Result<Moment> {
    match timestamp {
        Some(text) => Moment::parse(text),
        None => Moment::now().inspect(|now| *timestamp = Some(now.to_string())),
    }
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn out_of_range() -> Problem {
    Problem::error("Time out of range", "A timestamp must lie in the years 0 to 9999.")
}

/// Stricter than jiff's parser, which also takes other forms of ISO 8601 and leap seconds.
fn parse(text: &str) -> Option<Moment> {
    let digits = |text: &str, width| {
        (text.len() == width && is_digits(text)).then(|| text.parse::<i16>().ok())?
    };
    let two = |text: &str| digits(text, 2).map(|number| number as i8);
    let (date, time) = text.split_once('T')?;
    let (time, zone) = time.split_at(time.find(['Z', '+', '-'])?);
    let (time, fraction) = time.split_once(['.', ',']).unwrap_or((time, "0"));
    let [year, month, day] = date.split('-').collect::<Vec<_>>()[..] else { return None };
    let [hour, minute, second] = time.split(':').collect::<Vec<_>>()[..] else { return None };
    // The stock provider takes an hour of one digit, so states may hold one.
    let hour = two(hour).or_else(|| two(&format!("0{hour}")))?;
    let local = DateTime::new(
        digits(year, 4)?,
        two(month)?,
        two(day)?,
        hour,
        two(minute)?,
        two(second)?,
        0,
    );
    let offset_seconds = match zone.split_at(1) {
        ("Z", "") => 0,
        ("Z", _) => return None,
        (sign, offset) => {
            let (hours, minutes) = offset.split_once(':')?;
            let hours = two(hours).filter(|hours| *hours < 24)?;
            let minutes = two(minutes).filter(|minutes| *minutes < 60)?;
            (i64::from(hours) * HOUR + i64::from(minutes) * MINUTE)
                * if sign == "-" { -1 } else { 1 }
        }
    };
    is_digits(fraction).then_some(Moment { local: local.ok()?, offset_seconds })
}
