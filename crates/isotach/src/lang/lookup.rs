//! Proofs that `x.f()` means to Rust the method that it means to a twin.
//!
//! Rust tries `x`, `&x` and `&mut x` as the receiver, then the same for `*x`, and so on, and stops at
//! the first step that has a method `f`. Each method that a twin can call has a marker, `__find_f`,
//! whose result says at which step that method stands. The macro then calls a decoy
//! named `f` at the last of the steps before that one. If Rust finds anything else there or sooner,
//! the call is ambiguous or has the wrong type. None of this runs.

use std::marker::PhantomData;
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};

use super::atomic::Atomic;
use super::deposit::Deposit;
use super::hiding::Origin;
use super::order::Builtin;
use super::segments::Segments;
use super::surface::{Team, View};
use super::value::{Val, any};

/// A method of `T` that takes its receiver in the way `K`, and comes from the [`Origin`] `O`.
pub struct Found<T: ?Sized, K, O = Origin>(PhantomData<(K, O)>, PhantomData<T>);

/// A method that takes `self`.
pub struct ByValue;
/// A method that takes `&self`.
pub struct Shared;
/// A method that takes `&mut self`.
pub struct Unique;
/// A method that takes `&self`, and that std forwards from a reference to its target.
pub struct Forwarded;
/// A method of every type that takes `self`, and so takes a slice by the reference to it.
pub struct Converting;
/// A slice's method that takes `&self`.
pub struct SharedSlice;
/// A slice's method that takes `&mut self`.
pub struct UniqueSlice;
/// A slice's method that is called on an array.
pub struct Unsizing;

/// The steps that come before a method, for a receiver of the type `R`. Where there is no such step,
/// the type is `N`, which has an inherent decoy.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this method on `{R}`",
    note = "write `*` before a reference to a reference, or use a field in place of `Deref`"
)]
pub trait Steps<'a, R: ?Sized, N> {
    /// A type on which a decoy that takes `self` must be found, and two [`Level`]s on which a decoy
    /// that takes `&mut self` must be.
    type Earlier;
}

/// For each kind of method and the type that has it, gives each receiver's earlier steps.
macro_rules! steps {
    ($($kind:ident $t:ty { $($receiver:ty => $earlier:ty;)* })*) => {$($(
        #[diagnostic::do_not_recommend]
        impl<'a, T: 'a, O, N> Steps<'a, $receiver, N> for Found<$t, $kind, O> {
            type Earlier = $earlier;
        }
    )*)*};
}

// A twin's receiver is never a reference. So the steps of the value itself count even where Rust
// starts from a reference to it, or the two could find different portable methods.
steps! {
    ByValue T {
        T => (N, N, N);
        &'a T => (N, N, &'a T);
        &'a mut T => (N, N, &'a mut T);
        &'a &'a T => (N, &'a T, &'a &'a T);
        &'a &'a mut T => (N, &'a mut T, &'a &'a mut T);
    }
    Shared T {
        T => (T, N, N);
        &'a T => (T, N, N);
        &'a mut T => (T, N, &'a mut T);
        &'a &'a T => (T, N, &'a &'a T);
        &'a &'a mut T => (T, &'a mut T, &'a &'a mut T);
    }
    Forwarded T {
        T => (T, N, N);
        &'a T => (T, N, N);
        &'a &'a T => (T, N, N);
        &'a &'a &'a T => (T, N, N);
    }
    Unique T {
        T => (T, &'a T, N);
        &'a T => (T, &'a T, N);
        &'a mut T => (T, &'a T, N);
    }
    SharedSlice [T] {
        [T] => (N, N, N);
        &'a [T] => (N, N, N);
        &'a mut [T] => (N, N, &'a mut [T]);
        &'a &'a [T] => (N, N, &'a &'a [T]);
    }
    UniqueSlice [T] {
        [T] => (N, &'a [T], N);
        &'a [T] => (N, N, N);
        &'a mut [T] => (N, &'a [T], N);
    }
    Unsizing T {
        T => (N, T, N);
        &'a T => (N, T, &'a T);
        &'a mut T => (N, T, &'a mut T);
        &'a &'a T => (N, T, &'a &'a T);
    }
}

#[diagnostic::do_not_recommend]
impl<T: Builtin, O, N> Steps<'_, T, N> for Found<T, Converting, O> {
    type Earlier = (N, N, N);
}

#[diagnostic::do_not_recommend]
impl<T, O, N> Steps<'_, [T], N> for Found<[T], Converting, O> {
    type Earlier = (N, N, N);
}

#[diagnostic::do_not_recommend]
impl<'a, T, O, N> Steps<'a, &'a [T], N> for Found<[T], Converting, O> {
    type Earlier = (N, N, N);
}

/// A type all of whose three steps Rust has tried, and passed over.
pub trait Level {}

impl<T: ?Sized> Level for &T {}
impl<T: ?Sized> Level for &mut T {}
impl<T, const N: usize> Level for [T; N] {}

