//! The rule that makes a data race a compile error: an item touches an output only where each of
//! its indices stands bare on an axis of its own, and a team's closure likewise with its own.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{BinOp, Expr, Ident, Result};

use super::{Kind, Twin};
use crate::syntax::{bare, refuse};

/// Which elements of a memory an item reaches. The order is from the narrowest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// None, or only the one at the item's own indices.
    Own,
    Anywhere,
    /// Neighbouring lanes step along a view's last axis.
    Rowwise,
    /// They step along that axis, which is not the last.
    Transposed(u8),
}

/// A kernel's slice or view, or a team's scratch.
#[derive(Clone)]
pub struct Memory {
    name: Ident,
    pub(super) writable: bool,
    scratch: bool,
    /// For each of the item's indices, a bit for each axis on which it has always stood.
    axes: Vec<u64>,
    pub reach: Reach,
    /// Whether any element is read.
    pub read: bool,
}

/// One access inside a team's closure.
struct Access {
    memory: usize,
    /// For each of the closure's indices, a bit for each axis on which it stands.
    axes: Vec<u64>,
    writes: bool,
    tokens: TokenStream,
}

/// The team closure that is being rewritten.
pub struct TeamClosure {
    id: usize,
    /// Locals before this position are captured.
    pub first_local: usize,
    indices: Vec<String>,
    accesses: Vec<Access>,
}

/// How an element is used.
#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Read,
    /// As a method's receiver, which the method may or may not change.
    Receive,
    /// Assigned whole, and not read.
    Overwrite,
    Update,
}

fn list(names: &[String]) -> String {
    names
        .iter()
        .map(|name| format!("`{name}`"))
        .collect::<Vec<_>>()
        .join(" and ")
}

/// Narrows the axes on which each index has always stood, and says whether each still has one.
fn narrow(always: &mut [u64], now: &[u64]) -> bool {
    always
        .iter_mut()
        .zip(now)
        .for_each(|(always, now)| *always &= now);
    !always.contains(&0)
}

impl Twin {
    /// Declares one of the kernel's slices or views.
    pub fn declare_memory(&mut self, name: &Ident, writable: bool) -> Result<()> {
        let axes = vec![u64::MAX; self.indices.len()];
        self.memories.push(Memory {
            name: name.clone(),
            writable,
            scratch: false,
            axes,
            reach: Reach::Own,
            read: false,
        });
        self.declare(name, Kind::Memory(self.memories.len() - 1))
            .map(drop)
    }

    pub(super) fn declare_scratch(&mut self, name: &Ident) -> Result<()> {
        self.declare_memory(name, true)?;
        self.memories
            .last_mut()
            .expect("one was just declared")
            .scratch = true;
        Ok(())
    }

    /// For each of `count` indices, the axes on which it stands bare.
    fn axes_of(
        &self,
        subscripts: &[&Expr],
        count: usize,
        which: fn(&Kind) -> Option<usize>,
    ) -> Vec<u64> {
        let mut axes = vec![0; count];
        for (axis, subscript) in subscripts.iter().enumerate().take(64) {
            if let Some(index) = self.kind_of(subscript).and_then(which) {
                axes[index] |= 1 << axis;
            }
        }
        axes
    }

    /// Whether a subscript grows by one from lane to lane, as `j` and `(j + 1) % n` do. It is a hint.
    fn follows_lanes(&self, subscript: &Expr) -> bool {
        if let Expr::Binary(both) = bare(subscript) {
            return match both.op {
                BinOp::Add(_) => self.follows_lanes(&both.left) || self.follows_lanes(&both.right),
                BinOp::Sub(_) | BinOp::Rem(_) => self.follows_lanes(&both.left),
                _ => false,
            };
        }
        let has_team = (self.locals.iter()).any(|local| matches!(local.kind, Kind::Team));
        match (self.kind_of(subscript), &self.team_closure) {
            (Some(Kind::TeamIndex(k)), Some(closure)) => k + 1 == closure.indices.len(),
            (Some(Kind::Index(k)), _) => k + 1 == self.indices.len() && !has_team,
            _ => false,
        }
    }

    /// Notes a use of a memory other than by index.
    pub(super) fn use_whole(&mut self, memory: usize, at: impl ToTokens) -> Result<()> {
        let memory = &mut self.memories[memory];
        let name = &memory.name;
        if memory.writable {
            let what = if memory.scratch {
                "is shared by the team"
            } else {
                "is written by other items too"
            };
            return refuse(
                at,
                format!(
                    "`{name}` {what}, so it can only be indexed; give a helper one element, as `{name}[…]` or `&mut {name}[…]`"
                ),
            );
        }
        memory.reach = memory.reach.max(Reach::Anywhere);
        Ok(())
    }

