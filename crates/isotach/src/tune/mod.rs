//! The tuning table, which holds the launch shapes that have been measured or written by hand.
//!
//! With `ISOTACH_TUNE=1` a program's own launches try the candidate shapes, and the winners go to
//! the table. No shape changes a result.

// Every choice by timing is a `Race` among `Shape`s. The CPU always runs quick races, in
// `cpu::tuning`, and forgets them at exit. With tuning on, each device also runs thorough ones,
// whose winners go to the `table`. A back end meets the table through its `Tuning`.

mod device;
mod journal;
mod lookup;
mod race;
mod shape;
mod store;
mod table;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

pub(crate) use device::{Cost, Options, Subject, Tunable, Tuning};
pub(crate) use lookup::Identity;
pub(crate) use race::{Race, Rules, Score};
pub(crate) use shape::{COLUMNS, Parameter, Shape};

/// What the command shows of races and tables. None of it is part of the API.
pub(crate) mod shown {
    pub use super::journal::{Outcome, Trial};
    pub use super::table::Row as Listing;
}

use crate::host::fork::ProcessMutex;
use crate::launch::{files, setting};
use table::Table;

static EMBEDDED: ProcessMutex<Vec<Table>> = ProcessMutex::inherited();

/// The table's file: `ISOTACH_TABLE`, or else `tuning.csv` in Isotach's cache folder.
///
/// The file need not exist. It is `None` only if the user has no home folder.
pub fn table_path() -> Option<PathBuf> {
    setting::path("ISOTACH_TABLE").or_else(|| Some(files::cache_folder()?.join("tuning.csv")))
}

/// Adds a table that the program carries with it, for every device. Call it before the launches
/// that it is for. Rows written by hand go before measured ones, and among either kind the
/// table's file goes before an embedded table.
///
/// A row that cannot be used is reported on standard error with its line, and left out.
///
/// ```
/// // Usually `include_str!("tuning.csv")`.
/// isotach::tune::embed("kernel,device,size_log2,threads\nsaxpy,cpu,12,1\n");
/// ```
pub fn embed(table: impl AsRef<[u8]>) {
    let table = Table::parse(table.as_ref(), "the embedded tuning table");
    table.report_damage();
    EMBEDDED.lock().push(table);
}

/// What these locks guard is whole between any two statements.
fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Prints a warning, once in a process.
pub(crate) fn warn(message: String) {
    use std::io::Write;
    static SAID: ProcessMutex<BTreeSet<String>> = ProcessMutex::inherited();
    let mut said = SAID.lock();
    if !said.contains(&message) {
        // One write keeps the lines of several processes apart. A closed stream is no error.
        let _ = std::io::stderr().write_all(format!("isotach: warning: {message}\n").as_bytes());
        said.insert(message);
    }
}
