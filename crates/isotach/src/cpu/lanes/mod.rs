//! The executor that runs a group of items at once, one in each SIMD lane; or with `TEAM`, one team
//! whose loops fill the lanes.
//!
//! # Failures and rare groups
//!
//! Until a group has done something that cannot be done twice, it is *clean*, and anything unusual
//! stops it so that the scalar copy can run its items again. So a failed check costs the hot path
//! one branch that never comes back, and the scalar copy finds the lowest item that fails.
//!
//! A group that is not clean notes each lane's first failure, and runs on for the sake of the lower
//! lanes. Its *dead* lanes then touch no memory, and keep no loop going.

mod control;
mod memory;
mod number;
mod team;

use control::{Branch, Scope};
pub use number::Number;
use number::{Binding, Truth, UNIFORM, VARYING};

use super::simd::Simd;
use crate::lang::exec::{Exec, Place};
use crate::lang::fault::{Cause, Fault, Flow, Site, Stop};
use crate::lang::leaves::{self, Leafwise};
use crate::lang::prim::{AND, MUL, Prim};
use crate::lang::reducer::Reducer;
use crate::lang::scalar::value_address;
use crate::lang::serial_team;
use crate::lang::team::Arena;
use crate::lang::value::{Element, V};
use crate::launch::kernel::Span;

/// Which lanes run, and where in the control flow they are.
#[derive(Clone, Copy)]
struct Active<S: Simd> {
    mask: S::Mask,
    /// A hint: the mask is known to be full.
    all: bool,
    /// No lane from this one on is running.
    reach: usize,
    /// How many branches, blocks and loops are open.
    depth: u32,
    /// A variable declared at this depth or deeper belongs to no lane outside the mask.
    whole_from: u32,
    in_loop: bool,
}

/// The lowest lane that has failed, and why.
pub type Failure = Option<(usize, Fault)>;

/// See the [module's documentation](self).
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd, const TEAM: bool> {
    active: Active<S>,
    /// Whether every lane has left, whatever the mask says.
    left: bool,
    clean: bool,
    /// Whether some check has passed only because of the mask, so that idle lanes may be out of range.
    ragged: bool,
    /// With `TEAM`: whether this is outside the team's loops, where all lanes are one item.
    single: bool,
    streaming: bool,
    prefetching: bool,
    /// The loads whose lanes were evenly spaced, so far in this group or this turn of a team's loop.
    loads: usize,
    /// Whether views are unpacked as if their rows were contiguous, and whether one's are not.
    assumes_dense: bool,
    misled: bool,
    /// A bit for each lane that has failed.
    dead: u32,
    failure: *mut Failure,
    arguments: *const u64,
    arena: Arena,
}

impl<S: Simd, const TEAM: bool> Lanes<S, TEAM> {
    const FULL: u32 = u32::MAX >> (32 - S::WIDTH);

    /// One for a new group.
    ///
    /// # Safety
    ///
    /// This runs inside `S::enter`, and `failure` outlives the executor.
    #[inline(always)]
    pub unsafe fn new(arguments: *const u64, arena: Arena, failure: *mut Failure) -> Self {
        let active = Active {
            mask: S::mask_splat(true),
            all: true,
            reach: S::WIDTH,
            depth: 0,
            whole_from: 0,
            in_loop: false,
        };
        Self {
            active,
            left: false,
            clean: true,
            ragged: false,
            single: TEAM,
            streaming: false,
            prefetching: false,
            loads: 0,
            assumes_dense: false,
            misled: false,
            dead: 0,
            failure,
            arguments,
            arena,
        }
    }

    /// The same, with a span's use of the cache.
    #[inline(always)]
    pub fn caching_as(self, span: &Span) -> Self {
        Self {
            streaming: span.streaming,
            prefetching: span.prefetching,
            ..self
        }
    }

    /// Makes the last stride of each view that it unpacks the constant 1. No access then needs a
    /// test, or a second path that would cost the first its registers.
    ///
    /// # Safety
    ///
    /// No item runs with those views if this has been [misled](Self::is_misled).
    #[inline(always)]
    pub unsafe fn assume_dense(&mut self) {
        self.assumes_dense = true;
    }

    /// Whether a view that it has unpacked is not as it assumed.
    #[inline(always)]
    pub fn is_misled(&self) -> bool {
        self.misled
    }

