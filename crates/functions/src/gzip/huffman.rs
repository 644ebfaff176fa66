//! Canonical Huffman codes of limited length.

pub struct Code {
    pub lengths: Vec<u8>,
    /// Reversed, since deflate sends a code's highest bit first.
    pub bits: Vec<u16>,
}

impl Code {
    pub fn from_lengths(lengths: Vec<u8>) -> Code {
        let mut bits = vec![0; lengths.len()];
        let mut next = 0u32;
        for length in 1..=15 {
            for symbol in (0..lengths.len()).filter(|&symbol| lengths[symbol] == length) {
                bits[symbol] = (next.reverse_bits() >> (32 - length)) as u16;
                next += 1;
            }
            next <<= 1;
        }
        Code { lengths, bits }
    }

    /// The best code for symbols with these `counts`, by package-merge.
    pub fn optimal(counts: &[usize], max_length: usize) -> Code {
        let mut symbols: Vec<usize> =
            (0..counts.len()).filter(|&symbol| counts[symbol] > 0).collect();
        symbols.sort_by_key(|&symbol| counts[symbol]);

        // Each level holds the symbols and the pairs of the level before, by weight. Pairs win ties.
        let mut levels: Vec<Vec<(usize, bool)>> = Vec::new();
        for _ in 0..max_length.min(symbols.len().saturating_sub(1)).max(1) {
            let pairs = levels.last().into_iter().flat_map(|level| level.chunks_exact(2));
            let mut level: Vec<_> = pairs.map(|pair| (pair[0].0 + pair[1].0, false)).collect();
            level.extend(symbols.iter().map(|&symbol| (counts[symbol], true)));
            level.sort_unstable();
            levels.push(level);
        }

        let mut lengths = vec![0; counts.len()];
        let mut needed = (2 * symbols.len()).saturating_sub(2).max(symbols.len());
        for level in levels.iter().rev() {
            let leaves = level.iter().take(needed).filter(|(_, is_symbol)| *is_symbol).count();
            symbols[..leaves].iter().for_each(|&symbol| lengths[symbol] += 1);
            needed = 2 * (needed - leaves);
        }
        Code::from_lengths(lengths)
    }

    /// The bits that symbols with these `counts` take.
    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, &length)| count * usize::from(length)).sum()
    }
}
