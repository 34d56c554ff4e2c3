//! Devices, streams, buffers, values and events, and the launcher's way into the queue.

mod argument;
mod buffer;
mod checkerboard;
mod crossing;
mod data;
mod deposit;
mod device;
mod event;
pub mod export;
pub mod foreign;
mod indices;
#[cfg(feature = "__interpreter")]
mod interpreter;
mod launcher;
pub mod lending;
mod lock;
mod mutex;
mod native;
#[cfg(feature = "ndarray")]
mod ndarray;
mod open;
mod packer;
mod range;
mod ranks;
mod recorder;
mod sanitize;
mod scan;
mod segments;
mod serial;
mod shape;
mod staging;
mod stream;
#[cfg(test)]
mod tests;
mod transfer;
pub mod tuning;
mod turns;
mod unseen;
mod value;
mod window;

pub use argument::{Argument, ArgumentMut, Bound, BoundMut, FieldUses};
pub use buffer::{Buffer, Part, PartMut};
pub use checkerboard::Checkerboard;
pub use data::{Input, Output};
pub use deposit::Depositing;
pub use device::Device;
pub use event::{Event, Region};
pub use indices::Indices;
pub use launcher::Launch;
pub use native::{Native, NativeMemory, cpu_counts, gpu_counts};
pub use open::DeviceOptions;
pub use packer::{Held, HeldAtomic, Packer};
pub use range::{BoxRange, IntoRange, SliceRange, kernel_for};
pub use ranks::{Merge, Ranks, spanning};
pub use segments::Segmented;
pub use shape::Layout;
pub use stream::Stream;
pub use value::{Split, Value};

use crate::launch::error::{Error, ErrorKind};

#[cold]
fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}
