//! How an item fails.

use std::hash::{Hash, Hasher};

/// A place in a kernel's source where an item can fail.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// The source file.
    pub file: &'static str,
    /// The line in it.
    pub line: u32,
    /// The indexed expression, the division, or an assertion's message.
    pub text: &'static str,
}

/// What went wrong at a [`Site`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// An index was not below its length.
    Index {
        /// The first word of the indexed argument in the argument block, or `None` for a local
        /// array, a constant or scratch.
        argument: Option<u32>,
        /// The axis, for a view.
        axis: Option<u8>,
    },
    /// A sub-slice ended after its slice, or began after its own end.
    SubSlice,
    /// In a subscript of an output, what stands beside a stride was not below it.
    Stride,
    /// Such a subscript overflowed.
    Overflow,
    /// A row was taken of tiles that are clipped along another axis.
    RaggedRow,
    /// An item read an element that another item of its launch owns.
    Neighbour,
    /// An integer was divided by zero.
    DivisionByZero,
    /// The lowest integer was divided by −1.
    DivisionOverflow,
    /// An assertion failed, or the item panicked.
    Assertion,
    /// The same, with values in its message.
    Message(Message),
    /// A team asked for more scratch than the device has.
    Scratch,
}

/// The most numbers that a failed check records.
pub const MOST_NUMBERS: usize = 8;

/// How to word a message that has values in it.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    numbers: u8,
    show: unsafe fn(&[u64]) -> Option<String>,
}

impl Message {
    /// One whose values have so many numbers, and that `show` formats if it can.
    ///
    /// # Safety
    ///
    /// `show` can be given the numbers of any fault that is made with this message.
    pub unsafe fn new(numbers: u8, show: unsafe fn(&[u64]) -> Option<String>) -> Self {
        Self { numbers, show }
    }
}

/// One site has several messages in generic code. Two copies of one only make two checks.
impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        self.numbers == other.numbers && std::ptr::fn_addr_eq(self.show, other.show)
    }
}

impl Eq for Message {}

impl Hash for Message {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.numbers.hash(state);
    }
}

impl Cause {
    /// How many numbers its check records after the first two.
    pub fn more(self) -> usize {
        match self {
            Self::Message(message) => usize::from(message.numbers).saturating_sub(2),
            _ => 0,
        }
    }
}

/// One item's failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Where.
    pub site: &'static Site,
    /// Why.
    pub cause: Cause,
    /// The index, the bound of a sub-slice, or the bytes of scratch. Otherwise zero.
    pub value: usize,
    /// The limit that `value` broke. Otherwise zero.
    pub limit: usize,
    /// With those two, the numbers of a [`Message`].
    pub more: [u64; MOST_NUMBERS - 2],
}

impl Fault {
    /// One with the numbers that its check has recorded. Any that are left out are zero.
    pub fn new(site: &'static Site, cause: Cause, numbers: impl IntoIterator<Item = u64>) -> Self {
        let mut numbers = numbers.into_iter();
        let [value, limit, more @ ..] = [(); MOST_NUMBERS].map(|()| numbers.next().unwrap_or(0));
        Self {
            site,
            cause,
            value: value as usize,
            limit: limit as usize,
            more,
        }
    }

    /// Says what happened and where. `argument` is the name of the kernel argument that
    /// [`Cause::Index`] points to, if that is known.
    pub fn describe(&self, argument: Option<&str>) -> String {
        let Self {
            site, value, limit, ..
        } = *self;
        let Site { file, line, text } = *site;
        let what = match self.cause {
            Cause::Index { axis, .. } => {
                let name = match argument {
                    Some(argument) if argument != text => {
                        format!("`{text}` (argument `{argument}`)")
                    }
                    _ => format!("`{text}`"),
                };
                let axis = axis.map_or(String::new(), |axis| format!("axis {axis} of "));
                format!("index {value} is out of range for {axis}{name}, of length {limit}")
            }
            Cause::SubSlice => {
                format!("a sub-slice of `{text}` is out of range: {value} is past {limit}")
            }
            Cause::Stride => format!(
                "`{text}` strays into another item's elements: its stride is {limit}, and what stands beside that is {}, which must be in 0..{limit}; \
                 move any other offset inside the product, as in `3 * (i - 1) + 2`, or pass a part from `slice_mut`",
                value as isize
            ),
            Cause::Overflow => {
                format!("`{text}` overflows: it multiplies {value} by a stride of {limit}")
            }
            Cause::RaggedRow => format!(
                "a row of `{text}` has tiles of {limit} that are clipped to {value}, which no view can hold; index the tiles directly"
            ),
            Cause::Neighbour => format!(
                "`{text}` reads what another item of this launch owns; read from a second buffer, or leave that item out of the range, as a `Checkerboard` does"
            ),
            Cause::DivisionByZero => format!("division by zero in `{text}`"),
            Cause::DivisionOverflow => format!("division overflows in `{text}`"),
            Cause::Assertion => text.to_owned(),
            Cause::Message(message) => {
                let numbers = [&[value as u64, limit as u64][..], &self.more].concat();
                // SAFETY: the message's maker has vouched for the numbers of its faults.
                unsafe { (message.show)(&numbers) }.unwrap_or_else(|| text.to_owned())
            }
            Cause::Scratch => format!(
                "`{text}` is too large: the team needs {value} bytes of scratch, and the device has {limit}"
            ),
        };
        format!("{what}, at {file}:{line}")
    }
}
