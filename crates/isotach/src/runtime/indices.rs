//! A list of distinct indices, as a range.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use super::buffer::{Buffer, to_vec};
use super::data::Input;
use super::device::Device;
use super::invalid;
use super::packer::Packer;
use super::range::{IntoRange, Positions};
use super::stream::Stream;
use crate::cpu::span::Over;
use crate::lang::Element;
use crate::lang::body::Body;
use crate::lang::range::RangeKind;
use crate::launch::error::Result;
use crate::launch::kernel::Kernel;
use crate::launch::record::Use;

/// Distinct indices on a device, from [`Stream::indices`]. `&Indices` is a launch's range.
///
/// The list never changes. Its order decides a reduction's bits, and the failure that is reported.
pub struct Indices {
    list: List,
    /// A bit for each index up to the highest, and then a 0. It is made for the first kernel that asks.
    bits: OnceLock<Buffer<u32>>,
}

enum List {
    Narrow(Buffer<u32>),
    /// Some index needs more than 32 bits.
    Wide(Buffer<usize>),
}

/// `u32` and `usize`.
#[diagnostic::on_unimplemented(
    message = "a list of indices holds `u32` or `usize`, and not `{Self}`",
    note = "give a literal its type, as in `[3usize, 1, 4]`"
)]
pub trait Listed: Element {
    /// The same number.
    fn index(self) -> usize;
}

impl Listed for u32 {
    fn index(self) -> usize {
        self as usize
    }
}

impl Listed for usize {
    fn index(self) -> usize {
        self
    }
}

impl Stream {
    /// A copy of a list of `u32` or `usize`, to launch kernels of one index over.
    ///
    /// An index that is listed twice is an error, since two items would own one element. The list is
    /// checked on the host, so one that is in a buffer is waited for.
    ///
    /// ```
    /// # use isotach::prelude::*;
    /// #[kernel]
    /// fn fix(i: usize, y: &mut [f64]) {
    ///     y[i] = 0.0;
    /// }
    ///
    /// let stream = Device::best()?.stream();
    /// let (mut y, nodes) = (stream.upload(&[1.0; 4])?, stream.indices(&[3u32, 0])?);
    /// fix(&stream, &nodes, &mut y)?;
    /// assert_eq!(y.to_vec()?, [0.0, 1.0, 1.0, 0.0]);
    /// # Ok::<(), isotach::Error>(())
    /// ```
    #[track_caller]
    pub fn indices<T: Listed>(&self, list: &(impl Input<T> + ?Sized)) -> Result<Indices> {
        let list = to_vec(list.window())?;
        Indices::new(self, list.into_iter().map(T::index).collect())
    }
}

/// The position of the first index that has come before.
fn first_repeat(list: &[usize], highest: usize) -> Option<usize> {
    if highest / 128 > list.len() {
        let mut seen = HashSet::with_capacity(list.len());
        return list.iter().position(|&index| !seen.insert(index));
    }
    let mut seen = vec![0; highest / 32 + 1];
    list.iter().position(|&index| !insert(&mut seen, index))
}

/// Sets an index's bit, and says whether it was clear.
fn insert(bits: &mut [u32], index: usize) -> bool {
    let (word, bit) = (&mut bits[index / 32], 1 << (index % 32));
    std::mem::replace(word, *word | bit) & bit == 0
}

impl Indices {
    #[track_caller]
    fn new(stream: &Stream, list: Vec<usize>) -> Result<Self> {
        let highest = list.iter().copied().max().unwrap_or(0);
        if let Some(second) = first_repeat(&list, highest) {
            let index = list[second];
            let first = list.iter().take_while(|&&other| other != index).count();
            return Err(invalid(format!(
                "index {index} is repeated in the list, at positions {first} and {second}, so two items would own its elements; remove the repeats"
            )));
        }
        let list = match u32::try_from(highest) {
            Ok(_) => {
                let narrow = Vec::from_iter(list.into_iter().map(|index| index as u32));
                List::Narrow(stream.upload(&narrow)?)
            }
            Err(_) => List::Wide(stream.upload(&list)?),
        };
        Ok(Self {
            list,
            bits: OnceLock::new(),
        })
    }

    /// The number of indices.
    pub fn len(&self) -> usize {
        match &self.list {
            List::Narrow(list) => list.len(),
            List::Wide(list) => list.len(),
        }
    }

    /// Whether it has no indices.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        match &self.list {
            List::Narrow(list) => list.device(),
            List::Wide(list) => list.device(),
        }
    }

    fn make_bits(&self) -> Result<Buffer<u32>> {
        let List::Narrow(list) = &self.list else {
            return Err(invalid(
                "a kernel that works in place takes only lists whose indices are below 2³²"
                    .to_owned(),
            ));
        };
        let list = list.to_vec()?;
        let highest = list.iter().max().map_or(0, |index| index.index());
        let mut bits = vec![0; highest / 32 + 2];
        for index in list {
            insert(&mut bits, index.index());
        }
        // A stream of its own, so that no failure of the caller's is tied to the bits.
        self.device().stream().upload(&bits)
    }
}

/// Does not show the indices.
impl fmt::Debug for Indices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Indices")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}

impl IntoRange<1> for &Indices {}

impl Positions<1> for &Indices {
    fn kernel<K: Body>(&self) -> &'static Kernel {
        match self.list {
            List::Narrow(_) => Over::<K, { RangeKind::List as usize }>::KERNEL,
            List::Wide(_) => Over::<K, { RangeKind::WideList as usize }>::KERNEL,
        }
    }

    fn positions(&self, _: &Stream, kernel: &Kernel) -> Result<[Range<usize>; 1]> {
        if kernel.asks_range && self.bits.get().is_none() {
            // Another thread may have made the same bits meanwhile.
            _ = self.bits.set(self.make_bits()?);
        }
        Ok([self.len()].map(|len| 0..len))
    }

    fn pack(&self, kernel: &Kernel, packer: &mut Packer<'_>) {
        match &self.list {
            List::Narrow(list) => packer.slice(list, "range", Use::Anywhere),
            List::Wide(list) => packer.slice(list, "range", Use::Anywhere),
        }
        if let Some(bits) = self.bits.get().filter(|_| kernel.asks_range) {
            packer.slice(bits, "range", Use::Anywhere);
        }
    }
}
