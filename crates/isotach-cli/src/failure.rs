//! How the command ends when it does not succeed.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use isotach::ErrorKind;
use isotach_kernels::cg::Refusal;

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The request was sound, but could not be met.
    Unmet(String),
    /// Bad usage, or a file that cannot be used.
    Usage(String),
    /// Whoever was reading the output has stopped, as `head` does.
    Unread,
}

impl Failure {
    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::Usage(format!("{}: {cause}", path.display()))
    }

    pub fn unwritable(path: &Path, cause: impl Display) -> Self {
        Self::Usage(format!("cannot write {}: {cause}", path.display()))
    }

    pub fn report(self) -> ExitCode {
        let (status, message) = match self {
            Self::Unmet(message) => (1, message),
            Self::Usage(message) => (2, message),
            Self::Unread => return ExitCode::SUCCESS,
        };
        // There is nowhere left to report a failure to write this.
        let _ = writeln!(io::stderr(), "isotach: {message}");
        ExitCode::from(status)
    }
}

impl From<isotach::Error> for Failure {
    fn from(error: isotach::Error) -> Self {
        match error.kind() {
            ErrorKind::InvalidArgument | ErrorKind::InvalidSetting => {
                Self::Usage(error.to_string())
            }
            _ => Self::Unmet(error.to_string()),
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Unmet(refusal.to_string())
    }
}
