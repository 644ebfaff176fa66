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
        let ours = play(&recorded, &[Engine::Wardian]);
        let agreement = |other: &str| {
            recorded.split("\n$ ").zip(other.split("\n$ ")).take_while(|(a, b)| a == b).count()
        };
        // From the step where the two stock clients disagree, there is no one right answer.
        let second_opinion = || play(&recorded, &[Engine::Peer("terraform")]);
        if ours != recorded && agreement(&ours) < agreement(&second_opinion()) {
            let steps: Vec<_> = recorded.split("\n$ ").take(agreement(&ours) + 1).collect();
            let scenario = steps.join("\n$ ");
            let found = difference(&scenario, &[Engine::Wardian]).unwrap_or_default();
            println!("seed {seed} differs\n{scenario}\n{found}");
            differing.push(seed);
        }
    }
    assert_eq!(differing, [0; 0]);
}
