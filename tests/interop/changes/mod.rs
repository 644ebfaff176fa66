//! Seeded histories of configuration changes, played by Wardian and by the stock clients.
//!
//! `SEEDS=100..200` picks others. A difference is shown with its scenario, ready to be added to
//! `tests/conformance/scenarios`.

mod history;
mod model;

use std::ops::Range;

use wardian_tests::scenario::{Engine, difference, play};

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("SEEDS") else { return 0..16 };
    let (start, end) = range.split_once("..").expect("SEEDS is START..END");
    start.parse().expect("a number")..end.parse().expect("a number")
}

#[test]
fn generated_histories_match_a_stock_client() {
    let mut differing = Vec::new();
    for seed in seeds() {
        let recorded = play(&history::generate(seed), &[Engine::Peer("tofu")]);
        let Some(found) = difference(&recorded, &[Engine::Wardian]) else { continue };
        // Where the two stock clients disagree, there is no one right answer.
        match difference(&recorded, &[Engine::Peer("terraform")]) {
            Some(between_peers) => println!("seed {seed}: the peers disagree\n{between_peers}"),
            None => {
                println!("seed {seed} differs\n{recorded}\n{found}");
                differing.push(seed);
            }
        }
    }
    assert_eq!(differing, [0; 0]);
}
