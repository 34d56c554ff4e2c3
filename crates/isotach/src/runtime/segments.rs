//! The caller's side of [`Segments`](crate::Segments): a buffer, and starts that have been checked.

use std::fmt;

use isotach_macros::kernel;

use super::buffer::{Buffer, Part, PartMut};
use super::data::{Input, Source};
use super::indices::Listed;
use super::invalid;
use super::stream::Stream;
use crate::lang::Element;
use crate::lang::atomic::Atomic;
use crate::lang::surface::View;
use crate::launch::error::Result;

/// A part of a buffer that is cut into rows, which kernels take as [`Segments`](crate::Segments).
///
/// It has its own copy of the starts. Keep it for as many launches as you can, since making it waits.
pub struct Segmented<P> {
    values: P,
    starts: Buffer<usize>,
}

impl<P> Segmented<P> {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[doc(hidden)]
    #[inline]
    pub fn __parts(&self) -> (&P, &Buffer<usize>) {
        (&self.values, &self.starts)
    }

    /// # Safety
    ///
    /// The values are not replaced by others.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn __parts_mut(&mut self) -> (&mut P, &Buffer<usize>) {
        (&mut self.values, &self.starts)
    }
}

impl<P: fmt::Debug> fmt::Debug for Segmented<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Segmented")
            .field("values", &self.values)
            .field("rows", &self.len())
            .finish()
    }
}

macro_rules! segments {
    ($name:ident $(<$lifetime:lifetime>)?, $borrow:lifetime) => {
        impl<$($lifetime,)? T: Element> $name<$($lifetime,)? T> {
            /// Its elements as rows, for a kernel's `&Segments<T>`. Row `i` is `starts[i]..starts[i + 1]`.
            ///
            /// It waits for the starts, and returns an error if they fall anywhere or run past the elements.
            #[track_caller]
            pub fn segments<S: Start>(&self, starts: &(impl Input<S> + ?Sized)) -> Result<Segmented<Part<$borrow, T>>> {
                let (starts, values) = (checked(self, starts)?, self.slice(..)?);
                Ok(Segmented { values, starts })
            }
        }
    };
}

macro_rules! segments_mut {
    ($name:ident $(<$lifetime:lifetime>)?) => {
        impl<T: Element> $name<$($lifetime,)? T> {
            /// Like [`segments`](Self::segments), for a kernel's `&mut Segments<T>`.
            #[track_caller]
            pub fn segments_mut<S: Start>(&mut self, starts: &(impl Input<S> + ?Sized)) -> Result<Segmented<PartMut<'_, T>>> {
                let (starts, values) = (checked(self, starts)?, self.slice_mut(..)?);
                Ok(Segmented { values, starts })
            }
        }
    };
}

segments!(Buffer, '_);
segments!(Part<'a>, 'a);
segments!(PartMut<'a>, '_);
segments_mut!(Buffer);
segments_mut!(PartMut<'_>);

/// `u32` and `usize`.
#[diagnostic::on_unimplemented(
    message = "the starts of segments are `u32` or `usize`, and not `{Self}`",
    note = "give a literal its type, as in `[0usize, 2, 5]`"
)]
pub trait Start: Listed {
    /// Copies starts as `usize`.
    fn copy(
        stream: &Stream,
        starts: &(impl Input<Self> + ?Sized),
        copy: &mut Buffer<usize>,
    ) -> Result<()>;
}

macro_rules! starts {
    ($($t:ty)*) => {$(
        impl Start for $t {
            #[track_caller]
            fn copy(
                stream: &Stream,
                starts: &(impl Input<Self> + ?Sized),
                copy: &mut Buffer<usize>,
            ) -> Result<()> {
                #[kernel]
                #[allow(clippy::unnecessary_cast)]
                fn copy_starts(i: usize, starts: &View<$t, 1>, copy: &mut [usize]) {
                    copy[i] = starts[i] as usize;
                }

                copy_starts(stream, copy.len(), starts, copy)
            }
        }
    )*};
}

starts!(u32 usize);

/// Sets the flag unless the starts are in order and at most `end`.
#[kernel]
fn check_starts(i: usize, starts: &[usize], end: usize, flag: &[Atomic<u32>]) {
    if starts[i] > starts[(i + 1).min(starts.len() - 1)].min(end) {
        // Several items may get here, and `sanitize` would take their stores for a race.
        flag[0].fetch_or(1);
    }
}

/// A copy of the starts of some values' rows, on their device.
#[track_caller]
fn checked<T: Element, S: Start>(
    values: &impl Source<T, 1>,
    starts: &(impl Input<S> + ?Sized),
) -> Result<Buffer<usize>> {
    if starts.is_empty() {
        return Err(invalid(
            "segments need one more start than they have rows, and were given none".to_owned(),
        ));
    }
    let device = values.window().place.device;
    let stream = (device.expect("a buffer's part is on a device").device()).stream();
    let (mut copy, mut flag) = (stream.zeros(starts.len())?, stream.zeros(1)?);
    // Kernels trust the copy, so that is what is checked. Another language may be changing the original.
    S::copy(&stream, starts, &mut copy)?;
    check_starts(&stream, copy.len(), &copy, values.len(), &mut flag)?;
    stream.wait()?;
    if flag.to_vec()? == [0] {
        return Ok(copy);
    }
    let (starts, len) = (copy.to_vec()?, values.len());
    let last = starts.len() - 1;
    Err(invalid(
        match (0..last).find(|&row| starts[row] > starts[row + 1]) {
            Some(row) => format!(
                "the starts of segments must never fall, but row {row} would run from {} back to {}",
                starts[row],
                starts[row + 1]
            ),
            None => format!(
                "the last start of segments is {}, which is past the end of their {len} elements",
                starts[last]
            ),
        },
    ))
}
