//! Warnings on standard error.

use std::collections::BTreeSet;
use std::io::Write;

use super::fork::ProcessMutex;

/// Prints a warning as one line, once in a process. It may quote any bytes of a user's file.
pub fn warn(message: impl AsRef<str>) {
    static SAID: ProcessMutex<BTreeSet<String>> = ProcessMutex::inherited();
    let line = message
        .as_ref()
        .replace('\n', " ")
        .replace(char::is_control, "");
    let line = format!("isotach: warning: {line}\n");
    if SAID.lock().insert(line.clone()) {
        // One write keeps the lines of several processes apart. A closed stream is no error.
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}
