//! The attributes in which a resource gives the parts of its timestamp.

/// Declares a resource's struct, with the parts after its own fields. The comment on `parts` is the
/// year's, and says which timestamp is meant.
macro_rules! with_parts {
    ($(#[$doc:meta])* struct $name:ident { $($fields:tt)* } $(#[$year:meta])* parts) => {
        $(#[$doc])*
        #[derive(Schema)]
        pub struct $name {
            $($fields)*
            $(#[$year])*
            #[wardian(computed)]
            year: i64,
            /// Its month, from 1 to 12.
            #[wardian(computed)]
            month: i64,
            /// Its day of the month.
            #[wardian(computed)]
            day: i64,
            /// Its hour.
            #[wardian(computed)]
            hour: i64,
            /// Its minute.
            #[wardian(computed)]
            minute: i64,
            /// Its second.
            #[wardian(computed)]
            second: i64,
            /// Its count of seconds since 1970.
            #[wardian(computed)]
            unix: i64,
        }

        impl $name {
            fn set_parts(&mut self, moment: $crate::moment::Moment) {
                [self.year, self.month, self.day, self.hour, self.minute, self.second, self.unix] =
                    moment.parts();
            }
        }
    };
}

pub(crate) use with_parts;
