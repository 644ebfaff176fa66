//! The sessions in `tests/conformance/scenarios`, which were recorded from the stock clients.

use wardian_tests::scenario::{Engine, check_recorded};

macro_rules! groups {
    ($($group:ident),*) => {$(
        #[test]
        fn $group() {
            check_recorded(stringify!($group), &[Engine::Wardian]);
        }
    )*};
}

groups!(cli, core, lifecycle, provider, refactor);
