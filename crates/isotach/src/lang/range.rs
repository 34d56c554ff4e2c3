//! The kinds of range, and how each turns a position into an item.
//!
//! A back end runs a dense box of *positions*, and knows no other range. Each kernel's code starts
//! with what this module adds, under either executor, so every device has the same items in the same
//! order. A higher position is a later item, so the lowest position that fails is the one to report.
//!
//! A range's words come first in the argument block:
//!
//! | kind | words | added if the kernel [asks](super::body::Body::ASKS_RANGE) |
//! |---|---|---|
//! | dense | none | the starts, and then the extents |
//! | a list | a slice of the items | a slice of `u32` with a bit for each index, and then a 0 |
//! | a colour | the whole box's starts, its extents, and the colour | |
//! | counted | a `Value<usize>` | |

use super::exec::{Exec, Place, READ_ONLY};
use super::fault::Flow;
use super::leaves::blank;
use super::prim::{ADD, AND, DIV, EQ, LT, MIN, MUL, Prim, SHR, SUB};
use super::scalar::Scalar;
use super::team::Arena;
use super::value::{Element, V};

/// How a launch's positions give its items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RangeKind {
    /// They are the items.
    Dense,
    /// Each is a place in a list of `u32`.
    List,
    /// Each is a place in a list of `usize`.
    WideList,
    /// One colour of a box whose rows have an even length. Each position is a pair of cells in a row.
    EvenColour,
    /// The same for an odd length, where a row's last position may have no item. It cannot reduce.
    OddColour,
    /// One colour of any box. Position `p` along the last axis is cells `2p` and `2p + 1` in
    /// row-major order, which always differ in colour.
    FlatColour,
    /// They are the items, and a value on the device says how many there are.
    Counted,
}

impl RangeKind {
    /// Every kind, by its number.
    pub const ALL: [Self; 7] = [
        Self::Dense,
        Self::List,
        Self::WideList,
        Self::EvenColour,
        Self::OddColour,
        Self::FlatColour,
        Self::Counted,
    ];
}

/// An index for each axis. Those past the rank are unused.
type Index<E> = V<E, [usize; 4]>;
type Size<E> = <E as Exec>::Num<usize>;

/// The items of a launch, as its own code sees them.
pub struct ItemSet<E: Exec> {
    kind: RangeKind,
    rank: usize,
    /// The box that holds the items, unless they are a list.
    start: [Size<E>; 4],
    extent: [Size<E>; 4],
    colour: Size<E>,
    /// The memory of a list, that of its bits, and the number of words in those.
    list: Size<E>,
    bits: Size<E>,
    bit_words: Size<E>,
    /// The first word after the range's.
    words: usize,
}

impl<E: Exec> Clone for ItemSet<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E: Exec> Copy for ItemSet<E> {}

/// # Safety
///
/// The memory is read-only, holds numbers of this type, and has this one.
unsafe fn load<E: Exec, P: Prim>(memory: &Size<E>, element: &Size<E>, cx: &mut E) -> Size<E> {
    let place = Place {
        memory,
        element,
        size: size_of::<P>(),
        leaf: 0,
    };
    // SAFETY: the element exists, and nothing writes it.
    let number = unsafe { cx.load::<READ_ONLY, P>(&place) };
    cx.cast::<P, usize>(&number)
}

impl ItemSet<Scalar> {
    /// The item at a position, if there is one. It shares nothing with the item's own executor,
    /// which can then stay in registers.
    ///
    /// # Safety
    ///
    /// The position is one of the launch's.
    #[inline(always)]
    pub(crate) unsafe fn find(&self, position: Index<Scalar>) -> Option<Index<Scalar>> {
        if self.kind == RangeKind::Dense {
            return Some(position);
        }
        // Only the copy needs an address.
        let (copy, mut cx) = (position, Scalar::new(std::ptr::null(), Arena::NONE));
        // SAFETY: the position is one of the launch's.
        let (item, exists) = unsafe { self.item_at(&copy, &mut cx) };
        exists.unwrap_or(true).then_some(item)
    }
}

