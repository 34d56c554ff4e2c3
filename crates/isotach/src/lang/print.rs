//! What `println!` and its kin do in a twin.

use std::fmt::Arguments;
use std::io::{self, Write};

use crate::host::fork::ProcessMutex;

/// Keeps one item's text whole. No code of the user's runs under it.
static WRITING: ProcessMutex<()> = ProcessMutex::new();

/// Writes `text` and then `end` to standard output, or to standard error.
///
/// A kernel goes past the stream's lock and buffer, because a thread that holds the lock may be
/// waiting for the kernel. It ignores a closed pipe, because a panic on a worker would abort.
pub fn print(is_on_host: bool, is_error: bool, text: Arguments<'_>, end: &str) {
    let text = format!("{text}{end}");
    match (is_on_host, is_error) {
        (true, false) => print!("{text}"),
        (true, true) => eprint!("{text}"),
        (false, _) => {
            let _turn = WRITING.lock();
            _ = unlocked(is_error).and_then(|mut stream| stream.write_all(text.as_bytes()));
        }
    }
}

#[cfg(unix)]
fn unlocked(is_error: bool) -> io::Result<impl Write> {
    use std::os::fd::AsFd;

    let copy = match is_error {
        true => io::stderr().as_fd().try_clone_to_owned(),
        false => io::stdout().as_fd().try_clone_to_owned(),
    };
    copy.map(std::fs::File::from)
}

#[cfg(windows)]
fn unlocked(is_error: bool) -> io::Result<impl Write> {
    use std::os::windows::io::AsHandle;

    let copy = match is_error {
        true => io::stderr().as_handle().try_clone_to_owned(),
        false => io::stdout().as_handle().try_clone_to_owned(),
    };
    copy.map(std::fs::File::from)
}

#[cfg(not(any(unix, windows)))]
fn unlocked(is_error: bool) -> io::Result<Box<dyn Write>> {
    Ok(match is_error {
        true => Box::new(io::stderr()),
        false => Box::new(io::stdout()),
    })
}
