//! A device's measurements on their way to the file: soon after a race ends, now and then while
//! races run, and when the device closes or the process exits.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use super::store::{self, Update};
use super::study::Study;
use super::{lock, warn};
use crate::host::fork::ProcessMutex;
use crate::launch::files::at_exit;

/// A process that is killed loses no more than this.
const BETWEEN_SAVES: Duration = Duration::from_secs(2);
/// How long to wait for another process's save: between launches, and when there is no later chance.
const BRIEF_WAIT: Duration = Duration::from_millis(50);
const LAST_WAIT: Duration = Duration::from_secs(20);

/// A forked child leaves its parent's journals to the parent.
static OPEN: ProcessMutex<Vec<Weak<Mutex<Journal>>>> = ProcessMutex::new();

/// The races of one device, and what else it has to save.
pub struct Journal {
    pub studies: Vec<Study>,
    /// What the file does not have yet. A save that fails leaves it here for the next.
    unsaved: Vec<Update>,
    /// Why the last save failed, if it did.
    pub failure: Option<String>,
    path: Option<PathBuf>,
    saved: Instant,
}

impl Journal {
    /// A journal for a table's file, if there is one.
    pub fn open(path: Option<PathBuf>) -> Arc<Mutex<Self>> {
        static REGISTERED: AtomicBool = AtomicBool::new(false);
        if !REGISTERED.swap(true, Relaxed) {
            at_exit(close_all);
        }
        let journal = Arc::new(Mutex::new(Self {
            studies: Vec::new(),
            unsaved: Vec::new(),
            failure: None,
            path,
            saved: Instant::now(),
        }));
        let mut open = OPEN.lock();
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&journal));
        journal
    }

    /// Has a row saved with the others, in place of any earlier one for its key.
    pub fn add(&mut self, update: Update) {
        self.unsaved.retain(|earlier| earlier.key != update.key);
        self.unsaved.push(update);
    }

    pub fn save_if_due(&mut self) {
        if self.saved.elapsed() > BETWEEN_SAVES {
            self.try_to_save();
        }
    }

    /// Saves, unless the file stays locked. A process that is suspended may hold it for hours.
    pub fn try_to_save(&mut self) {
        self.save_within(BRIEF_WAIT);
    }

    pub fn save(&mut self) {
        self.save_within(LAST_WAIT);
    }

    fn save_within(&mut self, wait: Duration) {
        let news: Vec<_> = self.studies.iter_mut().filter_map(Study::news).collect();
        news.into_iter().for_each(|update| self.add(update));
        if let (Some(path), false) = (&self.path, self.unsaved.is_empty()) {
            match store::save(path, &self.unsaved, wait) {
                Ok(()) => (self.unsaved, self.failure) = (Vec::new(), None),
                Err(error) if error.kind() == ErrorKind::TimedOut && wait < LAST_WAIT => {}
                Err(error) => {
                    let why = format!("cannot save the tuning table {}: {error}", path.display());
                    warn(self.failure.insert(why).clone());
                }
            }
        }
        self.saved = Instant::now();
    }

    fn close(&mut self) {
        self.studies.iter_mut().for_each(Study::end_turn);
        self.save();
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.close();
    }
}

extern "C" fn close_all() {
    let open = std::mem::take(&mut *OPEN.lock());
    (open.iter().filter_map(Weak::upgrade)).for_each(|journal| lock(&journal).close());
}
