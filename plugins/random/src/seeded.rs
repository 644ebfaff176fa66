//! Choices that a `seed` makes repeatable.
//!
//! A seed gives what it gives in the stock provider, which feeds its CRC-64 to Go's `math/rand`.

use wardian_sdk::random;

use crate::fibonacci::{LENGTH, TAP, initial_state};

static TABLE: [u64; LENGTH] = include!(concat!(env!("OUT_DIR"), "/table.rs"));

pub struct Chooser(Option<Box<Generator>>);

impl Chooser {
    /// With no seed, or an empty one, the choices are truly random.
    pub fn new(seed: Option<&str>) -> Self {
        Self(seed.filter(|seed| !seed.is_empty()).map(|seed| Box::new(Generator::new(seed))))
    }

    /// A number from zero to `max` inclusive.
    pub fn up_to(&mut self, max: u64) -> u64 {
        self.0.as_mut().map_or_else(|| random::up_to(max), |generator| generator.up_to(max))
    }

    /// The numbers below `count`, in some order.
    pub fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..count).collect();
        for last in 0..count {
            order.swap(last, self.up_to(last as u64) as usize);
        }
        order
    }
}

struct Generator {
    state: [u64; LENGTH],
    position: usize,
}

impl Generator {
    fn new(seed: &str) -> Self {
        let mut state = initial_state(crc64(seed) as i64, 20);
        state.iter_mut().zip(&TABLE).for_each(|(word, constant)| *word ^= constant);
        Self { state, position: LENGTH - TAP }
    }

    fn next(&mut self) -> u64 {
        self.position = (self.position + LENGTH - 1) % LENGTH;
        let tapped = self.state[(self.position + TAP) % LENGTH];
        self.state[self.position] = self.state[self.position].wrapping_add(tapped);
        self.state[self.position]
    }

    fn up_to(&mut self, max: u64) -> u64 {
        let count = u128::from(max) + 1;
        // Go draws 31 or 63 bits. It has no answer for a wider range, which takes all 64.
        let (bits, shift) = match count {
            ..0x8000_0000 => (31, 32),
            0x8000_0000..=0x8000_0000_0000_0000 => (63, 0),
            _ => (64, 0),
        };
        let span = 1u128 << bits;
        loop {
            let drawn = u128::from(self.next() >> shift) % span;
            if drawn < span - span % count {
                return (drawn % count) as u64;
            }
        }
    }
}

/// With the ISO polynomial.
fn crc64(text: &str) -> u64 {
    let step = |crc: u64, _| (crc >> 1) ^ ((crc & 1) * 0xd800_0000_0000_0000);
    !text.bytes().fold(!0, |crc, byte| (0..8).fold(crc ^ u64::from(byte), step))
}