impl<E: Exec> ItemSet<E> {
    /// Reads a range's words.
    ///
    /// # Safety
    ///
    /// The executor's argument block starts with those of such a range.
    pub(crate) unsafe fn unpack(kind: RangeKind, rank: usize, is_asked: bool, cx: &mut E) -> Self {
        let zero = E::constant(0usize);
        let mut set = Self {
            kind,
            rank,
            start: [zero; 4],
            extent: [zero; 4],
            colour: zero,
            list: zero,
            bits: zero,
            bit_words: zero,
            words: 0,
        };
        // SAFETY: these are the words that the module's table gives for the kind.
        unsafe {
            match kind {
                RangeKind::Dense if !is_asked => {}
                RangeKind::List | RangeKind::WideList => {
                    let size = if kind == RangeKind::List { 4 } else { 8 };
                    (set.list, set.words) = (cx.memory_argument(0, size, READ_ONLY), 2);
                    if is_asked {
                        set.bits = cx.memory_argument(2, 4, READ_ONLY);
                        (set.bit_words, set.words) = (cx.word(3), 4);
                    }
                }
                RangeKind::Counted => {
                    let value = cx.value_argument(0, size_of::<usize>());
                    (set.extent[0], set.words) = (load::<E, usize>(&value, &zero, cx), 2);
                }
                _ => {
                    for axis in 0..rank {
                        (set.start[axis], set.extent[axis]) = (cx.word(axis), cx.word(rank + axis));
                    }
                    set.words = 2 * rank;
                    if kind != RangeKind::Dense {
                        (set.colour, set.words) = (cx.word(2 * rank), 2 * rank + 1);
                    }
                }
            }
        }
        set
    }

    /// The word of the argument block at which the kernel's own arguments begin.
    #[inline]
    pub fn first_argument(&self) -> usize {
        self.words
    }

    /// Whether `other` is an item of the launch, given that `item` is one. For a neighbour of the
    /// other colour, the compiler finds the answer.
    ///
    /// # Safety
    ///
    /// The kernel [asks](super::body::Body::ASKS_RANGE) about its range.
    pub unsafe fn contains(&self, item: &Index<E>, other: &Index<E>, cx: &mut E) -> E::Bool {
        let [zero, one] = [0usize, 1].map(E::constant);
        if matches!(self.kind, RangeKind::List | RangeKind::WideList) {
            let word = cx.binary::<SHR, usize>(&other[0], &E::constant(5));
            let last = cx.binary::<SUB, usize>(&self.bit_words, &one);
            let word = cx.binary::<MIN, usize>(&word, &last);
            // SAFETY: a kernel that asks is given the bits, and this is at most their last word.
            let bits = unsafe { load::<E, u32>(&self.bits, &word, cx) };
            let place = cx.binary::<AND, usize>(&other[0], &E::constant(31));
            let bit = cx.binary::<SHR, usize>(&bits, &place);
            let bit = cx.binary::<AND, usize>(&bit, &one);
            return cx.compare::<EQ, usize>(&bit, &one);
        }
        let (mut is_item, mut distance) = (E::truth(true), zero);
        for axis in 0..self.rank {
            let is_level = cx.compare::<EQ, usize>(&other[axis], &item[axis]);
            if E::known_bool(&is_level) == Some(true) {
                continue;
            }
            let offset = cx.binary::<SUB, usize>(&other[axis], &self.start[axis]);
            let is_inside = cx.compare::<LT, usize>(&offset, &self.extent[axis]);
            is_item = cx.logic::<AND>(&is_item, &is_inside);
            let step = cx.binary::<SUB, usize>(&other[axis], &item[axis]);
            distance = cx.binary::<ADD, usize>(&distance, &step);
        }
        if matches!(self.kind, RangeKind::Dense | RangeKind::Counted) {
            return is_item;
        }
        let parity = cx.binary::<AND, usize>(&distance, &one);
        let has_colour = cx.compare::<EQ, usize>(&parity, &zero);
        cx.logic::<AND>(&is_item, &has_colour)
    }

