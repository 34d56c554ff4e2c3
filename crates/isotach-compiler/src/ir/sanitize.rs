//! Watches the interpreter for races between items, and for the first NaN that is made.
//!
//! It reads a trace [with lines](super::Statement::Line). Items run in order, so the first item to
//! touch an atomic in each way is all that a later one needs to be compared with.

use std::collections::{HashMap, HashSet};
use std::mem::MaybeUninit;

use super::prim::Type;
use super::{Access, Expression, Line, Memory, Operand, Origin, Statement};

/// What an item does to an atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    /// `load`.
    Load,
    /// `store`.
    Store,
    /// Any operation that reads and writes at once, such as `fetch_add`.
    Update,
}

impl Touch {
    const ALL: [Self; 3] = [Self::Store, Self::Update, Self::Load];

    /// Whether the order of two items that do these can show.
    fn races_with(self, other: Self) -> bool {
        self != other || self == Self::Store
    }
}

/// One item's touch of an atomic.
#[derive(Clone, Copy, Debug)]
pub struct Visit {
    /// The item's indices.
    pub item: [usize; 4],
    /// What it did.
    pub touch: Touch,
    /// Where, unless that is in the library's own code.
    pub line: Option<Line>,
}

/// Two items that touch one atomic, in ways whose order can show.
#[derive(Clone, Copy, Debug)]
pub struct Race {
    /// The earlier item, and the later.
    pub visits: [Visit; 2],
    /// The first word of the argument.
    pub word: usize,
    /// The element's distance in memory from the argument's first.
    pub element: isize,
}

/// Where a NaN was made from numbers that were not.
#[derive(Clone, Copy, Debug)]
pub struct Nan {
    /// The item, or `None` in the launch's reducer.
    pub item: Option<[usize; 4]>,
    /// The line, unless the kernel is the library's own.
    pub line: Option<Line>,
}

/// What is known of one launch so far.
#[derive(Default)]
pub struct Sanitizer {
    /// The first race.
    pub race: Option<Race>,
    /// The first NaN.
    pub nan: Option<Nan>,
    item: Option<[usize; 4]>,
    line: Option<Line>,
    /// A NaN that the library has made for this item. It may be one that the library then discards.
    unseen: Option<Nan>,
    /// Whether this item has been given a NaN.
    has_input_nan: bool,
    /// By address, the first item that has touched it in each way.
    visits: HashMap<usize, [Option<Visit>; 3]>,
    /// What each place held before it was first written, in that order.
    saved: Vec<(*mut u8, usize, MaybeUninit<u64>)>,
    is_saved: HashSet<(usize, usize)>,
}

fn is_nan(ty: Type, bits: u64) -> bool {
    match ty {
        Type::F32 => f32::from_bits(bits as u32).is_nan(),
        Type::F64 => f64::from_bits(bits).is_nan(),
        _ => false,
    }
}

impl Sanitizer {
    /// Begins an item or, with `None`, the joining of their values. Some of those may be NaNs.
    pub fn begin(&mut self, item: Option<[usize; 4]>, has_input_nan: bool) {
        (self.item, self.line, self.unseen) = (item, None, None);
        self.has_input_nan = has_input_nan;
    }

    /// Ends what `begin` began, with some results. Says whether any is a NaN.
    pub fn end(&mut self, results: impl IntoIterator<Item = (Type, u64)>) -> bool {
        let has_nan = results.into_iter().any(|(ty, bits)| is_nan(ty, bits));
        if has_nan {
            self.nan = self.nan.or(self.unseen);
        }
        has_nan
    }

    /// Puts back all that has been written.
    ///
    /// # Safety
    ///
    /// The memory that the interpreter was given is still live, and still its alone.
    pub unsafe fn undo(&mut self) {
        for (place, size, bytes) in self.saved.drain(..).rev() {
            // SAFETY: the interpreter has written these bytes, so they can be written again.
            unsafe { place.copy_from_nonoverlapping(bytes.as_ptr().cast(), size) };
        }
    }

    /// Notes a statement that is about to reach a number of a memory, which is its element `element`.
    ///
    /// # Safety
    ///
    /// If the memory is a buffer, the place holds `size <= 8` bytes.
    pub(super) unsafe fn before_access(
        &mut self,
        statement: &Statement,
        (memory, element): (&Memory, u64),
        (place, size): (*mut u8, usize),
    ) {
        let touch = match statement {
            Statement::Store(..) => Touch::Store,
            Statement::Let(_, Expression::Load(..)) => Touch::Load,
            _ => Touch::Update,
        };
        let Origin::Buffer(word) = memory.origin else {
            return;
        };
        if touch != Touch::Load && self.is_saved.insert((place.addr(), size)) {
            let mut bytes = MaybeUninit::<u64>::uninit();
            // SAFETY: the place holds so many bytes, which fit.
            unsafe { place.copy_to_nonoverlapping(bytes.as_mut_ptr().cast(), size) };
            self.saved.push((place, size, bytes));
        }
        let (Access::Atomic, Some(item)) = (memory.access, self.item) else {
            return;
        };
        let (line, firsts) = (self.line, self.visits.entry(place.addr()).or_default());
        let visit = Visit { item, touch, line };
        let mut earlier = Touch::ALL.iter().filter_map(|&it| firsts[it as usize]);
        let rival = earlier.find(|it| it.item != item && it.touch.races_with(touch));
        firsts[touch as usize].get_or_insert(visit);
        self.race = self.race.or(rival.map(|rival| Race {
            visits: [rival, visit],
            word,
            element: element as isize,
        }));
    }

    /// Notes a statement that is about to run, in a frame from which `get` reads.
    pub(super) fn before(&mut self, statement: &Statement, get: &dyn Fn(Operand) -> u64) {
        match statement {
            Statement::Line(line) => return self.line = Some(*line),
            Statement::Let(..) | Statement::Set(..) | Statement::Store(..) => {}
            _ => return,
        }
        let is_seen = !self.is_in_library() || statement.place().is_some();
        statement.operands(&mut |&operand| {
            if !is_nan(operand.ty(), get(operand)) {
                return;
            }
            if operand.bits().is_some() && !matches!(statement, Statement::Let(..)) {
                self.note_made();
            }
            self.nan = self.nan.or(self.unseen.filter(|_| is_seen));
        });
    }

    /// Notes the number that an expression has given, and any that it has left in memory.
    pub(super) fn after(
        &mut self,
        expression: &Expression,
        (ty, result, left): (Type, u64, Option<u64>),
        get: &dyn Fn(Operand) -> u64,
    ) {
        let is_read = matches!(expression, Expression::Load(..) | Expression::Atomic(..));
        if is_nan(ty, result) && (is_read || matches!(expression, Expression::Get(_))) {
            return self.has_input_nan |= is_read;
        }
        let mut is_made = is_nan(ty, left.unwrap_or(result));
        expression.operands(&mut |&operand| {
            is_made &= operand.bits().is_some() || !is_nan(operand.ty(), get(operand));
        });
        if is_made {
            self.note_made();
            self.nan = self.nan.or(self.unseen.filter(|_| left.is_some()));
        }
    }

    fn is_in_library(&self) -> bool {
        self.line.is_none_or(|line| line.is_in_library)
    }

    fn note_made(&mut self) {
        let (item, line) = (self.item, self.line);
        match self.is_in_library() {
            false => _ = self.nan.get_or_insert(Nan { item, line }),
            true if self.has_input_nan => {}
            true => self.unseen = Some(Nan { item, line }),
        }
    }
}
