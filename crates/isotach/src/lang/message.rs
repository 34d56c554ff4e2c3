//! The values in the message of an assertion or a panic.
//!
//! An item that fails leaves their numbers in its [`Fault`](super::fault::Fault), on any device. The
//! host puts the values together again and formats them, when it words the error.

use std::fmt;
use std::mem::ManuallyDrop;

use super::exec::Exec;
use super::fault::{Cause, Flow, MOST_NUMBERS, Message, Site};
use super::leaves::{self, Leafwise};
use super::ops::assert;
use super::prim::Prim;
use super::scalar::Scalar;
use super::value::{V, Val};

/// Fails each item for which `holds` is false, with a message that `show` makes of `values`.
///
/// The site's own text stands in for values that hold a borrow or too many numbers.
#[inline]
pub fn assert_showing<E: Exec, T: Val, F: Fn(&T) -> Option<String> + Copy>(
    holds: &V<E, bool>,
    values: &V<E, T>,
    _show: F,
    site: &'static Site,
    cx: &mut E,
) -> Flow<()> {
    if T::HOLDS_BORROW || E::known_bool(holds) == Some(true) {
        return assert(holds, site, cx);
    }
    let mut numbers = Taken {
        numbers: Vec::new(),
        cx,
    };
    leaves::for_each(&mut { *values }, &mut numbers);
    let Taken { numbers, cx } = numbers;
    if numbers.len() > MOST_NUMBERS {
        return assert(holds, site, cx);
    }
    // SAFETY: only this check has the message, and it records the numbers of a `T`.
    let message = unsafe { Message::new(numbers.len() as u8, show::<T, F>) };
    cx.check_showing(holds, site, Cause::Message(message), &numbers)
}

/// The bits of a value's leaves, each as a `usize`. It stops at one more than a fault can hold.
struct Taken<'a, E: Exec> {
    numbers: Vec<E::Num<usize>>,
    cx: &'a mut E,
}

impl<E: Exec> Leafwise<E> for Taken<'_, E> {
    fn num<P: Prim>(&mut self, leaf: &mut E::Num<P>, _: usize) {
        if self.numbers.len() > MOST_NUMBERS {
            return;
        }
        let cx = &mut *self.cx;
        self.numbers.push(match size_of::<P>() {
            8 => cx.reinterpret::<P, usize>(leaf),
            4 => {
                let bits = cx.reinterpret::<P, u32>(leaf);
                cx.cast::<u32, usize>(&bits)
            }
            _ => cx.cast::<P, usize>(leaf),
        });
    }

    fn bool(&mut self, leaf: &mut E::Bool, _: usize) {
        if self.numbers.len() <= MOST_NUMBERS {
            let [one, zero] = [1, 0].map(E::constant);
            self.numbers
                .push(self.cx.select::<usize>(leaf, &one, &zero));
        }
    }
}

/// The numbers that are still to be put back.
struct Given<'a>(std::slice::Iter<'a, u64>);

impl Leafwise<Scalar> for Given<'_> {
    fn num<P: Prim>(&mut self, leaf: &mut P, _: usize) {
        *leaf = self.0.next().map_or(*leaf, |&bits| P::from_word(bits));
    }

    fn bool(&mut self, leaf: &mut bool, _: usize) {
        *leaf = self.0.next().is_some_and(|&bits| bits != 0);
    }
}

/// Words a message, where `F` is the type of the closure that `assert_showing` was given.
///
/// # Safety
///
/// The numbers are those that it took from a `T`.
unsafe fn show<T: Val, F: Fn(&T) -> Option<String> + Copy>(numbers: &[u64]) -> Option<String> {
    const { assert!(size_of::<F>() == 0, "a message's closure captures nothing") };
    let mut values = leaves::blank::<Scalar, T>();
    leaves::for_each(&mut values, &mut Given(numbers.iter()));
    // SAFETY: `F` has no bytes and is `Copy`, and one existed. The numbers are those of a value that
    // an item held, which has no borrow.
    let (show, values) = unsafe { (std::mem::zeroed::<F>(), T::__lower(&values)) };
    show(&ManuallyDrop::new(values))
}

/// What a message's closure formats its values with.
///
/// The user's text formats their own types. A twin's type may lack the trait, as a slice's handle
/// does, and must still compile. So `(&Probe(&x)).__debug()` gives `None` unless `x` has `Debug`.
pub mod formats {
    use super::fmt;

    /// A value whose traits are in question.
    pub struct Probe<'a, T>(pub &'a T);

    /// A value, and the one trait that formats it.
    pub struct Shown<'a, T>(&'a T, fn(&T, &mut fmt::Formatter<'_>) -> fmt::Result);

    impl<T> fmt::Display for Shown<'_, T> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            (self.1)(self.0, f)
        }
    }

    impl<T> fmt::Debug for Shown<'_, T> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            (self.1)(self.0, f)
        }
    }

    macro_rules! probes {
        ($($probe:ident $method:ident $format:ident;)*) => {
            $(
                /// What is found for a type that has this format.
                pub trait $probe<'a, T> {
                    /// The value in that format.
                    fn $method(&self) -> Option<Shown<'a, T>>;
                }

                impl<'a, T: fmt::$format> $probe<'a, T> for Probe<'a, T> {
                    fn $method(&self) -> Option<Shown<'a, T>> {
                        Some(Shown(self.0, <T as fmt::$format>::fmt))
                    }
                }
            )*

            /// What is found for any other type.
            #[allow(missing_docs)]
            pub trait Unformatted {
                $(fn $method(&self) -> Option<u8> { None })*
            }
        };
    }

    probes! {
        HasDisplay __display Display;
        HasDebug __debug Debug;
        HasLowerExp __lower_exp LowerExp;
        HasUpperExp __upper_exp UpperExp;
        HasLowerHex __lower_hex LowerHex;
        HasUpperHex __upper_hex UpperHex;
        HasOctal __octal Octal;
        HasBinary __binary Binary;
    }

    impl<T> Unformatted for &Probe<'_, T> {}
}