/// The `Steps` before the method, and its origin.
pub fn steps<'a, N, R: ?Sized, T: ?Sized, K, O, Earlier>(
    _receiver: &R,
    _found: Found<T, K, O>,
    _nothing: N,
) -> (Earlier, O)
where
    Found<T, K, O>: Steps<'a, R, N, Earlier = Earlier>,
{
    any()
}

/// Demands that a range is an iterator, whose own methods Rust finds at its first step.
pub fn iterator<I: Iterator>(range: I) -> I {
    range
}

/// What a decoy returns.
pub struct Decoy;

/// Holds of [`Decoy`] alone.
#[diagnostic::on_unimplemented(
    message = "this type has another method of this name, which takes its receiver another way, and a kernel cannot choose between them",
    note = "rename one of them, or call this one by its path"
)]
pub trait IsDecoy {}

#[diagnostic::do_not_recommend]
impl IsDecoy for Decoy {}

/// Demands that Rust has found a decoy.
pub fn is_decoy(_found: impl IsDecoy) {}

/// The value on which a method was found.
pub fn found_on<T, K, O>(_found: Found<T, K, O>) -> T {
    any()
}

/// Demands that two calls have one type.
pub fn either<T>(first: T, _second: T) -> T {
    first
}

/// Decoys for the methods of `Float` that std lacks, at the step after theirs. Rust finds one if `Float`
/// is not in scope, and so the text has meant another trait's method.
#[allow(missing_docs, clippy::wrong_self_convention)]
pub trait FloatMustBeInScope {
    fn erf(&self) -> Decoy {
        Decoy
    }
    fn erfc(&self) -> Decoy {
        Decoy
    }
    fn to_f32(&self) -> Decoy {
        Decoy
    }
    fn to_f64(&self) -> Decoy {
        Decoy
    }
}

impl FloatMustBeInScope for f32 {}
impl FloatMustBeInScope for f64 {}