    /// Checks one access, and says whether the element may be changed.
    pub(super) fn use_element(
        &mut self,
        id: usize,
        access: &syn::ExprIndex,
        intent: Intent,
    ) -> Result<bool> {
        let subscripts: Vec<&Expr> = match bare(&access.index) {
            Expr::Array(array) => array.elems.iter().collect(),
            single => vec![single],
        };
        let own = self.axes_of(&subscripts, self.indices.len(), |kind| {
            if let Kind::Index(index) = kind {
                Some(*index)
            } else {
                None
            }
        });
        let lane_axis = subscripts.iter().rposition(|s| self.follows_lanes(s));
        let memory = &mut self.memories[id];
        memory.reach = memory.reach.max(match lane_axis {
            _ if subscripts.len() == own.len()
                && own
                    .iter()
                    .enumerate()
                    .all(|(axis, axes)| *axes == 1 << axis) =>
            {
                Reach::Own
            }
            Some(axis) if axis + 1 < subscripts.len() => Reach::Transposed(axis as u8),
            Some(1..) => Reach::Rowwise,
            _ => Reach::Anywhere,
        });
        memory.read |= intent != Intent::Overwrite;
        if !memory.writable {
            return Ok(false);
        }
        if !memory.scratch && !narrow(&mut memory.axes, &own) {
            let (name, indices) = (&memory.name, list(&self.indices));
            let how = if own.contains(&0) {
                "stand bare on an axis of its own"
            } else {
                "stand on the same axis as in its other accesses"
            };
            let each = if self.indices.len() > 1 {
                "each of "
            } else {
                ""
            };
            return refuse(
                &access.index,
                format!(
                    "another item may own this element of `{name}`: {each}{indices} must {how}; \
                     pass `reshape_mut` or `tiles_mut` of the buffer so that it does, or make it `Atomic`"
                ),
            );
        }
        let Some(closure) = &self.team_closure else {
            return Ok(true);
        };
        let axes = self.axes_of(&subscripts, closure.indices.len(), |kind| {
            if let Kind::TeamIndex(index) = kind {
                Some(*index)
            } else {
                None
            }
        });
        let writes = matches!(intent, Intent::Overwrite | Intent::Update);
        let changeable = writes || self.known.all_owned.contains(&(closure.id, id));
        let access = Access {
            memory: id,
            axes,
            writes,
            tokens: access.index.to_token_stream(),
        };
        self.team_closure
            .as_mut()
            .expect("it was just seen")
            .accesses
            .push(access);
        Ok(changeable)
    }

    /// Notes that a team's closure reads an element through a `&mut` from outside it. rustc would
    /// refuse a write beside that, but not in text that it takes to be unreachable.
    pub(super) fn use_captured(&mut self, memory: usize, at: impl ToTokens) {
        if let Some(closure) = &mut self.team_closure {
            closure.accesses.push(Access {
                memory,
                axes: vec![0; closure.indices.len()],
                writes: false,
                tokens: at.to_token_stream(),
            });
        }
    }

    /// Starts a team's closure with these indices.
    pub(super) fn open_team_closure(&mut self, indices: Vec<String>) {
        self.team_closures += 1;
        self.team_closure = Some(TeamClosure {
            id: self.team_closures,
            first_local: self.locals.len(),
            indices,
            accesses: Vec::new(),
        });
    }

    /// Checks that whatever the closure writes, it touches only at its own elements.
    pub(super) fn close_team_closure(&mut self) -> Result<()> {
        let closure = self.team_closure.take().expect("one is open");
        for (id, memory) in self.memories.iter().enumerate() {
            let mut accesses: Vec<&Access> = closure
                .accesses
                .iter()
                .filter(|access| access.memory == id)
                .collect();
            accesses.sort_by_key(|access| !access.writes);
            let mut axes = vec![u64::MAX; closure.indices.len()];
            match accesses
                .iter()
                .find(|access| !narrow(&mut axes, &access.axes))
            {
                None => self.learnt.all_owned.push((closure.id, id)),
                Some(stray) if accesses[0].writes => {
                    let (name, indices) = (&memory.name, list(&closure.indices));
                    return refuse(
                        &stray.tokens,
                        format!(
                            "this closure writes `{name}` in parallel, so {indices} must stand bare on the same axes in every \
                             access to it here; read other elements in a loop of their own, or use `team.reduce` or `Atomic`"
                        ),
                    );
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}
