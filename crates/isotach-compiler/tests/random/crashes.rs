//! Says which program's routine has touched a guard page, or does not end.

use std::sync::atomic::{AtomicU64, Ordering};

static SEED: AtomicU64 = AtomicU64::new(0);

/// Notes the seed whose routines are about to run.
pub fn note(seed: u64) {
    SEED.store(seed, Ordering::Relaxed);
}

/// Has that seed printed if the process crashes or is told to stop.
pub fn watch() {
    #[cfg(unix)]
    for signal in [
        libc::SIGSEGV,
        libc::SIGBUS,
        libc::SIGILL,
        libc::SIGFPE,
        libc::SIGTERM,
    ] {
        // SAFETY: the handler takes no lock, allocates nothing and does not return.
        unsafe { libc::signal(signal, report as *const () as libc::sighandler_t) };
    }
}

#[cfg(unix)]
extern "C" fn report(signal: libc::c_int) {
    use std::io::Write;
    let (mut line, seed) = ([b' '; 64], SEED.load(Ordering::Relaxed));
    _ = writeln!(&mut line[..], "\nsignal {signal} at seed {seed}");
    // SAFETY: both calls may be made in a signal handler, and the line has that length.
    unsafe {
        libc::write(2, line.as_ptr().cast(), line.len());
        libc::_exit(1);
    }
}

/// Whether a test passes in a process of its own, which prints nothing.
#[cfg(unix)]
pub fn survives(passes: impl FnOnce() -> bool) -> bool {
    const SECONDS: u32 = 10;
    let mut status = 0;
    // SAFETY: the child runs only the test, on its own copy of the memory, and never returns. If it
    // waits for a lock that another thread held, the alarm ends it.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::close(2);
            libc::alarm(SECONDS);
            libc::_exit(i32::from(!passes()));
        }
        assert!(child > 0 && libc::waitpid(child, &mut status, 0) == child);
    }
    status == 0
}

/// Whether a test passes. A crash ends this process too.
#[cfg(not(unix))]
pub fn survives(passes: impl FnOnce() -> bool) -> bool {
    passes()
}
