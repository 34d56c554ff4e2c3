//! Why a file was not read.

use std::{fmt, io};

/// Why a Matrix Market file was not read.
#[derive(Debug)]
#[non_exhaustive]
pub enum ReadError {
    /// The source failed, or the host has too little memory.
    Io(io::Error),
    /// The file is damaged, ambiguous or over a limit.
    #[non_exhaustive]
    Malformed {
        /// The line, counted from 1.
        line: u64,
        /// What is wrong there.
        reason: String,
    },
    /// The file is sound, but its numbers are complex.
    #[non_exhaustive]
    Complex {
        /// The matrix's rows.
        rows: usize,
        /// Its columns.
        cols: usize,
        /// Its entries, once mirrored and summed.
        nonzeros: usize,
    },
}

impl ReadError {
    pub(super) fn at(line: u64, reason: impl Into<String>) -> Self {
        Self::Malformed {
            line,
            reason: reason.into(),
        }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(f),
            Self::Malformed { line, reason } => write!(f, "line {line}: {reason}"),
            Self::Complex { .. } => {
                f.write_str("the matrix is complex, and only real ones are supported")
            }
        }
    }
}

impl std::error::Error for ReadError {}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// For the errors of allocating on the host, which have no other cause.
pub(super) fn no_memory(error: isotach::Error) -> ReadError {
    ReadError::Io(io::Error::new(io::ErrorKind::OutOfMemory, error))
}
