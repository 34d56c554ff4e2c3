//! Integers as sums of multiples of symbols, each of which lies within known bounds.
//!
//! A sum is a true integer, which the machine's number equals only modulo its type's size. That is all
//! that `+`, `-` and `*` need. Other operations first ask for the [exact](Symbols::exact) number.

use crate::ir::fold::ones;
use crate::ir::prim::Type;

/// The lowest and the highest, both included.
pub type Bounds = [i128; 2];

/// Within these limits no arithmetic here overflows.
pub const LARGEST_FACTOR: i128 = 1 << 40;
const LARGEST_BOUND: i128 = 1 << 68;
const MOST_TERMS: usize = 16;

/// `constant + Σ factor * symbol`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sum {
    pub constant: i128,
    /// Each symbol and its factor, which is not 0, in the order of the symbols.
    pub terms: Vec<(usize, i128)>,
}

impl Sum {
    pub fn of(constant: i128) -> Self {
        let terms = Vec::new();
        Self { constant, terms }
    }

    /// The number that some bits of a type stand for.
    pub fn of_bits(ty: Type, bits: u64) -> Self {
        let [lowest, highest] = bounds_of(ty);
        Self::of((i128::from(bits) - lowest).rem_euclid(highest - lowest + 1) + lowest)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Itself plus a multiple of another.
    pub fn plus(mut self, other: &Self, times: i128) -> Self {
        self.constant += other.constant * times;
        for &(symbol, factor) in &other.terms {
            match self.terms.binary_search_by_key(&symbol, |term| term.0) {
                Ok(at) => self.terms[at].1 += factor * times,
                Err(at) => self.terms.insert(at, (symbol, factor * times)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }

    pub fn offset(mut self, by: i128) -> Self {
        self.constant += by;
        self
    }
}

/// All the numbers of an integer type, or 0 and 1 for a `Bool`.
fn bounds_of(ty: Type) -> Bounds {
    let highest = i128::from(ones(ty) >> u32::from(ty.is_signed()));
    [if ty.is_signed() { -highest - 1 } else { 0 }, highest]
}

/// `dividend = divisor * quotient + remainder`, of which the last two are symbols.
struct Division {
    dividend: Sum,
    divisor: i128,
    quotient: Sum,
    remainder: Sum,
}

/// What is known of every symbol, on the path that is being followed.
#[derive(Default)]
pub struct Symbols {
    pub bounds: Vec<Bounds>,
    /// The symbols that have been narrowed, and their bounds before that.
    narrowed: Vec<(usize, Bounds)>,
    divisions: Vec<Division>,
}

impl Symbols {
    /// Some number within bounds.
    pub fn within(&mut self, bounds: Bounds) -> Sum {
        if bounds[0] == bounds[1] {
            return Sum::of(bounds[0]);
        }
        self.symbol(bounds)
    }

    pub fn symbol(&mut self, bounds: Bounds) -> Sum {
        self.bounds.push(bounds);
        let terms = vec![(self.bounds.len() - 1, 1)];
        Sum { constant: 0, terms }
    }

    /// Any number of a type.
    pub fn unknown(&mut self, ty: Type) -> Sum {
        self.symbol(bounds_of(ty))
    }

    pub fn bounds(&self, sum: &Sum) -> Bounds {
        let [mut low, mut high] = [sum.constant; 2];
        for &(symbol, factor) in &sum.terms {
            let ends = self.bounds[symbol];
            low += factor * ends[usize::from(factor < 0)];
            high += factor * ends[usize::from(factor > 0)];
        }
        [low, high]
    }

    /// A sum for the same number of a type that is within the limits, with its constant near 0.
    pub fn tidy(&mut self, mut sum: Sum, ty: Type) -> Sum {
        let size = i128::from(ones(ty)) + 1;
        sum.constant = (sum.constant + size / 2).rem_euclid(size) - size / 2;
        let is_near = |[low, high]: Bounds| -LARGEST_BOUND < low && high < LARGEST_BOUND;
        let is_small = sum.terms.len() <= MOST_TERMS
            && (sum.terms.iter()).all(|&(symbol, factor)| {
                factor.abs() <= LARGEST_FACTOR && is_near(self.bounds[symbol])
            })
            && is_near(self.bounds(&sum));
        if is_small { sum } else { self.unknown(ty) }
    }

    /// A sum that equals the machine's number, unless that wraps round somewhere within the bounds.
    pub fn exact(&self, sum: &Sum, ty: Type) -> Option<Sum> {
        let [lowest, highest] = bounds_of(ty);
        let size = highest - lowest + 1;
        let [first, last] = self.bounds(sum).map(|end| (end - lowest).div_euclid(size));
        (first == last).then(|| sum.clone().offset(-first * size))
    }

    /// A number that two sums bound in some way. It has the terms that they share, and `bound` makes
    /// bounds for the rest of it from those for the rest of each.
    pub fn between(&mut self, a: &Sum, b: &Sum, bound: fn(Bounds, Bounds) -> Bounds) -> Sum {
        let mut shared = Sum::default();
        (shared.terms).extend(a.terms.iter().filter(|term| b.terms.contains(term)));
        let [a, b] = [a, b].map(|sum| self.bounds(&sum.clone().plus(&shared, -1)));
        self.within(bound(a, b)).plus(&shared, 1)
    }

    /// The quotient, rounded down, and the remainder of a division by a positive number.
    pub fn divide(&mut self, dividend: Sum, divisor: i128) -> [Sum; 2] {
        let bounds = self.bounds(&dividend).map(|end| end.div_euclid(divisor));
        if bounds[0] == bounds[1] {
            return [Sum::of(bounds[0]), dividend.offset(-bounds[0] * divisor)];
        }
        let is_same = |known: &&Division| (&known.dividend, known.divisor) == (&dividend, divisor);
        if let Some(known) = self.divisions.iter().find(is_same) {
            return [known.quotient.clone(), known.remainder.clone()];
        }
        let (quotient, remainder) = (self.symbol(bounds), self.symbol([0, divisor - 1]));
        self.divisions.push(Division {
            dividend,
            divisor,
            quotient: quotient.clone(),
            remainder: remainder.clone(),
        });
        [quotient, remainder]
    }

    /// A multiple of a sum. It sees that `k / n * n` is `k - k % n`, so that an index which has been
    /// taken apart and put together again is still near `k`.
    pub fn times(&self, sum: &Sum, factor: i128) -> Sum {
        let mut product = Sum::default().plus(sum, factor);
        for division in self.divisions.iter().rev() {
            let quotient = division.quotient.terms[0].0;
            if let Some(&(_, factor)) = product.terms.iter().find(|term| term.0 == quotient)
                && factor % division.divisor == 0
                && factor.abs() <= LARGEST_FACTOR
            {
                product = (product.plus(&division.quotient, -factor))
                    .plus(&division.dividend, factor / division.divisor)
                    .plus(&division.remainder, -factor / division.divisor);
            }
        }
        product
    }

    /// Takes it that a sum lies within bounds, and says whether it can.
    pub fn assume(&mut self, sum: &Sum, [low, high]: Bounds) -> bool {
        let [lowest, highest] = self.bounds(sum);
        if lowest > high || highest < low {
            return false;
        }
        let [low, high] = [low.max(lowest), high.min(highest)].map(|end| end - sum.constant);
        match sum.terms[..] {
            [(symbol, factor @ (1 | -1))] => {
                self.narrowed.push((symbol, self.bounds[symbol]));
                self.bounds[symbol] = if factor > 0 {
                    [low, high]
                } else {
                    [-high, -low]
                };
                true
            }
            _ => true,
        }
    }

    /// The present state, to go back to.
    pub fn mark(&self) -> [usize; 2] {
        [self.narrowed.len(), self.divisions.len()]
    }

    /// Forgets what has been assumed since a mark.
    pub fn restore(&mut self, [narrowed, divisions]: [usize; 2]) {
        for (symbol, bounds) in self.narrowed.drain(narrowed..).rev() {
            self.bounds[symbol] = bounds;
        }
        self.divisions.truncate(divisions);
    }
}
