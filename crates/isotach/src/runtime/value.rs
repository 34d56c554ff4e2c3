//! Single values that live on a device.

use std::fmt;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};

use super::device::{Device, Owner};
use super::window::Place;
use crate::lang::Element;
use crate::launch::error::Result;

/// One `T` on a device, from a reduction or from [`Stream::value`](crate::Stream::value).
///
/// Passing `&value` to a kernel does not wait. It never changes, and clones share it.
pub struct Value<T: Element> {
    owner: Owner,
    /// Where it is in its allocation, which may be a tuple's.
    offset: usize,
    element: PhantomData<T>,
}

impl<T: Element> Value<T> {
    /// # Safety
    ///
    /// There is a `T` at the offset, or will be when the record that makes the allocation has run.
    #[inline]
    pub(super) unsafe fn new(owner: Owner, offset: usize) -> Self {
        Self {
            owner,
            offset,
            element: PhantomData,
        }
    }

    /// Waits for the launch that makes it, and returns it.
    ///
    /// If that launch failed, or was skipped after one that did, every call returns the error.
    pub fn get(&self) -> Result<T> {
        let mut value = MaybeUninit::<T>::uninit();
        let mut queue = self.owner.device.shared().lock()?;
        queue.wait_for_value(self.owner.allocation)?;
        // SAFETY: its record has run without failing, so there is a `T`, which nothing writes again.
        unsafe {
            queue.read(
                self.place().memory,
                value.as_mut_ptr().cast(),
                size_of::<T>(),
            )?;
            Ok(value.assume_init())
        }
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.owner.device
    }

    #[inline]
    pub(super) fn place(&self) -> Place<'_> {
        self.owner.place().advance(self.offset)
    }
}

impl<T: Element> Clone for Value<T> {
    fn clone(&self) -> Self {
        let [owner] = self.owner.share();
        Self { owner, ..*self }
    }
}

/// Does not wait, and so does not show the value.
impl<T: Element> fmt::Debug for Value<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Value")
            .field("device", self.device())
            .finish_non_exhaustive()
    }
}

/// A value of a tuple.
pub trait Split {
    /// A value for each field.
    type Fields;

    /// Takes it apart, without waiting.
    fn split(self) -> Self::Fields;
}

macro_rules! split {
    ($tuple:ty: $($field:ident $owner:ident $index:tt),*) => {
        impl<$($field: Element),*> Split for Value<$tuple> {
            type Fields = ($(Value<$field>,)*);

            fn split(self) -> Self::Fields {
                let [$($owner),*] = self.owner.share();
                // SAFETY: each is a field of the tuple.
                unsafe { ($(Value::new($owner, self.offset + offset_of!($tuple, $index)),)*) }
            }
        }
    };
}

split!((A,): A a 0);
split!((A, B): A a 0, B b 1);
split!((A, B, C): A a 0, B b 1, C c 2);
split!((A, B, C, D): A a 0, B b 1, C c 2, D d 3);
split!((A, B, C, D, E): A a 0, B b 1, C c 2, D d 3, E e 4);
split!((A, B, C, D, E, F): A a 0, B b 1, C c 2, D d 3, E e 4, F f 5);
split!((A, B, C, D, E, F, G): A a 0, B b 1, C c 2, D d 3, E e 4, F f 5, G g 6);
split!((A, B, C, D, E, F, G, H): A a 0, B b 1, C c 2, D d 3, E e 4, F f 5, G g 6, H h 7);
