//! Writes deflate blocks (RFC 1951), each in the smallest of the three forms.

use super::huffman::Code;
use super::matcher::{Match, Token};

const END_OF_BLOCK: usize = 256;
const LENGTH_CODE_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// A symbol of some alphabet, and the plain bits that follow it.
#[derive(Clone, Copy)]
struct Symbol {
    code: usize,
    extra: usize,
    extra_bits: usize,
}

impl Symbol {
    fn plain(code: usize) -> Symbol {
        Symbol { code, extra: 0, extra_bits: 0 }
    }

    /// Lengths and distances fall in ranges that double in size after every `1 << step_bits` codes.
    fn ranged(first_code: usize, value: usize, step_bits: u32) -> Symbol {
        let extra_bits = (value | 1).ilog2().saturating_sub(step_bits) as usize;
        let code = first_code + (extra_bits << step_bits) + (value >> extra_bits);
        Symbol { code, extra: value & ((1 << extra_bits) - 1), extra_bits }
    }

    /// The literal or length, and the distance if there is one.
    fn of(token: &Token) -> (Symbol, Option<Symbol>) {
        match *token {
            Token::Literal(byte) => (Symbol::plain(byte.into()), None),
            Token::Copy(Match { length, distance }) => {
                let length = if length == 258 {
                    Symbol::plain(285)
                } else {
                    Symbol::ranged(257, length - 3, 2)
                };
                (length, Some(Symbol::ranged(0, distance - 1, 1)))
            }
        }
    }
}

/// How often each code occurs, up to the highest that does.
fn tally(symbols: impl Iterator<Item = Symbol>) -> Vec<usize> {
    let mut counts = Vec::new();
    for symbol in symbols {
        counts.resize(counts.len().max(symbol.code + 1), 0);
        counts[symbol.code] += 1;
    }
    counts
}

/// Run-length encodes the lengths of a block's two codes.
fn describe(lengths: &[u8]) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for run in lengths.chunk_by(|a, b| a == b) {
        let (length, mut left) = (usize::from(run[0]), run.len());
        if length != 0 {
            symbols.push(Symbol::plain(length));
            left -= 1;
        }
        while left >= 3 {
            let (code, least, most, extra_bits) = match (length, left) {
                (0, 11..) => (18, 11, 138, 7),
                (0, _) => (17, 3, 10, 3),
                _ => (16, 3, 6, 2),
            };
            symbols.push(Symbol { code, extra: left.min(most) - least, extra_bits });
            left -= left.min(most);
        }
        symbols.extend(std::iter::repeat_n(Symbol::plain(length), left));
    }
    symbols
}

/// The codes made for one block, and their description.
struct Custom {
    literals: Code,
    distances: Code,
    description: Vec<Symbol>,
    lengths: Code,
    /// How many of `lengths` must be sent.
    length_count: usize,
}

impl Custom {
    fn new(literal_counts: &[usize], distance_counts: &[usize]) -> Custom {
        let (literals, distances) =
            (Code::optimal(literal_counts, 15), Code::optimal(distance_counts, 15));
        let description = describe(&[&*literals.lengths, &*distances.lengths].concat());
        let mut counts = tally(description.iter().copied());
        counts.resize(LENGTH_CODE_ORDER.len(), 0);
        let length_count = LENGTH_CODE_ORDER
            .iter()
            .rposition(|&code| counts[code] > 0)
            .map_or(4, |last| (last + 1).max(4));
        Custom {
            literals,
            distances,
            description,
            lengths: Code::optimal(&counts, 7),
            length_count,
        }
    }

    fn description_bits(&self) -> usize {
        let symbols = self
            .description
            .iter()
            .map(|s| usize::from(self.lengths.lengths[s.code]) + s.extra_bits);
        5 + 5 + 4 + 3 * self.length_count + symbols.sum::<usize>()
    }
}

fn fixed_codes() -> (Code, Code) {
    let runs = [(8, 144), (9, 112), (7, 24), (8, 8)];
    let literals = runs.into_iter().flat_map(|(length, count)| std::iter::repeat_n(length, count));
    (Code::from_lengths(literals.collect()), Code::from_lengths(vec![5; 30]))
}

pub struct Writer {
    out: Vec<u8>,
    pending: usize,
    pending_bits: usize,
}

impl Writer {
    pub fn new(out: Vec<u8>) -> Writer {
        Writer { out, pending: 0, pending_bits: 0 }
    }

    /// Ends the stream as a flush and then a close do: with two empty blocks.
    pub fn finish(mut self) -> Vec<u8> {
        self.stored(&[], false);
        self.stored(&[], true);
        self.out
    }

    pub fn block(&mut self, tokens: &[Token], raw: Option<&[u8]>) {
        let symbols = || tokens.iter().map(Symbol::of).chain([(Symbol::plain(END_OF_BLOCK), None)]);
        let literal_counts = tally(symbols().map(|(literal, _)| literal));
        let distance_counts = Some(tally(symbols().filter_map(|(_, distance)| distance)))
            .filter(|counts| !counts.is_empty());
        let distance_counts = distance_counts.unwrap_or_else(|| vec![1]);
        let cost = |literals: &Code, distances: &Code| {
            3 + literals.cost(&literal_counts) + distances.cost(&distance_counts)
        };

        let (fixed, custom) = (fixed_codes(), Custom::new(&literal_counts, &distance_counts));
        let fixed_cost = cost(&fixed.0, &fixed.1);
        let custom_cost = cost(&custom.literals, &custom.distances) + custom.description_bits();
        let extra_cost: usize =
            symbols().map(|(a, b)| a.extra_bits + b.map_or(0, |b| b.extra_bits)).sum();
        let is_smaller = |raw: &&[u8]| {
            raw.len() <= 0xffff && (raw.len() + 5) * 8 < fixed_cost.min(custom_cost) + extra_cost
        };
        if let Some(raw) = raw.filter(is_smaller) {
            return self.stored(raw, false);
        }

        let (literals, distances) = if custom_cost < fixed_cost {
            self.custom_header(&custom);
            (custom.literals, custom.distances)
        } else {
            self.bits(0b010, 3);
            fixed
        };
        for (literal, distance) in symbols() {
            self.symbol(&literals, literal);
            distance.into_iter().for_each(|distance| self.symbol(&distances, distance));
        }
    }

    fn custom_header(&mut self, custom: &Custom) {
        self.bits(0b100, 3);
        self.bits(custom.literals.lengths.len() - 257, 5);
        self.bits(custom.distances.lengths.len() - 1, 5);
        self.bits(custom.length_count - 4, 4);
        for &code in &LENGTH_CODE_ORDER[..custom.length_count] {
            self.bits(custom.lengths.lengths[code].into(), 3);
        }
        custom.description.iter().for_each(|&symbol| self.symbol(&custom.lengths, symbol));
    }

    fn stored(&mut self, bytes: &[u8], is_last: bool) {
        self.bits(is_last.into(), 3);
        self.bits(0, (8 - self.pending_bits) % 8);
        self.bits(bytes.len(), 16);
        self.bits(bytes.len() ^ 0xffff, 16);
        self.out.extend_from_slice(bytes);
    }

    fn symbol(&mut self, code: &Code, symbol: Symbol) {
        self.bits(code.bits[symbol.code].into(), code.lengths[symbol.code].into());
        self.bits(symbol.extra, symbol.extra_bits);
    }

    fn bits(&mut self, value: usize, count: usize) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += count;
        while self.pending_bits >= 8 {
            self.out.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_bits -= 8;
        }
    }
}
