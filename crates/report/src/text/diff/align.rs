//! Finds what two sequences have in common, in time close to linear.

use std::collections::VecDeque;
use std::hash::Hash;
use std::ops::Range;

use foldhash::HashMap;
use similar::{Algorithm, DiffOp, capture_diff};

/// The shortest edit is quadratic to find, so it is sought only in stretches up to this long.
const EXACT_LIMIT: usize = 512;

/// Positions of equal items in `old` and `new`, rising in both.
pub(super) fn common<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    if old.is_empty() || new.is_empty() {
        return Vec::new();
    }
    let mut numbers = HashMap::default();
    let mut numbered = old.iter().chain(new).map(|item| {
        let next = numbers.len();
        *numbers.entry(item).or_insert(next)
    });
    let old: Vec<usize> = numbered.by_ref().take(old.len()).collect();
    let new: Vec<usize> = numbered.collect();
    let mut search = Search { old: &old, new: &new, pairs: Vec::new() };
    search.stretch(0..old.len(), 0..new.len(), true);
    search.pairs
}

struct Search<'a> {
    old: &'a [usize],
    new: &'a [usize],
    pairs: Vec<(usize, usize)>,
}

impl Search<'_> {
    fn stretch(&mut self, mut old: Range<usize>, mut new: Range<usize>, may_split: bool) {
        while !old.is_empty() && !new.is_empty() && self.old[old.start] == self.new[new.start] {
            self.pairs.push((old.start, new.start));
            (old.start, new.start) = (old.start + 1, new.start + 1);
        }
        let (old_end, new_end) = (old.end, new.end);
        while !old.is_empty() && !new.is_empty() && self.old[old.end - 1] == self.new[new.end - 1] {
            (old.end, new.end) = (old.end - 1, new.end - 1);
        }
        let suffix = (old.end..old_end).zip(new.end..new_end);
        if old.len() + new.len() <= EXACT_LIMIT {
            for op in capture_diff(Algorithm::Myers, self.old, old, self.new, new) {
                if let DiffOp::Equal { old_index, new_index, len } = op {
                    self.pairs.extend((old_index..).zip(new_index..).take(len));
                }
            }
        } else if may_split {
            for (i, j) in self.anchors(old.clone(), new.clone()) {
                self.stretch(old.start..i, new.start..j, false);
                self.pairs.push((i, j));
                (old.start, new.start) = (i + 1, j + 1);
            }
            self.stretch(old, new, false);
        }
        self.pairs.extend(suffix);
    }

    /// Pairs each item's nth appearances, and keeps the longest chain of pairs that do not cross.
    fn anchors(&self, old: Range<usize>, new: Range<usize>) -> Vec<(usize, usize)> {
        let mut places: HashMap<usize, VecDeque<usize>> = HashMap::default();
        for j in new {
            places.entry(self.new[j]).or_default().push_back(j);
        }
        let candidates: Vec<(usize, usize)> =
            old.filter_map(|i| Some((i, places.get_mut(&self.old[i])?.pop_front()?))).collect();

        // `ends[n]` is the candidate that ends a chain of n + 1 pairs earliest.
        let mut ends: Vec<usize> = Vec::new();
        let mut previous = Vec::with_capacity(candidates.len());
        for (at, &(_, j)) in candidates.iter().enumerate() {
            let length = ends.partition_point(|&end| candidates[end].1 < j);
            previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
            match ends.get_mut(length) {
                Some(end) => *end = at,
                None => ends.push(at),
            }
        }
        let chain = std::iter::successors(ends.last().copied(), |&at| previous[at]);
        let mut anchors: Vec<_> = chain.map(|at| candidates[at]).collect();
        anchors.reverse();
        anchors
    }
}

/// Every item of both sequences in order. Equal items share a row. So do items at the same place
/// in a changed stretch if `related` says so; it is told whether the stretch kept its length.
pub(super) fn rows<'a, T: Eq + Hash>(
    old: &'a [T],
    new: &'a [T],
    related: impl Fn(&T, &T, bool) -> bool,
) -> Vec<(Option<&'a T>, Option<&'a T>)> {
    let mut rows = Vec::with_capacity(old.len().max(new.len()));
    let (mut i, mut j) = (0, 0);
    for (next_i, next_j) in common(old, new).into_iter().chain([(old.len(), new.len())]) {
        let same_length = next_i - i == next_j - j;
        while i < next_i {
            let paired = j < next_j && related(&old[i], &new[j], same_length);
            rows.push((Some(&old[i]), paired.then(|| &new[j])));
            (i, j) = (i + 1, j + usize::from(paired));
        }
        rows.extend(new[j..next_j].iter().map(|item| (None, Some(item))));
        if next_i < old.len() {
            rows.push((old.get(next_i), new.get(next_j)));
        }
        (i, j) = (next_i + 1, next_j + 1);
    }
    rows
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn rows_hold_both_sequences_and_pair_only_equals(
            old in prop::collection::vec(0..40u8, 0..600),
            new in prop::collection::vec(0..40u8, 0..600),
        ) {
            let rows = rows(&old, &new, |_, _, _| false);
            prop_assert!(rows.iter().filter_map(|row| row.0).eq(&old));
            prop_assert!(rows.iter().filter_map(|row| row.1).eq(&new));
            prop_assert!(rows.iter().all(|row| row.0.is_none() || row.1.is_none() || row.0 == row.1));
        }
    }

    #[test]
    fn scattered_edits_in_a_long_list_leave_the_rest_matched() {
        let old: Vec<u32> = (0..50_000).collect();
        let new: Vec<u32> =
            old.iter().map(|&n| if n % 10 == 0 { n + 100_000 } else { n }).collect();
        assert_eq!(common(&old, &new).len(), 45_000);
    }
}
