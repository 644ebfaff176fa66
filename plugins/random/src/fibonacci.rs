//! The shape of the seeded generator, which the build script needs too.

/// Each term is the sum of the terms `LENGTH` and `TAP` places before it.
pub const LENGTH: usize = 607;
pub const TAP: usize = 273;

/// Fills a state from the Park-Miller generator, overlapping three outputs in each word.
pub fn initial_state(seed: i64, shift: u32) -> [u64; LENGTH] {
    const MODULUS: u64 = (1 << 31) - 1;
    let mut x = match seed.rem_euclid(MODULUS as i64) {
        0 => 89_482_311,
        seed => seed as u64,
    };
    let mut next = || {
        x = x * 48_271 % MODULUS;
        x
    };
    for _ in 0..20 {
        next();
    }
    std::array::from_fn(|_| (next() << (2 * shift)) ^ (next() << shift) ^ next())
}
