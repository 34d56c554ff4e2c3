//! A mutex at which threads take turns.
//!
//! A plain mutex goes to whoever asks first, and a thread that has just let go of it nearly always
//! beats one that has to be woken. Strict turns would cost a wake-up for each launch of threads that
//! share a device. So threads that find it taken form a line, and others may pass the head of the
//! line only for a moment.

#[cfg(not(test))]
pub use super::mutex::{Mutex, MutexGuard};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, LockResult, PoisonError, TryLockError, TryLockResult};
use std::time::{Duration, Instant};

#[cfg(test)]
pub use super::tests::lock::{Mutex, MutexGuard};

/// How long the head of the line may be passed: a few times what it costs to wake a thread.
const PATIENCE: Duration = Duration::from_micros(100);
/// [`Turns::due`] while there is no line.
const NOBODY: u64 = 0;

/// See the [module's documentation](self). The contents are guarded by a plain mutex, so the line
/// decides only who tries for that.
pub struct Turns<T> {
    contents: Mutex<T>,
    /// The nanoseconds after `start` from which nobody may pass the head of the line.
    due: AtomicU64,
    start: Instant,
    line: std::sync::Mutex<Line>,
    moved: Condvar,
}

/// The tickets `head..end` are waiting.
#[derive(Default)]
struct Line {
    head: u64,
    end: u64,
}

impl<T> Turns<T> {
    pub fn new(contents: T) -> Self {
        Self {
            contents: Mutex::new(contents),
            due: AtomicU64::new(NOBODY),
            start: Instant::now(),
            line: Default::default(),
            moved: Condvar::new(),
        }
    }

    /// Waits for a turn.
    #[inline(always)]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        let due = self.due.load(Relaxed);
        if due == NOBODY || self.is_before(due) {
            match self.contents.try_lock() {
                Ok(contents) => return Ok(contents),
                Err(TryLockError::Poisoned(poisoned)) => return Err(poisoned),
                Err(TryLockError::WouldBlock) => {}
            }
        }
        self.wait_in_line()
    }

    /// Locks it if it is free, whoever is waiting.
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        self.contents.try_lock()
    }

    #[cold]
    fn is_before(&self, due: u64) -> bool {
        self.start.elapsed() < Duration::from_nanos(due)
    }

    #[cold]
    fn wait_in_line(&self) -> LockResult<MutexGuard<'_, T>> {
        let mut line = self.line();
        let ticket = line.end;
        line.end += 1;
        if line.head == ticket {
            self.note_head(&line);
        }
        drop(self.moved.wait_while(line, |line| line.head != ticket));
        let contents = self.contents.lock();
        let mut line = self.line();
        line.head += 1;
        self.note_head(&line);
        if line.head != line.end {
            self.moved.notify_all();
        }
        contents
    }

    /// Starts the patience of a new head of the line.
    fn note_head(&self, line: &Line) {
        let due = match line.head == line.end {
            true => NOBODY,
            false => (self.start.elapsed() + PATIENCE).as_nanos() as u64,
        };
        self.due.store(due, Relaxed);
    }

    fn line(&self) -> std::sync::MutexGuard<'_, Line> {
        self.line.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn threads_that_have_waited_go_first_and_in_order() {
        let turns = Turns::new(Vec::new());
        thread::scope(|scope| {
            let held = turns.lock().unwrap();
            for waiter in 1..=4 {
                let turns = &turns;
                scope.spawn(move || turns.lock().unwrap().push(waiter));
                while turns.line().end < waiter {
                    thread::sleep(PATIENCE);
                }
            }
            thread::sleep(2 * PATIENCE);
            drop(held);
            turns.lock().unwrap().push(0);
        });
        // The last to ask may pass a later head of the line, but not the one that was kept waiting.
        let mut order = turns.lock().unwrap().clone();
        assert_eq!(order[0], 1);
        order.retain(|&thread| thread != 0);
        assert_eq!(order, [1, 2, 3, 4]);
    }
}
