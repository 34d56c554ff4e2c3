//! How an item fails.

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
    /// An integer was divided by zero.
    DivisionByZero,
    /// The lowest integer was divided by −1.
    DivisionOverflow,
    /// An assertion failed, or the item panicked.
    Assertion,
    /// A team asked for more scratch than the device has.
    Scratch,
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
}

impl Fault {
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
            Cause::DivisionByZero => format!("division by zero in `{text}`"),
            Cause::DivisionOverflow => format!("division overflows in `{text}`"),
            Cause::Assertion => text.to_owned(),
            Cause::Scratch => format!(
                "`{text}` is too large: the team needs {value} bytes of scratch, and the device has {limit}"
            ),
        };
        format!("{what}, at {file}:{line}")
    }
}
