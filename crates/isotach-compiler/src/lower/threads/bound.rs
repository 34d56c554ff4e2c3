//! The least and the most that an integer can be in one launch, which the host works out from its words.

use crate::analysis::affine::Definitions;
use crate::ir::fold::ones;
use crate::ir::prim::{Binary, Type};
use crate::ir::{Expression, Memory, Operand, Origin, Statement};
use crate::table::ByNumber;

/// How many definitions are looked through for one bound, which keeps the host's work small.
const FUEL: u32 = 24;
const ANYTHING: (u64, u64) = (0, u64::MAX);

/// What the host knows of a launch.
pub struct Launch<'a> {
    /// The first item.
    pub start: &'a [usize],
    /// The range's length along each axis.
    pub extent: &'a [usize],
    /// Gives the number that so many bytes at the start of a word of the argument block hold.
    pub read: &'a dyn Fn(usize, usize) -> u64,
}

/// How to find the range of an integer's bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bound {
    /// From one constant to another.
    Within(u64, u64),
    /// A word of the argument block.
    Word(usize),
    /// The value at this word, of so many bytes, which is known unless it is on the device.
    Value(usize, usize),
    /// The item's index along an axis.
    Index(usize),
    /// A loop's counter, from the first up to the second.
    Counter(Box<[Bound; 2]>),
    /// Either of two.
    Either(Box<[Bound; 2]>),
    /// An operation on two unsigned numbers.
    Binary(Binary, Box<[Bound; 2]>),
    /// The sum of some multiples and a constant.
    Sum(Vec<(Bound, i64)>, i64),
    /// Another, if that stays up to the first number. Otherwise anything up to the second.
    Fits(Box<Bound>, u64, u64),
}

impl Bound {
    /// The least and the most.
    pub fn range(&self, launch: &Launch) -> (u64, u64) {
        let both = |pair: &[Self; 2]| (pair[0].range(launch), pair[1].range(launch));
        match self {
            &Self::Within(low, high) => (low, high),
            &Self::Word(word) => ((launch.read)(word, 8), (launch.read)(word, 8)),
            &Self::Value(word, bytes) => match (launch.read)(word, 8) {
                0 => (
                    (launch.read)(word + 1, bytes),
                    (launch.read)(word + 1, bytes),
                ),
                _ => (0, u64::MAX >> (64 - 8 * bytes)),
            },
            &Self::Index(axis) => {
                let (start, steps) = (
                    launch.start[axis] as u64,
                    launch.extent[axis].max(1) as u64 - 1,
                );
                start
                    .checked_add(steps)
                    .map_or(ANYTHING, |last| (start, last))
            }
            Self::Counter(ends) => match both(ends) {
                // The counter may be signed.
                ((low, latest), (_, end)) if (latest | end) >> 63 == 0 => {
                    (low, end.saturating_sub(1).max(low))
                }
                _ => ANYTHING,
            },
            Self::Either(pair) => {
                let (a, b) = both(pair);
                (a.0.min(b.0), a.1.max(b.1))
            }
            Self::Binary(op, pair) => match (op, both(pair)) {
                (Binary::Mul, (a, b)) => {
                    a.1.checked_mul(b.1)
                        .map_or(ANYTHING, |high| (a.0 * b.0, high))
                }
                (Binary::Div, (a, (0, _))) => (0, a.1),
                (Binary::Div, (a, b)) => (a.0 / b.1, a.1 / b.0),
                (Binary::Rem, (a, b)) => (0, a.1.min(b.1.saturating_sub(1))),
                (Binary::And, (a, b)) => (0, a.1.min(b.1)),
                (Binary::Min, (a, b)) => (a.0.min(b.0), a.1.min(b.1)),
                (Binary::Max, (a, b)) => (a.0.max(b.0), a.1.max(b.1)),
                _ => ANYTHING,
            },
            Self::Sum(terms, constant) => {
                let mut ends = [Some(i128::from(*constant)); 2];
                for (term, factor) in terms {
                    let (low, high) = term.range(launch);
                    let own = if *factor < 0 {
                        [high, low]
                    } else {
                        [low, high]
                    };
                    for (end, own) in ends.iter_mut().zip(own) {
                        *end = end
                            .and_then(|end| end.checked_add(i128::from(own) * i128::from(*factor)));
                    }
                }
                let [low, high] = ends.map(|end| u64::try_from(end?).ok());
                low.zip(high).unwrap_or(ANYTHING)
            }
            &Self::Fits(ref inner, most, otherwise) => match inner.range(launch) {
                (low, high) if high <= most => (low, high),
                _ => (0, otherwise),
            },
        }
    }
}

