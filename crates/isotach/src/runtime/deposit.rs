//! The caller's side of a [`Deposit`]: the fixed-point sums, and their folding into a buffer.

use std::cell::{Cell, RefCell};
use std::fmt;

use isotach_macros::kernel;

use super::argument::{Argument, Sealed};
use super::buffer::{Buffer, PartMut};
use super::data::Source;
use super::invalid;
use super::packer::Packer;
use super::stream::Stream;
use crate::host::float_mode::in_default_mode;
use crate::lang::deposit::Deposit;
use crate::lang::math::float::Float;
use crate::launch::error::Result;

/// The stream that clears the sums, before any launch has said which is the caller's.
const CLEARING: u64 = u64::MAX;

/// Sums in fixed point, which kernels take as a [`Deposit`]. Any number of launches may add to them.
///
/// Dropping it queues their addition to the buffer, on the stream of the last of those launches.
/// A total of 2⁶³ quanta or more is an error of that stream.
#[must_use = "pass it to a kernel by `&mut`"]
pub struct Depositing<'a, T: Float, const N: usize = 1> {
    target: PartMut<'a, T, N>,
    quantum: f64,
    sums: RefCell<(Buffer<i64, N>, Buffer<i32, N>)>,
    /// The stream of the last launch.
    stream: Cell<Option<u64>>,
}

macro_rules! deposit {
    ($name:ident $(<$lifetime:lifetime>)?) => {
        impl<T: Float, const N: usize> $name<$($lifetime,)? T, N> {
            /// Lends it to kernels that take a [`Deposit`]. What they add is added to its contents.
            ///
            /// Each value is rounded to a multiple of `quantum`, and each element's total must be
            /// under 2⁶³ quanta, so a quantum near 10⁻¹⁸ of the largest total is the most accurate.
            /// A power of two adds no rounding of its own.
            #[track_caller]
            pub fn deposit(&mut self, quantum: impl Into<f64>) -> Result<Depositing<'_, T, N>> {
                Depositing::new(PartMut::of(self), in_default_mode(quantum, Into::into))
            }
        }
    };
}

deposit!(Buffer);
deposit!(PartMut<'_>);

#[kernel]
fn add_deposit<T: Float>(i: usize, quantum: f64, quanta: &[i64], wraps: &[i32], target: &mut [T]) {
    let (old, total) = (target[i], quanta[i]);
    let new = T::from_f64(old.to_f64() + total as f64 * quantum);
    assert!(
        wraps[i] == 0,
        "the total deposited in this element is too large for 63 bits of the quantum"
    );
    assert!(
        new.is_finite() | !old.is_finite(),
        "the total deposited in this element is too large for its type"
    );
    // Adding zero would turn −0 into +0.
    target[i] = if total == 0 { old } else { new };
}

impl<'a, T: Float, const N: usize> Depositing<'a, T, N> {
    #[track_caller]
    fn new(target: PartMut<'a, T, N>, quantum: f64) -> Result<Self> {
        if !(quantum.is_normal() && quantum > 0.0) {
            return Err(invalid(format!(
                "a deposit's quantum must be a positive, finite and normal number, and is {quantum:e}"
            )));
        }
        target.window().shape.check_whole("deposit into")?;
        let (shape, layout) = (target.shape(), target.layout());
        let device = target.window().place.device;
        let device = device.expect("a buffer's part is on a device").device();
        let stream = Stream::lent(&device, CLEARING);
        let sums = (
            stream.zeros_nd(shape, layout)?,
            stream.zeros_nd(shape, layout)?,
        );
        Ok(Self {
            target,
            quantum,
            sums: RefCell::new(sums),
            stream: Cell::new(None),
        })
    }

    fn fold(&mut self, stream: &Stream) -> Result<()> {
        let ((quanta, wraps), len) = (self.sums.get_mut(), self.target.len());
        let (sums, target) = (quanta.window().place.allocation, self.target.window());
        if (stream.device().shared().lock()?)
            .pass_on(sums, target.place.allocation, || target.bytes())
        {
            return Ok(());
        }
        let (quanta, wraps) = (quanta.reshape([len])?, wraps.reshape([len])?);
        let add = |mut flat: PartMut<'_, T>| {
            add_deposit(stream, len, self.quantum, &quanta, &wraps, &mut flat)
        };
        if self.target.window().shape.is_dense() {
            return add(self.target.reshape_mut([len])?);
        }
        let mut dense = stream.zeros_nd(self.target.shape(), self.target.layout())?;
        stream.copy(&self.target, &mut dense)?;
        add(dense.reshape_mut([len])?)?;
        stream.copy(&dense, &mut self.target)
    }
}

impl<T: Float, const N: usize> Drop for Depositing<'_, T, N> {
    fn drop(&mut self) {
        let Some(id) = self.stream.get() else { return };
        let stream = Stream::lent(self.sums.get_mut().0.device(), id);
        if let Err(error) = self.fold(&stream)
            && let Ok(mut queue) = stream.device().shared().lock()
        {
            let target = self.target.window();
            queue.keep_error(id, target.place.allocation, target.bytes(), error);
        }
    }
}

impl<T: Float, const N: usize> fmt::Debug for Depositing<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Depositing")
            .field("shape", &self.target.shape())
            .field("quantum", &self.quantum)
            .finish_non_exhaustive()
    }
}

impl<T: Float, const N: usize> Sealed<Deposit<T, N>> for &mut Depositing<'_, T, N> {}

impl<T: Float, const N: usize> Argument<Deposit<T, N>> for &mut Depositing<'_, T, N> {
    fn __pack(&self, packer: &mut Packer<'_>, name: &'static str) {
        let (quanta, wraps) = &mut *self.sums.borrow_mut();
        // Another device refuses the launch, and its streams' numbers mean nothing here.
        if packer.recorder.owns(&quanta.window().place) {
            self.stream.set(Some(packer.recorder.stream));
        }
        packer.quanta(quanta, name);
        packer.atomic_view(wraps, name);
        packer.immediate(&in_default_mode(self.quantum, f64::recip), name);
    }
}
