//! The tuning table, which holds the launch shapes that have been measured or written by hand.
//!
//! With `ISOTACH_TUNE=1` a program's own launches try the candidate shapes, and the winners go to
//! the table. No shape changes a result.

// Every choice by timing is a `Race`. The CPU always runs quick ones, in `cpu::tuning`, and forgets
// them at exit. With tuning on, each `subject` without a row also has a thorough one, whose winner
// the `store` merges into the `table`. A back end meets all of that through its `Tuning`.

mod device;
mod race;
mod shape;
mod store;
pub(crate) mod subject;
pub(crate) mod table;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub(crate) use device::{Cost, Options, Tunable, Tuning};
pub(crate) use race::{Race, Rules};
pub(crate) use shape::{Parameter, Shape};

use crate::host::fork::ProcessMutex;
use crate::launch::{files, setting};
use table::{Row, Table};

static EMBEDDED: ProcessMutex<Vec<Row>> = ProcessMutex::inherited();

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
    EMBEDDED.lock().extend(table.into_rows());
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
