//! Errors, before and after they are told which file they are about.

use std::io;
use std::path::Path;

use isotach::{Error, ErrorKind, Result};

/// An error that does not name its file yet.
#[derive(Debug)]
pub struct Failure {
    kind: ErrorKind,
    reason: String,
}

impl Failure {
    /// The file is damaged, or holds something else than was asked for.
    pub fn data(reason: impl Into<String>) -> Self {
        let (kind, reason) = (ErrorKind::InvalidData, reason.into());
        Self { kind, reason }
    }

    /// The caller asked for something that cannot be written.
    pub fn argument(reason: impl Into<String>) -> Self {
        let (kind, reason) = (ErrorKind::InvalidArgument, reason.into());
        Self { kind, reason }
    }

    /// Puts a place or an action before the reason.
    pub fn within(self, context: &str) -> Self {
        let reason = format!("{context}: {}", self.reason);
        Self { reason, ..self }
    }

    fn into_error(self, action: &str, path: &Path) -> Error {
        let Self { kind, reason } = self.within(&format!("cannot {action} {}", path.display()));
        Error::new(kind, reason)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (kind, reason) = (error.kind(), error.to_string());
        Self { kind, reason }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::OutOfMemory => ErrorKind::OutOfMemory,
            io::ErrorKind::UnexpectedEof => return Self::data("it is cut short"),
            // A decoder's error has a cause inside it, and the system's has none.
            io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput
                if error.get_ref().is_some() =>
            {
                return Self::data(format!("it is damaged: {error}"));
            }
            _ => ErrorKind::Io,
        };
        let reason = error.to_string();
        Self { kind, reason }
    }
}

/// Runs `work`, and names the file in its error.
pub fn reading<T>(path: &Path, work: impl FnOnce() -> Result<T, Failure>) -> Result<T> {
    work().map_err(|failure| failure.into_error("read", path))
}

/// As [`reading`].
pub fn writing<T>(path: &Path, work: impl FnOnce() -> Result<T, Failure>) -> Result<T> {
    work().map_err(|failure| failure.into_error("write", path))
}

/// The start of some text from a file, safe to print.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Refuses a name that is empty or comes twice.
pub fn check_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), Failure> {
    let mut seen = std::collections::HashSet::new();
    match (names.into_iter()).find(|name| name.is_empty() || !seen.insert(*name)) {
        Some("") => Err(Failure::argument("a name is empty")),
        Some(name) => Err(Failure::argument(format!(
            "the name {} is given twice",
            quoted(name)
        ))),
        None => Ok(()),
    }
}
