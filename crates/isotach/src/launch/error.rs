//! The library's one error type.

use std::fmt;
use std::sync::Arc;

/// The result of anything that opens a device, queues work or waits for it.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, where, and what to do about it.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Arc<Details>);

#[derive(PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An item used an index or took a sub-slice that is out of range.
    OutOfRange,
    /// An item divided an integer by zero, or the lowest integer by −1.
    Division,
    /// An item failed an assertion or panicked.
    Assertion,
    /// An item used an element that another item of its launch may have been writing.
    Race,
    /// A range, shape or buffer does not suit the call that it was given to.
    InvalidArgument,
    /// An environment variable, an option or a device's name has a value that cannot be used.
    InvalidSetting,
    /// The device cannot run the kernel.
    Unsupported,
    /// A buffer or a team's scratch does not fit in the device.
    OutOfMemory,
    /// The device is absent, was lost, or its driver failed.
    Device,
    /// The system could not read or write a file.
    Io,
    /// A file is damaged, or holds something else than was asked for.
    InvalidData,
}

impl Error {
    /// An error for libraries built on Isotach to return. The message should name the cause.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Arc::new(Details { kind, message }))
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

// `main` and `unwrap` print this form, so it is the message and not a dump of fields.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)
    }
}

impl std::error::Error for Error {}
