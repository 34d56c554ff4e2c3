//! Control flow under masks.
//!
//! No code runs for an empty mask, but for a cheap arm. A uniform condition is a real branch, and
//! leaves the mask and what is known of it alone.

use super::memory::give_up;
use super::number::{AFFINE, Truth, UNIFORM};
use super::{Active, Lanes};
use crate::cpu::simd::Simd;
use crate::lang::fault::Flow;
use crate::lang::prim::{AND, OR};

/// An open `if`.
pub struct Branch<S: Simd> {
    outer: Active<S>,
    condition: Truth<S>,
    uniform: bool,
    /// Whether the first arm was run.
    entered: bool,
    /// The lanes that came out of the first arm.
    through: S::Mask,
}

/// An open block or loop.
pub struct Scope<S: Simd> {
    outer: Active<S>,
    /// The lanes that have left it.
    waiting: S::Mask,
}

impl<S: Simd, const TEAM: bool> Lanes<S, TEAM> {
    /// Keeps only those of the running lanes.
    #[inline(always)]
    pub(super) fn narrow(&mut self, mask: &S::Mask) {
        self.active.mask = S::mask_binary::<AND>(&self.active.mask, mask);
        self.active.all = false;
        self.active.whole_from = self.active.depth;
    }

    /// The lanes that have not left.
    #[inline(always)]
    fn remaining(&self) -> S::Mask {
        if self.left {
            S::mask_splat(false)
        } else {
            self.active.mask
        }
    }

    /// Goes on after a construct that some lanes may have left for a scope further out.
    #[inline(always)]
    fn resume(&mut self, outer: &Active<S>, others: &S::Mask) {
        let mask = S::mask_binary::<OR>(&self.remaining(), others);
        self.active = Active {
            mask,
            all: false,
            whole_from: outer.depth,
            ..*outer
        };
        self.left = !S::any(&mask);
    }

    #[inline(always)]
    pub(super) fn start_branch(&mut self, condition: &Truth<S>) -> Flow<Branch<S>> {
        // A boundary test such as `i > 0` splits few groups, so those go to the scalar copy and the
        // rest need no masks. In a loop, such a test could split every group.
        let coherent = !TEAM && condition.tag == AFFINE && self.clean && !self.active.in_loop;
        if coherent && condition.split != 0 {
            return give_up();
        }
        let outer = self.active;
        self.active.depth += 1;
        let uniform = coherent || condition.tag == UNIFORM;
        Ok(Branch {
            outer,
            condition: *condition,
            uniform,
            entered: false,
            through: S::mask_splat(false),
        })
    }

    #[inline(always)]
    pub(super) fn first_arm<const CHEAP: bool>(&mut self, branch: &mut Branch<S>) -> bool {
        if branch.uniform {
            return branch.condition.first != 0;
        }
        self.narrow(&branch.condition.mask);
        branch.entered = CHEAP || S::any(&self.active.mask);
        branch.entered
    }

    #[inline(always)]
    pub(super) fn second_arm<const CHEAP: bool>(&mut self, branch: &mut Branch<S>) -> bool {
        if branch.uniform {
            return branch.condition.first == 0;
        }
        branch.through = self.remaining();
        (self.active.mask, self.left) = (branch.outer.mask, false);
        self.narrow(&S::mask_not(&branch.condition.mask));
        CHEAP || !branch.entered || S::any(&self.active.mask)
    }

    #[inline(always)]
    pub(super) fn end_branch<const ESCAPES: bool>(&mut self, branch: &Branch<S>) {
        if !ESCAPES {
            self.active = branch.outer;
        } else if branch.uniform {
            self.active.depth = branch.outer.depth;
            self.active.whole_from = self.active.whole_from.min(branch.outer.depth);
        } else {
            self.resume(&branch.outer, &branch.through);
        }
    }

    #[inline(always)]
    pub(super) fn open_scope(&mut self) -> Scope<S> {
        let outer = self.active;
        self.active.depth += 1;
        Scope {
            outer,
            waiting: S::mask_splat(false),
        }
    }

    #[inline(always)]
    pub(super) fn start_loop<const EXITS: bool>(&mut self) -> Scope<S> {
        let scope = self.open_scope();
        self.active.in_loop = true;
        if EXITS {
            self.expect_divergence();
        }
        scope
    }

    /// Assuming from a loop's first turn that lanes will leave it one by one keeps what is known the
    /// same in every turn, so that no tag is left to test at run time.
    #[inline(always)]
    pub(super) fn expect_divergence(&mut self) {
        if !self.single {
            self.active.all = false;
            self.active.whole_from = self.active.depth;
        }
    }

    #[inline(always)]
    pub(super) fn test_loop(&mut self, scope: &mut Scope<S>, condition: &Truth<S>) -> bool {
        if condition.tag == UNIFORM {
            return condition.first != 0;
        }
        let done = S::mask_binary::<AND>(&self.active.mask, &S::mask_not(&condition.mask));
        scope.waiting = S::mask_binary::<OR>(&scope.waiting, &done);
        self.narrow(&condition.mask);
        S::any(&self.active.mask)
    }

    #[inline(always)]
    pub(super) fn leave_scope(&mut self, scope: &mut Scope<S>) {
        scope.waiting = S::mask_binary::<OR>(&scope.waiting, &self.active.mask);
        self.left = true;
    }

    #[inline(always)]
    pub(super) fn close_scope<const ESCAPES: bool>(&mut self, scope: &Scope<S>) {
        if ESCAPES {
            self.resume(&scope.outer, &scope.waiting);
        } else {
            (self.active, self.left) = (scope.outer, false);
        }
    }
}