    /// Whether the group's items can be run again.
    #[inline(always)]
    pub fn is_clean(&self) -> bool {
        self.clean
    }

    /// Whether a lane has failed.
    #[inline(always)]
    pub fn has_failed(&self) -> bool {
        self.dead != 0
    }

    /// A bit for each lane that is running and has not failed.
    #[inline(always)]
    fn live(&self) -> u32 {
        (if self.active.all {
            Self::FULL
        } else {
            S::to_bits(&self.active.mask)
        }) & !self.dead
    }

    #[inline(always)]
    fn live_mask(&self) -> S::Mask {
        if self.dead == 0 {
            self.active.mask
        } else {
            S::from_bits(self.live())
        }
    }

    #[inline(always)]
    fn owns_all_lanes(&self, binding: Binding) -> bool {
        self.active.whole_from <= binding.depth
    }

    #[inline(always)]
    fn new_binding(&self) -> Binding {
        Binding {
            depth: self.active.depth,
            changed: 0,
        }
    }

    /// The greatest value in a live lane.
    #[inline(always)]
    fn longest(&self, count: &Number<S, usize>) -> usize {
        if count.tag == UNIFORM && self.dead == 0 {
            return count.first;
        }
        let counts = S::select(&self.live_mask(), &count.vector, &S::splat(0));
        counts
            .as_ref()
            .iter()
            .fold(0, |longest, &count| longest.max(count))
    }
}

/// Forgets what is known of each leaf, so that one copy of a function serves every caller.
pub struct Forget;

impl<S: Simd, const TEAM: bool> Leafwise<Lanes<S, TEAM>> for Forget {
    #[inline(always)]
    fn num<P: Prim>(&mut self, leaf: &mut Number<S, P>, _: usize) {
        *leaf = Number::varying(leaf.vector);
    }
    #[inline(always)]
    fn bool(&mut self, leaf: &mut Truth<S>, _: usize) {
        *leaf = Truth::varying(leaf.mask);
    }
}

impl<S: Simd, const TEAM: bool> Exec for Lanes<S, TEAM> {
    const READS_COPY: bool = true;
    const ASSIGNS_COPY: bool = false;

    type Num<P: Prim> = Number<S, P>;
    type Bool = Truth<S>;
    type Branch = Branch<S>;
    type Scope = Scope<S>;

    #[inline(always)]
    fn constant<P: Prim>(x: P) -> Number<S, P> {
        Number::uniform(x)
    }
    #[inline(always)]
    fn truth(x: bool) -> Truth<S> {
        Truth::uniform(x)
    }
    #[inline(always)]
    fn known<P: Prim>(x: &Number<S, P>) -> Option<P> {
        if x.tag == UNIFORM {
            Some(x.scalar())
        } else {
            None
        }
    }

    #[inline(always)]
    fn binary<const OP: u8, P: Prim>(
        &mut self,
        a: &Number<S, P>,
        b: &Number<S, P>,
    ) -> Number<S, P> {
        a.binary::<OP>(b)
    }
    #[inline(always)]
    fn unary<const OP: u8, P: Prim>(&mut self, a: &Number<S, P>) -> Number<S, P> {
        a.unary::<OP>()
    }
    #[inline(always)]
    fn fused<P: Prim>(
        &mut self,
        a: &Number<S, P>,
        b: &Number<S, P>,
        c: &Number<S, P>,
    ) -> Number<S, P> {
        a.fused(b, c)
    }
    #[inline(always)]
    fn compare<const OP: u8, P: Prim>(&mut self, a: &Number<S, P>, b: &Number<S, P>) -> Truth<S> {
        a.compare::<OP>(b)
    }
    #[inline(always)]
    fn cast<A: Prim, B: Prim>(&mut self, a: &Number<S, A>) -> Number<S, B> {
        a.cast()
    }
    #[inline(always)]
    fn reinterpret<A: Prim, B: Prim>(&mut self, a: &Number<S, A>) -> Number<S, B> {
        a.reinterpret()
    }
    #[inline(always)]
    fn select<P: Prim>(
        &mut self,
        c: &Truth<S>,
        a: &Number<S, P>,
        b: &Number<S, P>,
    ) -> Number<S, P> {
        Number::select(c, a, b)
    }
    #[inline(always)]
    fn along_last_axis(
        &mut self,
        index: &Number<S, usize>,
        stride: &Number<S, usize>,
    ) -> Number<S, usize> {
        Number {
            dense: u32::from(index.counts()),
            ..index.binary::<MUL>(stride)
        }
    }
    #[inline(always)]
    fn logic<const OP: u8>(&mut self, a: &Truth<S>, b: &Truth<S>) -> Truth<S> {
        a.logic::<OP>(b)
    }
    #[inline(always)]
    fn not(&mut self, a: &Truth<S>) -> Truth<S> {
        a.not()
    }

