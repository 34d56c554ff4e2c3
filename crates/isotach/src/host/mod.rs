//! The state of the caller's thread and process that a kernel must not depend on, and a barrier
//! among the process's threads.

pub mod barrier;
pub mod float_mode;
pub mod fork;
pub mod stack;
pub mod warning;

use float_mode::DefaultMode;

/// Runs the twin of a portable function for a caller on the host, as a kernel would run it.
#[inline(always)]
pub fn on_host<R>(twin: impl FnOnce() -> R) -> R {
    // An unoptimised twin keeps many more copies of an array than the function's own text would.
    if cfg!(debug_assertions) || !float_mode::is_default() {
        let (mut twin, mut result) = (Some(twin), None);
        apart(&mut || result = twin.take().map(|twin| twin()));
        return result.expect("`apart` calls the twin");
    }
    twin()
}

/// Not inlined, so that the compiler cannot move the twin's arithmetic past the change of mode.
#[cold]
#[inline(never)]
fn apart(twin: &mut dyn FnMut()) {
    let _mode = DefaultMode::enter();
    stack::on_spare(std::hint::black_box(twin));
}
