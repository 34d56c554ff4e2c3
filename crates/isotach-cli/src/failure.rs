//! How the command ends when it does not succeed.

use std::fmt::{self, Display};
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
        let status = match self {
            Self::Unmet(_) => 1,
            Self::Usage(_) => 2,
            Self::Unread => return ExitCode::SUCCESS,
        };
        // There is nowhere left to report a failure to write this.
        let _ = writeln!(io::stderr(), "isotach: {self}");
        ExitCode::from(status)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unmet(message) | Self::Usage(message) => message,
            Self::Unread => "nobody is reading the output",
        })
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
