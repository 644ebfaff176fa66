//! Computes the table that seeds the generator in `src/seeded.rs`.
//!
//! Go's `math/rand` defines it as the state of a lagged Fibonacci generator after 7.8e12 steps.
//! The recurrence is linear, so a power of `x` modulo its polynomial jumps straight there.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

#[path = "src/fibonacci.rs"]
mod fibonacci;

use fibonacci::{LENGTH, TAP};

const STEPS: u64 = 7_800_000_000_000;

fn main() -> Result<(), Box<dyn Error>> {
    // The generator writes its state backwards, starting here.
    let slot = |term: u64| (2 * LENGTH - TAP - 1 - (term % LENGTH as u64) as usize) % LENGTH;
    let state = fibonacci::initial_state(1, 10);
    let mut terms: Vec<u64> = (0..LENGTH as u64).map(|term| state[slot(term)]).collect();
    for k in 0..LENGTH {
        terms.push(terms[k].wrapping_add(terms[k + LENGTH - TAP]));
    }

    let jump = power_of_x(STEPS);
    let mut table = [0; LENGTH];
    for k in 0..LENGTH {
        let products = jump.iter().zip(&terms[k..]).map(|(a, b)| a.wrapping_mul(*b));
        table[slot(STEPS + k as u64)] = products.fold(0, u64::wrapping_add);
    }
    println!("cargo::rerun-if-changed=src/fibonacci.rs");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("table.rs"), format!("{table:?}"))?)
}

/// The coefficients of `x^exponent`, modulo `x^LENGTH - x^(LENGTH - TAP) - 1`.
fn power_of_x(exponent: u64) -> Vec<u64> {
    if exponent == 0 {
        return vec![1];
    }
    let (root, odd) = (power_of_x(exponent / 2), (exponent % 2) as usize);
    let mut power = vec![0u64; 2 * LENGTH];
    for (i, a) in root.iter().enumerate() {
        for (j, b) in root.iter().enumerate() {
            power[i + j + odd] = power[i + j + odd].wrapping_add(a.wrapping_mul(*b));
        }
    }
    for high in (LENGTH..2 * LENGTH).rev() {
        for low in [high - LENGTH, high - TAP] {
            power[low] = power[low].wrapping_add(power[high]);
        }
    }
    power.truncate(LENGTH);
    power
}
