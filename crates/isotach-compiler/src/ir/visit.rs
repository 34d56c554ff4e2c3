//! The parts of statements, for passes that treat most kinds alike.

use super::program::{
    Block, Expression, Function, Operand, Place, Program, Reducer, Region, Slot, Statement, Value,
};

/// Up to two things. Unlike std's adapters it is quick in a debug build, where kernels are compiled too.
pub struct Pair<T>(Option<T>, Option<T>);

impl<T> Iterator for Pair<T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.0.as_ref()?;
        std::mem::replace(&mut self.0, self.1.take())
    }
}

/// Defines each accessor twice: for `&`, and for `&mut`.
macro_rules! accessors {
    ($operands:ident $blocks:ident $defined:ident $parameters:ident $($mutable:tt)?) => {
        impl Expression {
            /// Shows its operands, in order.
            pub fn $operands(&$($mutable)? self, show: &mut dyn FnMut(&$($mutable)? Operand)) {
                match self {
                    Self::Word(_) | Self::Lane | Self::Builtin(_) => {}
                    Self::Unary(_, a)
                    | Self::Cast(_, a)
                    | Self::Reinterpret(_, a)
                    | Self::Get(Slot { index: a, .. })
                    | Self::Load(_, Place { element: a, .. }) => show(a),
                    Self::Binary(_, a, b) | Self::Compare(_, a, b) | Self::Shuffle(a, b) => {
                        show(a);
                        show(b);
                    }
                    Self::Fused(a, b, c) | Self::Select(a, b, c) | Self::Atomic(_, Place { element: a, .. }, b, c) => {
                        show(a);
                        show(b);
                        show(c);
                    }
                }
            }
        }

        impl Statement {
            /// Shows the operands that it reads before any of its blocks runs.
            pub fn $operands(&$($mutable)? self, show: &mut dyn FnMut(&$($mutable)? Operand)) {
                match self {
                    Self::Let(_, expression) => expression.$operands(show),
                    Self::Set(Slot { index: a, .. }, b) | Self::Store(Place { element: a, .. }, b) | Self::For { from: a, to: b, .. } => {
                        show(a);
                        show(b);
                    }
                    Self::If { condition: a, .. }
                    | Self::Scratch { count: a, .. }
                    | Self::TeamReduce { count: a, .. }
                    | Self::Lanes { count: a, .. }
                    | Self::LoadWide(Place { element: a, .. }, _)
                    | Self::Checkpoint(a)
                    | Self::Guard(a) => show(a),
                    Self::Accumulate { first, shift, width, values, .. } => [first, shift, width].into_iter().chain(values).for_each(show),
                    Self::Check { holds, value, limit, more, .. } => [holds, value, limit].into_iter().chain(more).for_each(show),
                    Self::Call { arguments: list, .. } | Self::TeamLoop { extent: list, .. } => list.into_iter().for_each(show),
                    Self::StoreWide(Place { element, .. }, values) => [element].into_iter().chain(values).for_each(show),
                    Self::Block { .. } | Self::Loop { .. } | Self::Break(_) | Self::Release(_) | Self::Barrier(_) | Self::Line(_) => {}
                }
            }

            /// The blocks directly inside it.
            pub fn $blocks(&$($mutable)? self) -> Pair<&$($mutable)? Block> {
                match self {
                    Self::If { then, otherwise, .. } => Pair(Some(then), Some(otherwise)),
                    Self::Block { body, .. }
                    | Self::Loop { body, .. }
                    | Self::For { body, .. }
                    | Self::Lanes { body, .. }
                    | Self::TeamLoop { region: Region { body, .. }, .. }
                    | Self::TeamReduce { region: Region { body, .. }, .. } => Pair(Some(body), None),
                    _ => Pair(None, None),
                }
            }

            /// The values that it defines for its own blocks.
            pub fn $parameters(&$($mutable)? self) -> &$($mutable)? [Value] {
                match self {
                    Self::For { counter, .. } => accessors!(@one counter $($mutable)?),
                    Self::TeamLoop { region: Region { parameters, .. }, .. }
                    | Self::TeamReduce { region: Region { parameters, .. }, .. } => parameters,
                    _ => &$($mutable)? [],
                }
            }

            /// The values that it defines for the rest of its block.
            pub fn $defined(&$($mutable)? self) -> &$($mutable)? [Value] {
                match self {
                    Self::Let(value, _) => accessors!(@one value $($mutable)?),
                    Self::Call { results, .. } | Self::TeamReduce { results, .. } | Self::LoadWide(_, results) => results,
                    _ => &$($mutable)? [],
                }
            }
        }
    };
    (@one $value:ident) => { std::slice::from_ref($value) };
    (@one $value:ident mut) => { std::slice::from_mut($value) };
}

