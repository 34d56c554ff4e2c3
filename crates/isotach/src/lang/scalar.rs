//! The executor that runs one item with plain numbers and real branches.
//!
//! It runs the `reference` device, calls from the host, and whatever the compiler's code cannot: a
//! kernel that prints, and the search for the item that has failed.

use super::exec::{Exec, Place};
use super::fault::{Cause, Fault, Flow, Site, Stop};
use super::prim::{AND, OR, Prim};
use super::reducer::Reducer;
use super::team::Arena;
use super::value::{Element, V, Val};
use super::{atomic, serial_team};

/// The executor that the module's documentation describes.
pub struct Scalar {
    running: bool,
    is_on_host: bool,
    arguments: *const u64,
    arena: Arena,
    fault: Option<Fault>,
}

impl Scalar {
    /// One for a kernel's item.
    #[inline(always)]
    pub(crate) fn new(arguments: *const u64, arena: Arena) -> Self {
        Self {
            running: true,
            is_on_host: false,
            arguments,
            arena,
            fault: None,
        }
    }

    /// One for a call from the host.
    ///
    /// # Safety
    ///
    /// It is only used with slices that are still borrowed.
    #[inline(always)]
    pub unsafe fn host() -> Self {
        Self {
            is_on_host: true,
            ..Self::new(std::ptr::null(), Arena::NONE)
        }
    }

    /// Stops with a fault. Neither the executor's address nor the cause's escapes, so they can stay in
    /// registers, and a check that holds stores nothing.
    #[inline(always)]
    fn fail(&mut self, site: &'static Site, cause: Cause, numbers: &[usize]) -> Stop {
        #[cold]
        #[inline(never)]
        fn fault(site: &'static Site, numbers: &[usize]) -> Fault {
            Fault::new(
                site,
                Cause::Assertion,
                numbers.iter().map(|&number| number as u64),
            )
        }

        self.fault = Some(Fault {
            cause,
            ..fault(site, numbers)
        });
        Stop
    }

    /// Why it stopped.
    #[inline(always)]
    pub(crate) fn fault(&self) -> Fault {
        self.fault.expect("an executor that stops has a fault")
    }

    /// The result of a call from the host, which panics where a kernel would fail.
    #[inline(always)]
    #[track_caller]
    pub fn expect<T: Val>(&self, result: Flow<V<Self, T>>) -> V<Self, T> {
        #[cold]
        #[track_caller]
        fn fail(fault: Fault) -> ! {
            panic!("{}", fault.describe(None))
        }

        match result {
            Ok(value) => value,
            Err(Stop) => fail(self.fault()),
        }
    }
}

#[inline(always)]
fn locate<P>(place: &Place<Scalar>) -> *mut P {
    std::ptr::with_exposed_provenance_mut::<P>(*place.memory)
        .wrapping_byte_add(place.element.wrapping_mul(place.size))
        .wrapping_byte_add(place.leaf)
}

impl Exec for Scalar {
    const COPIES: bool = true;

    type Num<P: Prim> = P;
    type Bool = bool;
    type Branch = bool;
    /// Whether the item has left this scope.
    type Scope = bool;

    #[inline(always)]
    fn constant<P: Prim>(x: P) -> P {
        x
    }
    #[inline(always)]
    fn truth(x: bool) -> bool {
        x
    }
    #[inline(always)]
    fn known<P: Prim>(x: &P) -> Option<P> {
        Some(*x)
    }
    #[inline(always)]
    fn known_bool(x: &bool) -> Option<bool> {
        Some(*x)
    }

    #[inline(always)]
    fn binary<const OP: u8, P: Prim>(&mut self, a: &P, b: &P) -> P {
        P::binary::<OP>(*a, *b)
    }
    #[inline(always)]
    fn unary<const OP: u8, P: Prim>(&mut self, a: &P) -> P {
        P::unary::<OP>(*a)
    }
    #[inline(always)]
    fn fused<P: Prim>(&mut self, a: &P, b: &P, c: &P) -> P {
        P::fused(*a, *b, *c)
    }
    #[inline(always)]
    fn compare<const OP: u8, P: Prim>(&mut self, a: &P, b: &P) -> bool {
        P::compare::<OP>(*a, *b)
    }
    #[inline(always)]
    fn cast<A: Prim, B: Prim>(&mut self, a: &A) -> B {
        a.cast()
    }
    #[inline(always)]
    fn reinterpret<A: Prim, B: Prim>(&mut self, a: &A) -> B {
        B::from_word(a.to_word())
    }
    #[inline(always)]
    fn select<P: Prim>(&mut self, c: &bool, a: &P, b: &P) -> P {
        if *c { *a } else { *b }
    }
    #[inline(always)]
    fn logic<const OP: u8>(&mut self, a: &bool, b: &bool) -> bool {
        match OP {
            AND => *a & *b,
            OR => *a | *b,
            _ => *a ^ *b,
        }
    }
    #[inline(always)]
    fn not(&mut self, a: &bool) -> bool {
        !*a
    }

