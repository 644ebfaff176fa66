//! Finds repeats, with hash chains and one step of lazy matching.

const WINDOW: usize = 1 << 15;
const MIN_MATCH: usize = 4;
const MAX_MATCH: usize = 258;
/// A match this long is taken without trying the next position.
const LAZY_LIMIT: usize = 16;
/// A match this long ends the search.
const GOOD_ENOUGH: usize = 128;
const MAX_CHAIN: usize = 128;
/// The shortest matches pay only when they are this near.
const SHORT_MATCH_REACH: usize = 4096;
const HASH_BITS: u32 = 17;
const BLOCK_TOKENS: usize = 1 << 14;

#[derive(Clone, Copy)]
pub enum Token {
    Literal(u8),
    Copy(Match),
}

#[derive(Clone, Copy)]
pub struct Match {
    pub length: usize,
    pub distance: usize,
}

/// Positions are stored plus one, so that zero means none.
struct Chains<'a> {
    input: &'a [u8],
    heads: Vec<u32>,
    previous: Vec<u32>,
}

impl Chains<'_> {
    /// Records `position`, and returns the last one whose four bytes hashed alike.
    fn insert(&mut self, position: usize) -> Option<usize> {
        let bytes = self.input[position..].first_chunk()?;
        let hash = u32::from_be_bytes(*bytes).wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
        let earlier = std::mem::replace(&mut self.heads[hash as usize], position as u32 + 1);
        self.previous[position % WINDOW] = earlier;
        (earlier as usize).checked_sub(1)
    }

    fn longest(&self, position: usize, first: usize, oldest: usize) -> Option<Match> {
        let wanted = &self.input[position..self.input.len().min(position + MAX_MATCH)];
        let next = |&at: &usize| {
            (self.previous[at % WINDOW] as usize).checked_sub(1).filter(|_| at > oldest)
        };
        let mut best: Option<Match> = None;
        for candidate in
            std::iter::successors(Some(first), next).take_while(|&at| at >= oldest).take(MAX_CHAIN)
        {
            let length =
                wanted.iter().zip(&self.input[candidate..]).take_while(|(a, b)| a == b).count();
            let distance = position - candidate;
            let pays = length > MIN_MATCH || (length == MIN_MATCH && distance <= SHORT_MATCH_REACH);
            if pays && best.is_none_or(|best| length > best.length) {
                best = Some(Match { length, distance });
                if length >= GOOD_ENOUGH.min(wanted.len()) {
                    break;
                }
            }
        }
        best
    }
}

/// Calls `emit` with the tokens of each block and, if it is still buffered, the input that they stand for.
pub fn tokenize(input: &[u8], mut emit: impl FnMut(&[Token], Option<&[u8]>)) {
    let mut chains = Chains { input, heads: vec![0; 1 << HASH_BITS], previous: vec![0; WINDOW] };
    let mut tokens = Vec::new();
    // Terraform sees its input through a buffer of two windows, which limits how far back it can look.
    let (mut buffer_start, mut block_start, mut position) = (0, 0, 0);
    // What was found at the last position, which a longer match at this one would displace.
    let mut held: Option<Token> = None;
    while position < input.len() {
        let buffer_end = buffer_start + 2 * WINDOW;
        if buffer_end < input.len() && position + MIN_MATCH + MAX_MATCH > buffer_end {
            buffer_start += WINDOW;
        }
        let held_length = if let Some(Token::Copy(held)) = held { held.length } else { 0 };
        let oldest = position.saturating_sub(WINDOW).max(buffer_start);
        let found = (chains.insert(position).filter(|_| held_length < LAZY_LIMIT))
            .and_then(|first| chains.longest(position, first, oldest))
            .filter(|found| found.length > held_length);
        let covered;
        if held_length > 0 && found.is_none() {
            tokens.extend(held.take());
            covered = position - 1 + held_length;
            for skipped in position + 1..covered {
                chains.insert(skipped);
            }
            position = covered;
        } else {
            tokens.extend(held.map(|_| Token::Literal(input[position - 1])));
            held = Some(found.map_or(Token::Literal(input[position]), Token::Copy));
            covered = position;
            position += 1;
        }
        if tokens.len() == BLOCK_TOKENS {
            emit(&tokens, (block_start >= buffer_start).then(|| &input[block_start..covered]));
            tokens.clear();
            block_start = covered;
        }
    }
    tokens.extend(held);
    if !tokens.is_empty() {
        emit(&tokens, (block_start >= buffer_start).then(|| &input[block_start..]));
    }
}
