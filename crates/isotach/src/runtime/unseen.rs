//! Prints the errors that nobody saw, when a stream is dropped or the process exits.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::mpsc::channel;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use super::device::Shared;
use super::tuning;
use crate::host::fork::ProcessMutex;
use crate::launch::error::Error;
use crate::launch::files::at_exit;

/// How long an exit waits for a device that another thread is using.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

static WATCHED: ProcessMutex<Watched> = ProcessMutex::inherited();

#[derive(Default)]
struct Watched {
    devices: Vec<Weak<Shared>>,
    /// The names of all the devices that have ever been opened.
    names: BTreeSet<String>,
}

/// Prints each error after what has happened to its stream.
pub fn print(event: &str, errors: Vec<Error>) {
    for error in errors {
        let line = format!("isotach: {event} with an error that nobody saw: {error}\n");
        // `eprintln!` would panic if nobody reads the pipe.
        _ = std::io::stderr().write_all(line.as_bytes());
    }
}

/// Has the exit of the process finish a device's work and save its tuning, as dropping it would.
pub fn watch(device: &Arc<Shared>) {
    let mut watched = WATCHED.lock();
    watched.devices.retain(|other| other.strong_count() > 0);
    watched.devices.push(Arc::downgrade(device));
    // Handlers run last first, and this one must come before those of each new driver.
    if watched.names.insert(device.info.name.clone()) {
        at_exit(finish_all);
    }
}

extern "C" fn finish_all() {
    let devices = std::mem::take(&mut WATCHED.lock().devices);
    let open = devices.iter().filter_map(Weak::upgrade);
    (open.filter(|device| device.may_have_loose_ends())).for_each(finish);
}

/// Works on a new thread: drivers need thread-local variables, and those of the exiting thread have
/// gone. That also lets the exit give up on a lock that is never released.
fn finish(device: Arc<Shared>) {
    let (has_turn, turn) = channel();
    let finisher = thread::Builder::new().spawn(move || {
        let errors = device.lock().map(|mut queue| {
            _ = has_turn.send(());
            let errors = queue.close_streams();
            if let Some(tuning) = tuning::of(&mut queue) {
                tuning.close();
            }
            errors
        });
        print("the program ended", errors.unwrap_or_default());
    });
    if let (Ok(finisher), Ok(())) = (finisher, turn.recv_timeout(EXIT_PATIENCE)) {
        _ = finisher.join();
    }
}