    /// Traces the item at a position, if it has one.
    ///
    /// # Safety
    ///
    /// The position is one of the launch's.
    #[inline]
    pub(crate) unsafe fn run<T: Element>(
        &self,
        position: &Index<E>,
        cx: &mut E,
        item: &impl Fn(&Index<E>, &mut E) -> Flow<V<E, T>>,
    ) -> Flow<V<E, T>> {
        let (index, exists) = match self.kind {
            RangeKind::Dense => (*position, None),
            // SAFETY: the position is one of the launch's.
            _ => unsafe { self.item_at(position, cx) },
        };
        let mut branch = exists.map(|exists| cx.branch(&exists));
        let value = match branch.as_mut().is_none_or(|branch| cx.then(branch)) {
            true => item(&index, cx)?,
            false => blank(),
        };
        if let Some(mut branch) = branch {
            cx.otherwise(&mut branch);
            cx.join(branch);
        }
        Ok(value)
    }

    /// The item at a position and, if there may be none, whether there is one.
    ///
    /// # Safety
    ///
    /// The position is one of the launch's.
    unsafe fn item_at(&self, position: &Index<E>, cx: &mut E) -> (Index<E>, Option<E::Bool>) {
        let (mut item, last) = (*position, self.rank - 1);
        let [one, two] = [1usize, 2].map(E::constant);
        let mut exists = None;
        match self.kind {
            RangeKind::Dense | RangeKind::Counted => {}
            // SAFETY: a launch over a list has a position for each of its elements.
            RangeKind::List => *item[0] = unsafe { load::<E, u32>(&self.list, &position[0], cx) },
            RangeKind::WideList => {
                // SAFETY: as above.
                *item[0] = unsafe { load::<E, usize>(&self.list, &position[0], cx) };
            }
            RangeKind::EvenColour | RangeKind::OddColour => {
                *item[last] = self.start[last];
                let skipped = self.mismatch(&item, cx);
                let first = cx.binary::<ADD, usize>(&self.start[last], &skipped);
                let offset = cx.binary::<MUL, usize>(&position[last], &two);
                *item[last] = cx.binary::<ADD, usize>(&first, &offset);
                if self.kind == RangeKind::OddColour {
                    // The position is compared with a number that is fixed along its row, so the
                    // compiler can cut the row there.
                    let pairs = cx.binary::<SHR, usize>(&self.extent[last], &one);
                    let extra = cx.binary::<SUB, usize>(&one, &skipped);
                    let count = cx.binary::<ADD, usize>(&pairs, &extra);
                    exists = Some(cx.compare::<LT, usize>(&position[last], &count));
                }
            }
            RangeKind::FlatColour => {
                let cell = cx.binary::<MUL, usize>(&position[last], &two);
                item = self.cell(cell, cx);
                let mut carry = self.mismatch(&item, cx);
                for axis in (1..self.rank).rev() {
                    let next = cx.binary::<ADD, usize>(&item[axis], &carry);
                    let end = cx.binary::<ADD, usize>(&self.start[axis], &self.extent[axis]);
                    let wraps = cx.compare::<EQ, usize>(&next, &end);
                    *item[axis] = cx.select::<usize>(&wraps, &self.start[axis], &next);
                    carry = cx.select::<usize>(&wraps, &one, &E::constant(0));
                }
                *item[0] = cx.binary::<ADD, usize>(&item[0], &carry);
            }
        }
        (item, exists)
    }

    /// The cell of the box with this number in row-major order.
    fn cell(&self, mut number: Size<E>, cx: &mut E) -> Index<E> {
        let mut cell: Index<E> = blank();
        for axis in (1..self.rank).rev() {
            let rows = cx.binary::<DIV, usize>(&number, &self.extent[axis]);
            let before = cx.binary::<MUL, usize>(&rows, &self.extent[axis]);
            let offset = cx.binary::<SUB, usize>(&number, &before);
            *cell[axis] = cx.binary::<ADD, usize>(&self.start[axis], &offset);
            number = rows;
        }
        *cell[0] = cx.binary::<ADD, usize>(&self.start[0], &number);
        cell
    }

    /// 0 for a cell of the launch's colour, and 1 for any other.
    fn mismatch(&self, cell: &Index<E>, cx: &mut E) -> Size<E> {
        let mut sum = self.colour;
        for axis in (0..self.rank).rev() {
            sum = cx.binary::<ADD, usize>(&sum, &cell[axis]);
        }
        cx.binary::<AND, usize>(&sum, &E::constant(1))
    }
}
