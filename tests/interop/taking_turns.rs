//! Wardian and `tofu` take turns on one state, so each carries on from what the other wrote.

use wardian_tests::scenario::{Engine, check_recorded};

macro_rules! groups {
    ($($group:ident),*) => {$(
        #[test]
        fn $group() {
            check_recorded(stringify!($group), &[Engine::Wardian, Engine::Peer("tofu")]);
        }
    )*};
}

groups!(cli, core, lifecycle, provider, refactor);
