//! A memory barrier on every thread of the process, which Linux offers as `membarrier`.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const UNASKED: u8 = 0;
const ASKED: u8 = 1;
const READY: u8 = 2;
const REFUSED: u8 = 3;
static STATE: AtomicU8 = AtomicU8::new(if IS_OFFERED { UNASKED } else { REFUSED });

const IS_OFFERED: bool = cfg!(all(target_os = "linux", not(miri)));
/// `MEMBARRIER_CMD_PRIVATE_EXPEDITED`, and the command that registers a process for it.
const RUN: i32 = 1 << 3;
const REGISTER: i32 = 1 << 4;

/// Whether [`on_every_thread`] may be called. Registering for it can block for some milliseconds,
/// so the first call has a brief thread do that.
pub fn is_ready() -> bool {
    if STATE.load(Relaxed) == UNASKED
        && STATE
            .compare_exchange(UNASKED, ASKED, Relaxed, Relaxed)
            .is_ok()
    {
        let register = || {
            STATE.store(
                if call(REGISTER) && call(RUN) {
                    READY
                } else {
                    REFUSED
                },
                Release,
            )
        };
        if std::thread::Builder::new().spawn(register).is_err() {
            STATE.store(REFUSED, Relaxed);
        }
    }
    STATE.load(Acquire) == READY
}

/// Whether it never will be ready.
#[cfg(test)]
pub fn is_refused() -> bool {
    STATE.load(Relaxed) == REFUSED
}

/// Returns once every thread of the process has passed a full barrier.
pub fn on_every_thread() {
    // A forked child may have to register for itself.
    if !(call(RUN) || call(REGISTER) && call(RUN)) {
        eprintln!(
            "isotach: the system call `membarrier` was allowed at first and is now refused, so threads cannot share a device"
        );
        // The caller has begun to take a lock, which it can now neither have nor give back.
        std::process::abort();
    }
}

fn call(_command: i32) -> bool {
    #[cfg(all(target_os = "linux", not(miri)))]
    // SAFETY: the call takes three integers, and reads and writes none of the process's memory.
    return unsafe { libc::syscall(libc::SYS_membarrier, _command, 0, 0) } == 0;
    #[cfg(not(all(target_os = "linux", not(miri))))]
    false
}