    #[inline(always)]
    fn declare<P: Prim>(&mut self, x: &mut Number<S, P>) {
        x.binding = self.new_binding();
        // A float that starts uniform seldom stays so, and a tag that changes costs a test each turn.
        if const { P::TYPE.is_float() } && !self.single {
            x.tag = VARYING;
        }
    }
    #[inline(always)]
    fn declare_bool(&mut self, x: &mut Truth<S>) {
        x.binding = self.new_binding();
    }
    #[inline(always)]
    fn read<P: Prim>(&mut self, x: &Number<S, P>) -> Number<S, P> {
        *x
    }
    #[inline(always)]
    fn read_bool(&mut self, x: &Truth<S>) -> Truth<S> {
        *x
    }
    #[inline(always)]
    fn assign<P: Prim>(&mut self, x: &mut Number<S, P>, value: &Number<S, P>) {
        let binding = Binding {
            changed: 1,
            ..x.binding
        };
        if !self.owns_all_lanes(binding) {
            // A loop's counter then needs no vector register from one turn to the next.
            let vector = match value.tag {
                UNIFORM if const { !P::TYPE.is_float() } => S::splat(value.first),
                _ => value.vector,
            };
            *x = Number::varying(S::select(&self.active.mask, &vector, &x.vector));
        } else if const { P::TYPE.is_float() } && !self.single {
            *x = Number::varying(value.vector);
        } else {
            *x = *value;
        }
        x.binding = binding;
    }
    #[inline(always)]
    fn assign_bool(&mut self, x: &mut Truth<S>, value: &Truth<S>) {
        let binding = Binding {
            changed: 1,
            ..x.binding
        };
        *x = if self.owns_all_lanes(binding) {
            *value
        } else {
            let running = Truth::varying(self.active.mask);
            number::either::<false, S>(&running.logic::<AND>(value), &running.not().logic::<AND>(x))
        };
        x.binding = binding;
    }
    #[inline(always)]
    fn changed<P: Prim>(&self, x: &Number<S, P>) -> bool {
        x.binding.changed != 0
    }
    #[inline(always)]
    fn changed_bool(&self, x: &Truth<S>) -> bool {
        x.binding.changed != 0
    }
    #[inline(always)]
    fn adopt<P: Prim>(&mut self, x: &mut Number<S, P>) {
        x.binding.depth = self.active.depth;
    }
    #[inline(always)]
    fn foresee<P: Prim>(&mut self, x: &Number<S, P>) {
        if x.tag != UNIFORM {
            self.expect_divergence();
        }
    }
    #[inline(always)]
    fn unsettle<P: Prim>(&mut self, x: &mut Number<S, P>) {
        if !self.owns_all_lanes(x.binding) {
            x.tag = VARYING;
        }
    }
    #[inline(always)]
    fn pick<'a, P: Prim>(
        &mut self,
        count: usize,
        at: impl Fn(usize) -> &'a Number<S, P>,
        index: &Number<S, usize>,
    ) -> Number<S, P> {
        memory::pick(count, at, index)
    }
    #[inline(always)]
    unsafe fn put<P: Prim>(
        &mut self,
        count: usize,
        at: impl Fn(usize) -> *mut Number<S, P>,
        index: &Number<S, usize>,
        value: &Number<S, P>,
    ) {
        // SAFETY: the caller's promise.
        unsafe { self.put_lanes(count, at, index, value) }
    }

    #[inline(always)]
    fn branch(&mut self, condition: &Truth<S>) -> Flow<Branch<S>> {
        self.start_branch(condition)
    }
    #[inline(always)]
    fn then<const CHEAP: bool>(&mut self, branch: &mut Branch<S>) -> bool {
        self.first_arm::<CHEAP>(branch)
    }
    #[inline(always)]
    fn otherwise<const CHEAP: bool>(&mut self, branch: &mut Branch<S>) -> bool {
        self.second_arm::<CHEAP>(branch)
    }
    #[inline(always)]
    fn join<const ESCAPES: bool>(&mut self, branch: Branch<S>) {
        self.end_branch::<ESCAPES>(&branch);
    }
    #[inline(always)]
    fn short_circuit<const ALL: bool>(
        &mut self,
        a: &Truth<S>,
        rest: impl FnOnce(&mut Self) -> Flow<Truth<S>>,
    ) -> Flow<Truth<S>> {
        // Only a user's operator looks at the mask, so with none this is two comparisons and an `and`.
        let outer = self.active;
        self.narrow(&if ALL { a.mask } else { S::mask_not(&a.mask) });
        let b = rest(self)?;
        self.active = outer;
        Ok(number::either::<ALL, S>(a, &b))
    }
    #[inline(always)]
    fn open_block(&mut self) -> Scope<S> {
        self.open_scope()
    }
    #[inline(always)]
    fn open_loop<const EXITS: bool>(&mut self) -> Scope<S> {
        self.start_loop::<EXITS>()
    }
    #[inline(always)]
    fn proceed(&mut self, scope: &mut Scope<S>, condition: &Truth<S>) -> bool {
        self.test_loop(scope, condition)
    }
    #[inline(always)]
    fn repeat(&mut self, _: &mut Scope<S>) -> bool {
        !self.left && (self.dead == 0 || self.live() != 0)
    }
    #[inline(always)]
    fn leave(&mut self, scope: &mut Scope<S>) {
        self.leave_scope(scope);
    }
    #[inline(always)]
    fn close<const ESCAPES: bool>(&mut self, scope: Scope<S>) {
        self.close_scope::<ESCAPES>(&scope);
    }
    #[inline(always)]
    fn running(&self) -> bool {
        !self.left
    }
    #[inline(always)]
    fn idle(&self) -> bool {
        !self.active.all && !S::any(&self.active.mask)
    }
    #[inline(always)]
    fn outlined<A: Element, R: Element>(
        &mut self,
        arguments: &V<Self, A>,
        function: impl FnOnce(&V<Self, A>, &mut Self) -> Flow<V<Self, R>>,
    ) -> Flow<V<Self, R>> {
        let mut arguments = *arguments;
        leaves::for_each(&mut arguments, &mut Forget);
        // SAFETY: this executor is already inside `S::enter`, and the function never fails.
        let mut result = unsafe {
            S::enter(
                #[inline(always)]
                || {
                    let mut failure = None;
                    let mut cx = Self::new(std::ptr::null(), Arena::NONE, &raw mut failure);
                    let mut arguments = arguments;
                    leaves::for_each(&mut arguments, &mut Forget);
                    cx.single = false;
                    function(&arguments, &mut cx)
                        .unwrap_or_else(|Stop| unreachable!("an outlined function failed"))
                },
            )
        };
        leaves::for_each(&mut result, &mut Forget);
        Ok(result)
    }

    #[inline(always)]
    fn check(
        &mut self,
        holds: &Truth<S>,
        site: &'static Site,
        cause: Cause,
        value: &Number<S, usize>,
        limit: &Number<S, usize>,
    ) -> Flow<()> {
        self.check_lanes(holds, site, cause, value, limit)
    }
    #[inline(always)]
    fn check_index(
        &mut self,
        index: &Number<S, usize>,
        length: &Number<S, usize>,
        site: &'static Site,
        cause: Cause,
    ) -> Flow<()> {
        self.check_bounds(index, length, site, cause)
    }
    #[inline(always)]
    fn expect_index(&mut self, index: &Number<S, usize>, length: &Number<S, usize>) -> Flow<()> {
        if TEAM || memory::all_below(index, length.first, S::WIDTH) {
            Ok(())
        } else {
            memory::give_up()
        }
    }

    #[inline(always)]
    unsafe fn word(&mut self, word: usize) -> Number<S, usize> {
        // SAFETY: the caller's promise.
        Number::uniform(unsafe { *self.arguments.add(word) } as usize)
    }
    #[inline(always)]
    unsafe fn last_stride(&mut self, word: usize) -> Number<S, usize> {
        // SAFETY: the caller's promise.
        let stride = unsafe { self.word(word) };
        if !self.assumes_dense {
            return stride;
        }
        self.misled |= stride.first != 1;
        Number::uniform(1)
    }
    #[inline(always)]
    unsafe fn memory_argument(&mut self, word: usize, _: usize, _: u8) -> Number<S, usize> {
        // SAFETY: the caller's promise.
        unsafe { self.word(word) }
    }
    #[inline(always)]
    unsafe fn value_argument(&mut self, word: usize, _: usize) -> Number<S, usize> {
        // SAFETY: the caller's promise.
        Number::uniform(unsafe { value_address(self.arguments, word) })
    }
    #[inline(always)]
    unsafe fn load<const ACCESS: u8, P: Prim>(&mut self, place: &Place<Self>) -> Number<S, P> {
        // SAFETY: the caller's promise.
        unsafe { self.load_lanes(place) }
    }
    #[inline(always)]
    unsafe fn store<const ACCESS: u8, P: Prim>(
        &mut self,
        place: &Place<Self>,
        value: &Number<S, P>,
    ) {
        // SAFETY: the caller's promise.
        unsafe { self.store_lanes::<ACCESS, P>(place, value) }
    }
    #[inline(always)]
    unsafe fn atomic<const OP: u8, P: Prim>(
        &mut self,
        place: &Place<Self>,
        operand: &Number<S, P>,
        expected: &Number<S, P>,
    ) -> Number<S, P> {
        // SAFETY: the caller's promise.
        unsafe { self.atomic_lanes::<OP, P>(place, operand, expected) }
    }

    #[inline(always)]
    fn scratch(
        &mut self,
        count: &Number<S, usize>,
        size: usize,
        site: &'static Site,
    ) -> Flow<Number<S, usize>> {
        assert!(
            TEAM,
            "a kernel with scratch has no form with a team in each lane"
        );
        match self.arena.take(self.longest(count), size) {
            Ok(address) => Ok(Number::uniform(address)),
            Err((value, limit)) => self.fail_team(Fault {
                site,
                cause: Cause::Scratch,
                value,
                limit,
            }),
        }
    }
    #[inline(always)]
    fn release(&mut self, memory: &Number<S, usize>) {
        self.arena.release(memory.first);
    }
    #[inline(always)]
    fn team_loop<const N: usize>(
        &mut self,
        extent: &V<Self, [usize; N]>,
        body: impl Fn(&V<Self, [usize; N]>, &mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let longest = leaves::build(
            #[inline(always)]
            |axis| self.longest(&extent[axis]),
        );
        if const { TEAM } {
            return self.loop_across(longest, body);
        }
        let outer = std::mem::replace(&mut self.active.in_loop, true);
        serial_team::team_loop(extent, longest, self, body)?;
        self.active.in_loop = outer;
        Ok(())
    }
    #[inline(always)]
    fn team_reduce<T: Element, R: Reducer<T>>(
        &mut self,
        count: &Number<S, usize>,
        value: impl Fn(&V<Self, usize>, &mut Self) -> Flow<V<Self, T>>,
    ) -> Flow<V<Self, T>> {
        let longest = self.longest(count);
        if const { TEAM } {
            return self.reduce_across::<T, R>(longest, value);
        }
        let outer = std::mem::replace(&mut self.active.in_loop, true);
        let is_short = count.tag == UNIFORM && (1..=team::SHORT).contains(&longest);
        let mut total = if const { size_of::<T>() <= 8 } && is_short {
            self.reduce_short::<T, R>(longest, &value)?
        } else {
            serial_team::team_reduce::<Self, T, R>(count, longest, self, value)?
        };
        self.active.in_loop = outer;
        leaves::for_each(&mut total, &mut Forget);
        Ok(total)
    }

    #[inline(always)]
    fn printing_lanes(&mut self) -> u32 {
        self.acting()
    }
    #[inline(always)]
    fn lane<P: Prim>(x: &Number<S, P>, lane: usize) -> P {
        x.vector.as_ref()[lane]
    }
    #[inline(always)]
    fn lane_bool(x: &Truth<S>, lane: usize) -> bool {
        S::to_bits(&x.mask) >> lane & 1 != 0
    }
}
