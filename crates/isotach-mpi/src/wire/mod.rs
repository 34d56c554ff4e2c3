//! Messages between ranks.
//!
//! All ranks go through the same operations in the same order. A message starts with a 64-bit hash
//! of its operation's number, kind and type, and then its length. So a rank that is out of step
//! ends the job, before anyone reads its bytes as the wrong type.

mod device;
mod ending;
mod operation;
mod spanning;
mod waiting;

use std::any::TypeId;
use std::cell::Cell;
use std::ffi::c_int;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::marker::PhantomData;

use isotach::Element;
use mpi::ffi;
use mpi::raw::AsRaw;
use mpi::topology::{Communicator, SimpleCommunicator};

use ending::Farewell;
use operation::Operation;
use waiting::Crowding;

/// Communicators that carry no messages but ours.
pub struct Wire {
    data: SimpleCommunicator,
    endings: SimpleCommunicator,
    pub rank: usize,
    pub size: usize,
    operations: Cell<u64>,
    /// That of the rank before this one, once it has come.
    farewell: Cell<Option<Farewell>>,
    crowding: Cell<Crowding>,
    /// The back end whose memory this rank's halos go from, if they do.
    device_backend: Option<String>,
    /// Whether no rank's do.
    inlines_halos: bool,
}

impl Wire {
    pub fn new(ranks: &impl Communicator) -> Self {
        let data = ranks.duplicate();
        // SAFETY: the communicator is live. Errors come back so that we can say what they mean.
        unsafe { ffi::MPI_Comm_set_errhandler(data.as_raw(), ffi::RSMPI_ERRORS_RETURN) };
        Self {
            rank: data.rank() as usize,
            size: data.size() as usize,
            data,
            endings: ranks.duplicate(),
            operations: Cell::new(0),
            farewell: Cell::new(None),
            crowding: Cell::new(Crowding::none()),
            device_backend: None,
            inlines_halos: true,
        }
    }

    /// Begins the next operation. Every rank does, even one that has nothing to send in it.
    pub fn begin<T: Element>(&self, kind: impl Hash) -> Operation<'_, T> {
        self.operations.set(self.operations.get() + 1);
        let about = (
            self.operations.get(),
            kind,
            TypeId::of::<T>(),
            size_of::<T>(),
        );
        Operation {
            wire: self,
            stamp: hash(about),
            may_inline: true,
            element: PhantomData,
        }
    }

    fn check(&self, code: c_int) {
        if code != ffi::MPI_SUCCESS as c_int {
            let (mut text, mut len) = ([0u8; ffi::MPI_MAX_ERROR_STRING as usize], 0);
            // SAFETY: the text has the room that the call asks for.
            unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len) };
            let text = String::from_utf8_lossy(&text[..len as usize]);
            self.abort(
                &format!("a message failed, because a rank has died or is out of step: {text}"),
                1,
            );
        }
    }
}

/// The same on every rank, since all run one build.
pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