    #[inline(always)]
    fn declare<P: Prim>(&mut self, _: &mut P) {}
    #[inline(always)]
    fn declare_bool(&mut self, _: &mut bool) {}
    #[inline(always)]
    fn read<P: Prim>(&mut self, x: &P) -> P {
        *x
    }
    #[inline(always)]
    fn read_bool(&mut self, x: &bool) -> bool {
        *x
    }
    #[inline(always)]
    fn assign<P: Prim>(&mut self, x: &mut P, value: &P) {
        *x = *value;
    }
    #[inline(always)]
    fn assign_bool(&mut self, x: &mut bool, value: &bool) {
        *x = *value;
    }
    #[inline(always)]
    fn changed<P: Prim>(&self, _: &P) -> bool {
        true
    }
    #[inline(always)]
    fn changed_bool(&self, _: &bool) -> bool {
        true
    }
    #[inline(always)]
    fn pick<'a, P: Prim>(&mut self, _: usize, at: impl Fn(usize) -> &'a P, index: &usize) -> P {
        *at(*index)
    }
    #[inline(always)]
    unsafe fn put<P: Prim>(
        &mut self,
        count: usize,
        at: impl Fn(usize) -> *mut P,
        index: &usize,
        value: &P,
    ) {
        if *index < count {
            // SAFETY: the caller's promise.
            unsafe { *at(*index) = *value };
        }
    }
    #[inline]
    fn pick_bool(&mut self, _: usize, at: impl Fn(usize) -> bool, index: &usize) -> bool {
        at(*index)
    }
    #[inline]
    unsafe fn put_bool(
        &mut self,
        count: usize,
        at: impl Fn(usize) -> *mut bool,
        index: &usize,
        value: &bool,
    ) {
        if *index < count {
            // SAFETY: the caller's promise.
            unsafe { *at(*index) = *value };
        }
    }

    #[inline(always)]
    fn branch(&mut self, condition: &bool) -> bool {
        *condition
    }
    #[inline]
    fn then(&mut self, condition: &mut bool) -> bool {
        *condition
    }
    #[inline]
    fn otherwise(&mut self, condition: &mut bool) -> bool {
        !*condition
    }
    #[inline]
    fn join(&mut self, _: bool) {}
    #[inline]
    fn open_block(&mut self) -> bool {
        false
    }
    #[inline]
    fn open_loop(&mut self) -> bool {
        false
    }
    #[inline(always)]
    fn proceed(&mut self, _: &mut bool, condition: &bool) -> bool {
        *condition
    }
    #[inline]
    fn repeat(&mut self, _: &mut bool) -> bool {
        self.running
    }
    #[inline]
    fn leave(&mut self, left: &mut bool) {
        *left = true;
        self.running = false;
    }
    #[inline]
    fn close<const ESCAPES: bool>(&mut self, left: bool) {
        self.running |= !ESCAPES || left;
    }
    #[inline]
    fn running(&self) -> bool {
        self.running
    }

    #[inline(always)]
    fn check(
        &mut self,
        holds: &bool,
        site: &'static Site,
        cause: Cause,
        value: &usize,
        limit: &usize,
    ) -> Flow<()> {
        if *holds {
            return Ok(());
        }
        Err(self.fail(site, cause, &[*value, *limit]))
    }
    #[inline]
    fn check_showing(
        &mut self,
        holds: &bool,
        site: &'static Site,
        cause: Cause,
        numbers: &[usize],
    ) -> Flow<()> {
        match holds {
            true => Ok(()),
            false => Err(self.fail(site, cause, numbers)),
        }
    }

    #[inline(always)]
    unsafe fn word(&mut self, word: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { *self.arguments.add(word) as usize }
    }
    #[inline(always)]
    unsafe fn memory_argument(&mut self, word: usize, _: usize, _: u8) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.word(word) }
    }
    #[inline(always)]
    unsafe fn value_argument(&mut self, word: usize, _: usize) -> usize {
        // SAFETY: a value starts with a word, which is its address or 0.
        match unsafe { self.word(word) } {
            0 => self.arguments.wrapping_add(word + 1).expose_provenance(),
            address => address,
        }
    }
    #[inline(always)]
    unsafe fn load<const ACCESS: u8, P: Prim>(&mut self, place: &Place<Self>) -> P {
        // SAFETY: the caller's promise, since an item stops at a failed check.
        unsafe { locate::<P>(place).read_unaligned() }
    }
    #[inline(always)]
    unsafe fn store<const ACCESS: u8, P: Prim>(&mut self, place: &Place<Self>, value: &P) {
        // SAFETY: as for `load`.
        unsafe { locate::<P>(place).write_unaligned(*value) }
    }
    #[inline(always)]
    unsafe fn atomic<const OP: u8, P: Prim>(
        &mut self,
        place: &Place<Self>,
        operand: &P,
        expected: &P,
    ) -> P {
        // SAFETY: as for `load`. A buffer's elements are aligned.
        unsafe { atomic::on_host::<OP, P>(locate(place), *operand, *expected) }
    }

    #[inline(always)]
    fn scratch(&mut self, count: &usize, size: usize, site: &'static Site) -> Flow<usize> {
        (self.arena.take(*count, size))
            .map_err(|(value, limit)| self.fail(site, Cause::Scratch, &[value, limit]))
    }
    #[inline(always)]
    fn release(&mut self, memory: &usize) {
        self.arena.release(*memory);
    }
    #[inline]
    fn team_loop<const N: usize>(
        &mut self,
        extent: &V<Self, [usize; N]>,
        body: impl Fn(&V<Self, [usize; N]>, &mut Self) -> Flow<()>,
    ) -> Flow<()> {
        serial_team::team_loop(extent, self, body)
    }
    #[inline]
    fn team_reduce<T: Element, R: Reducer<T>>(
        &mut self,
        count: &usize,
        value: impl Fn(&V<Self, usize>, &mut Self) -> Flow<V<Self, T>>,
    ) -> Flow<V<Self, T>> {
        serial_team::team_reduce::<T, R>(*count, self, value)
    }

    #[inline]
    fn is_on_host(&self) -> bool {
        self.is_on_host
    }

    #[inline]
    fn prints(&mut self) -> bool {
        true
    }
}