/// What is known of the values of an item, up to some statement.
pub struct Bounds<'a> {
    /// How each value is computed.
    pub definitions: Definitions,
    memories: &'a [Memory],
    axes: ByNumber<Option<usize>>,
    counters: ByNumber<Option<[Operand; 2]>>,
}

impl<'a> Bounds<'a> {
    /// Knows only an item's indices.
    pub fn new(memories: &'a [Memory], indices: &[crate::ir::Value]) -> Self {
        let mut axes = ByNumber::new(None);
        (indices.iter().enumerate()).for_each(|(axis, index)| axes.set(index.id, Some(axis)));
        Self {
            definitions: Definitions::new(),
            memories,
            axes,
            counters: ByNumber::new(None),
        }
    }

    /// Learns the values that a statement defines.
    pub fn note(&mut self, statement: &Statement) {
        let (from, ends) = match statement {
            Statement::Let(value, expression) => return self.definitions.note(*value, expression),
            Statement::For { from, to, .. } => (*from, std::slice::from_ref(to)),
            Statement::TeamLoop { extent, .. } => (Operand::size(0), &extent[..]),
            Statement::TeamReduce { count, .. } => (Operand::size(0), std::slice::from_ref(count)),
            _ => return,
        };
        for (counter, &to) in statement.parameters().iter().zip(ends) {
            self.counters.set(counter.id, Some([from, to]));
        }
    }

    /// An integer's bound.
    pub fn of(&self, operand: Operand) -> Bound {
        self.sum(operand, &mut { FUEL })
    }

    fn sum(&self, operand: Operand, fuel: &mut u32) -> Bound {
        let (affine, most) = (self.definitions.affine(operand), ones(operand.ty()));
        let mut terms = Vec::from_iter(
            affine
                .terms
                .iter()
                .map(|&(value, factor)| (self.term(value.into(), fuel), factor as i64)),
        );
        match (&terms[..], affine.constant) {
            ([], constant) => Bound::Within(constant & most, constant & most),
            ([(_, 1)], 0) => terms.remove(0).0,
            (_, constant) => fitted(Bound::Sum(terms, constant as i64), most, most),
        }
    }

    fn term(&self, operand: Operand, fuel: &mut u32) -> Bound {
        let (Operand::Value(value), most) = (operand, ones(operand.ty())) else {
            return self.sum(operand, fuel);
        };
        if let Some(axis) = self.axes.get(value.id) {
            return Bound::Index(axis);
        } else if *fuel == 0 {
            return Bound::Within(0, most);
        }
        *fuel -= 1;
        let mut pair = |both: [Operand; 2]| Box::new(both.map(|one| self.sum(one, fuel)));
        if let Some(ends) = self.counters.get(value.id) {
            return Bound::Counter(pair(ends));
        }
        let is_unsigned = !value.ty.is_signed();
        match self.definitions.of(operand) {
            Some(Expression::Word(word)) => Bound::Word(word),
            Some(Expression::Select(_, a, b)) => Bound::Either(pair([a, b])),
            Some(Expression::Binary(Binary::Shr, a, Operand::Constant(ty, by))) if is_unsigned => {
                let divisor = Operand::Constant(Type::U64, 1 << (by % (8 * ty.size() as u64)));
                Bound::Binary(Binary::Div, pair([a, divisor]))
            }
            Some(Expression::Binary(op, a, b))
                if is_unsigned || matches!(op, Binary::Mul | Binary::And) =>
            {
                fitted(Bound::Binary(op, pair([a, b])), most, most)
            }
            Some(Expression::Cast(_, a)) if a.ty().is_integer() => {
                let kept = ones(a.ty()) >> u32::from(a.ty().is_signed());
                fitted(self.sum(a, fuel), kept.min(most), most)
            }
            Some(Expression::Load(ty, place)) => match self.memories[place.memory] {
                Memory {
                    origin: Origin::Value(word),
                    element,
                    ..
                } if element == ty.size() => Bound::Value(word, element),
                _ => Bound::Within(0, most),
            },
            _ => Bound::Within(0, most),
        }
    }
}

fn fitted(bound: Bound, most: u64, otherwise: u64) -> Bound {
    match most {
        u64::MAX => bound,
        _ => Bound::Fits(Box::new(bound), most, otherwise),
    }
}