/// Declares traits of markers, and implements each for its types. None takes `&mut self`, for the reason that
/// `lang::missing` gives.
macro_rules! markers {
    ($module:ident; $(
        $(#[$doc:meta])* $name:ident $(: $bound:ident)? for $([$($generics:tt)*] $t:ty),+ {
            $($receiver:ty => $kind:ty: $($marker:ident)*;)*
        }
    )*) => {
        $(
            $(#[$doc])*
            #[allow(missing_docs, clippy::needless_arbitrary_self_type)]
            pub trait $name $(: $bound)? {$($(
                #[deprecated(since = "TBD")] // The macros' `proof::witness` says why.
                fn $marker(self: $receiver) -> Found<Self, $kind> {
                    any()
                }
            )*)*}

            $(impl<$($generics)*> $name for $t {})+
        )*

        /// These markers, and no name besides.
        pub mod $module {
            pub use super::{$($name as _),*};
        }
    };
}

/// Declares the markers of the methods that read a slice and that change one, for each type that has those.
macro_rules! of_slices {
    ($($reading:ident)*; $($writing:ident)*) => {
        markers! {
            slice_markers;
            /// The markers of slices.
            OfSlices for [T] [T] {
                &Self => SharedSlice: __find_len __find_is_empty $($reading)*;
                &Self => UniqueSlice: $($writing)*;
            }
            /// The markers of arrays.
            OfArrays: Sized for [T, const N: usize] [T; N] {
                &Self => Unsizing: __find_len __find_is_empty $($reading)* $($writing)*;
            }
            /// The markers that a view of one axis has through `Deref`.
            OfLines: Sized for [T] View<T, 1> {
                &Self => Unsizing: $($reading)* $($writing)*;
            }
        }
    };
}

of_slices! {
    __find_get __find_first __find_last __find_contains __find_iter __find_starts_with
    __find_ends_with __find_is_sorted __find_partition_point __find_binary_search __find_binary_search_by
    __find_binary_search_by_key __find_split_at __find_split_first __find_split_last __find_windows __find_chunks
    __find_chunks_exact;
    __find_swap __find_fill __find_fill_with __find_reverse __find_iter_mut __find_rotate_left __find_rotate_right
    __find_copy_from_slice __find_clone_from_slice __find_swap_with_slice __find_copy_within __find_sort __find_sort_by
    __find_sort_by_key __find_sort_unstable __find_sort_unstable_by __find_sort_unstable_by_key __find_split_at_mut
    __find_chunks_mut __find_chunks_exact_mut __find_get_mut __find_first_mut __find_last_mut
}

markers! {
    markers;
    /// The markers of `Option` and `Result`.
    OfFallibles: Sized for [T] Option<T>, [T, U] Result<T, U> {
        Self => ByValue: __find_unwrap __find_unwrap_or __find_unwrap_or_default __find_unwrap_or_else __find_expect
            __find_map __find_map_or __find_and_then;
        &Self => Unique: __find_as_mut;
    }
    /// The markers of `Option`.
    OfOptions: Sized for [T] Option<T> {
        Self => ByValue: __find_or __find_or_else __find_xor __find_and __find_map_or_else __find_filter __find_zip
            __find_is_some_and __find_is_none_or __find_ok_or __find_flatten;
        &Self => Shared: __find_is_some __find_is_none __find_as_ref;
        &Self => Unique: __find_take __find_replace;
    }
    /// The markers of an `Option` of a reference.
    OfOptionalReferences: Sized for [T] Option<&T> {
        Self => ByValue: __find_copied __find_cloned;
    }
    /// The markers of `Result`.
    OfResults: Sized for [T, U] Result<T, U> {
        Self => ByValue: __find_ok __find_err __find_map_err __find_is_ok_and __find_is_err_and __find_unwrap_err
            __find_and __find_or __find_or_else __find_map_or_else;
        &Self => Shared: __find_is_ok __find_is_err;
    }
    /// The markers of what only an array has.
    OfWholeArrays: Sized for [T, const N: usize] [T; N] {
        Self => ByValue: __find_map;
        &Self => Shared: __find_as_slice;
    }
    /// The marker of `cmp`.
    OfTotalOrders: Sized for [T: Ord] T {
        &Self => Forwarded: __find_cmp;
    }
    /// The marker of `partial_cmp`.
    OfPartialOrders: Sized for [T: PartialOrd] T {
        &Self => Forwarded: __find_partial_cmp;
    }
    /// The marker of `try_into`, for the types that can have no function of their own to hide it.
    OfAttempts for [T: Builtin] T, [T] [T] {
        &Self => Converting: __find_try_into;
    }
    /// The markers of `Ord`, which a reference to an integer has too.
    OfOrderedReferences: Sized for [T: Builtin + Ord] &T {
        Self => ByValue: __find_min __find_max __find_clamp;
    }
    /// The markers of the endings that borrow their iterator. The rest are found at the first step.
    OfIterators: Sized for [I: Iterator] I {
        &Self => Unique: __find_any __find_all __find_find __find_position __find_next __find_nth __find_find_map
            __find_next_back __find_nth_back __find_rfind __find_rposition __find_by_ref;
        &Self => Shared: __find_len __find_remainder;
    }
    /// The markers of a range with two ends.
    OfBoundedRanges: Sized for [T] Range<T>, [T] RangeInclusive<T> {
        &Self => Shared: __find_is_empty;
    }
    /// The markers of an inclusive range.
    OfInclusiveRanges: Sized for [T] RangeInclusive<T> {
        &Self => Shared: __find_start __find_end;
    }
    /// The marker of a range's `contains`.
    OfRanges: Sized for [T] Range<T>, [T] RangeInclusive<T>, [T] RangeFrom<T>, [T] RangeTo<T>, [T] RangeToInclusive<T> {
        &Self => Shared: __find_contains;
    }
    /// The markers that any value may have.
    OfValues: Sized for [T: Val] T {
        Self => ByValue: __find_into;
        &Self => Shared: __find_clone;
    }
    /// The markers of a view's rows.
    OfRows: Sized for [T, const N: usize] View<T, N> {
        &Self => Shared: __find_row;
        &Self => Unique: __find_row_mut;
    }
    /// The markers of views, segments and deposits.
    OfViews: Sized for [T, const N: usize] View<T, N>, [T] Segments<T>, [T, const N: usize] Deposit<T, N> {
        &Self => Shared: __find_len __find_is_empty __find_shape;
    }
    /// The marker of a deposit's `add`.
    OfDeposits: Sized for [T, const N: usize] Deposit<T, N> {
        &Self => Shared: __find_add;
    }
    /// The markers of atomics.
    OfAtomics: Sized for [T] Atomic<T> {
        &Self => Shared: __find_load __find_store __find_swap __find_compare_exchange __find_fetch_add __find_fetch_sub
            __find_fetch_min __find_fetch_max __find_fetch_and __find_fetch_or __find_fetch_xor;
    }
    /// The markers of a team.
    OfTeams: Sized for [] Team {
        Self => ByValue: __find_for_each __find_reduce __find_scan __find_scratch __find_atomic_scratch;
    }
    /// Second markers, and so ambiguous ones, for the twins that stand for nothing in std. Rust would call
    /// some trait's method.
    StdHasNoSuchMethodForASignedInteger: Sized for [] i8, [] i16, [] i32, [] i64, [] isize {
        Self => ByValue: __find_cast_signed __find_div_ceil __find_next_multiple_of __find_is_multiple_of
            __find_is_power_of_two __find_next_power_of_two __find_checked_next_power_of_two __find_wrapping_add_signed
            __find_overflowing_add_signed __find_checked_add_signed __find_saturating_add_signed;
    }
    /// The same for unsigned integers.
    StdHasNoSuchMethodForAnUnsignedInteger: Sized for [] u8, [] u16, [] u32, [] u64, [] usize {
        Self => ByValue: __find_cast_unsigned __find_abs __find_unsigned_abs __find_signum __find_is_negative
            __find_is_positive __find_saturating_neg __find_wrapping_abs __find_overflowing_abs __find_checked_abs
            __find_saturating_abs __find_wrapping_add_unsigned __find_overflowing_add_unsigned
            __find_checked_add_unsigned __find_saturating_add_unsigned __find_wrapping_sub_unsigned
            __find_overflowing_sub_unsigned __find_checked_sub_unsigned __find_saturating_sub_unsigned;
    }
}
