//! `numbers.range` and `numbers.range_step`. Regorus takes all the memory that a range asks for, and
//! calls it undefined if there is too little, which lets a plan through. Here that is an error.

use anyhow::{Result, ensure};
use regorus::Value;

const MAX_NUMBERS: u128 = 4_000_000;

/// Both ends count, and either may be the higher. The step is the third argument, if there is one.
pub(super) fn range(args: &[Value]) -> Result<Option<Value>> {
    let step = args.get(2).map_or(Ok(1), Value::as_i128);
    let (Ok(first), Ok(last), Ok(step @ 1..)) = (args[0].as_i128(), args[1].as_i128(), step) else {
        return Ok(None);
    };
    let steps = first.abs_diff(last) / step.unsigned_abs();
    ensure!(steps < MAX_NUMBERS, "this range has more than the limit of {MAX_NUMBERS} numbers");
    let step = if first <= last { step } else { -step };
    let numbers = std::iter::successors(Some(first), |number| number.checked_add(step));
    Ok(Some(Vec::from_iter(numbers.take(steps as usize + 1).map(Value::from)).into()))
}