accessors!(operands blocks defined parameters);
accessors!(operands_mut blocks_mut defined_mut parameters_mut mut);

impl Statement {
    /// The region of a team's loop.
    pub fn region(&self) -> Option<&Region> {
        match self {
            Self::TeamLoop { region, .. } | Self::TeamReduce { region, .. } => Some(region),
            _ => None,
        }
    }

    /// The place in memory that it reads or writes.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Let(_, Expression::Load(_, place) | Expression::Atomic(_, place, ..))
            | Self::Store(place, _)
            | Self::LoadWide(place, _)
            | Self::StoreWide(place, _) => Some(place),
            _ => None,
        }
    }

    /// Whether its blocks may run more than once.
    pub fn is_loop(&self) -> bool {
        matches!(
            self,
            Self::Loop { .. } | Self::For { .. } | Self::TeamLoop { .. } | Self::TeamReduce { .. }
        )
    }

    /// Whether it is, or holds, a `Break` that goes past its end.
    pub fn escapes(&self) -> bool {
        fn search(statement: &Statement, inner: &mut Vec<usize>) -> bool {
            match statement {
                Statement::Let(..) => return false,
                Statement::Break(label) => return !inner.contains(label),
                Statement::Block { label, .. } | Statement::Loop { label, .. } => {
                    inner.push(*label)
                }
                _ => {}
            }
            let mut blocks = statement.blocks();
            blocks.any(|block| block.iter().any(|statement| search(statement, inner)))
        }

        search(self, &mut Vec::new())
    }

    /// The slot that it reads or writes.
    pub fn slot(&self) -> Option<&Slot> {
        match self {
            Self::Let(_, Expression::Get(slot)) | Self::Set(slot, _) => Some(slot),
            _ => None,
        }
    }

    /// The same, to change it.
    pub fn slot_mut(&mut self) -> Option<&mut Slot> {
        match self {
            Self::Let(_, Expression::Get(slot)) | Self::Set(slot, _) => Some(slot),
            _ => None,
        }
    }
}

/// Shows every statement at any depth, each before those inside it.
pub fn walk<'a>(block: &'a [Statement], show: &mut dyn FnMut(&'a Statement)) {
    for statement in block {
        show(statement);
        if !matches!(statement, Statement::Let(..)) {
            statement.blocks().for_each(|block| walk(block, show));
        }
    }
}

/// As [`walk`], to change them.
pub fn walk_mut(block: &mut [Statement], show: &mut dyn FnMut(&mut Statement)) {
    for statement in block {
        show(statement);
        statement
            .blocks_mut()
            .for_each(|block| walk_mut(block, show));
    }
}

/// Whether some statement at any depth passes the test.
pub fn any(block: &[Statement], test: &dyn Fn(&Statement) -> bool) -> bool {
    for statement in block {
        let is_compound = !matches!(statement, Statement::Let(..));
        if test(statement) || is_compound && statement.blocks().any(|block| any(block, test)) {
            return true;
        }
    }
    false
}

/// The number of statements at any depth.
pub fn size(block: &[Statement]) -> usize {
    let mut size = 0;
    walk(block, &mut |_| size += 1);
    size
}

/// Whether running the block can fail, given the functions that it may call.
pub fn can_fail(block: &[Statement], functions: &[Function]) -> bool {
    any(block, &|statement| match statement {
        Statement::Check { .. } | Statement::Scratch { .. } => true,
        Statement::Call { function, .. } => can_fail(&functions[*function].region.body, functions),
        Statement::TeamReduce { reducer, .. } | Statement::Accumulate { reducer, .. } => {
            join_can_fail(reducer, functions)
        }
        _ => false,
    })
}

/// Whether either of a reducer's functions can fail.
pub fn join_can_fail(reducer: &Reducer, functions: &[Function]) -> bool {
    let fails = |function: usize| can_fail(&functions[function].region.body, functions);
    fails(reducer.identity) || fails(reducer.join)
}

impl Program {
    /// Its functions, and last its item.
    pub fn all_functions(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().chain([&self.item])
    }
}
