//! Rewrites a function's body into its twin.
//!
//! An expression becomes code of type `V<E, T>`. The library's `lang::exec` describes the protocol
//! for control flow.
//!
//! A method's receiver is always written as the method takes it, as in `(&mut counter).take()`.
//! Otherwise a user's blanket trait with that method's name would be found first.

mod analysis;
mod call;
mod checking;
mod closure;
mod control;
mod cures;
mod definitions;
mod drive;
mod expression;
mod fold;
mod format;
mod inference;
mod item;
mod iterate;
mod macros;
mod message;
mod numeral;
mod ownership;
mod part;
mod passing;
mod pattern;
mod pipeline;
mod place;
mod reverse;
mod scope;
mod section;
mod statement;
mod steps;
mod subject;
mod team;
mod update;

use proc_macro2::{Span, TokenStream};
use syn::{Block, Ident, Lifetime, Result};

pub use checking::{for_checking, refuse_cfg_in_signature, visit_run_arguments};
pub use expression::assigning;
pub use iterate::{is_iterator, walks};
pub use macros::parts_of_matches;
pub use ownership::{Memory, Nature, Reach};
pub use part::{is_range_type, members_that};
pub use pattern::names as pattern_names;
pub use scope::Kind;
pub use section::label;
pub use statement::simple_name;
pub use update::may_act;

use crate::located::{at, here, quote};
use crate::missing::Called;
use crate::proof::Setting;
use crate::syntax::{hidden, private};

/// What one pass over a body learns, and the next needs before it gets there.
#[derive(Default)]
struct Hindsight {
    /// The team closures and memories in which every access is to the closure's own element.
    all_owned: Vec<ownership::ClosureClaim>,
    /// By memory, which of its elements an item owns.
    verdicts: Vec<(usize, ownership::Verdict)>,
    /// The signatures of the closures that are called.
    called: Vec<Ident>,
    /// The closures that are declared and never called.
    uncalled: Vec<String>,
    /// The first names in the paths of the functions that are called.
    functions: Vec<Ident>,
}

/// The state of one pass.
#[derive(Default)]
pub struct Twin {
    setting: Setting,
    locals: Vec<scope::Local>,
    /// The stretches of `locals` that a closure being expanded cannot see.
    unseen: Vec<std::ops::Range<usize>>,
    /// The names of the open blocks' items, with `None` for a glob.
    items: Vec<Option<Ident>>,
    targets: Vec<control::Target>,
    /// The target of each jump met so far.
    jumps: Vec<usize>,
    /// The arms and bodies that a jump skips to the end of, and whether one does.
    regions: Vec<(Lifetime, bool)>,
    /// How many loops, closures' loops included, are open.
    loops: usize,
    /// The locals that may have been written, in order.
    written: Vec<usize>,
    names: usize,
    /// How many locals have been declared.
    declared: usize,
    /// The kernel's indices.
    indices: Vec<String>,
    /// Whether they have one name, as an array.
    has_whole_index: bool,
    /// How many of the locals are parameters.
    parameters: usize,
    /// By a local's number, the value that a kernel's `let` has given it.
    definitions: std::collections::HashMap<usize, std::rc::Rc<definitions::Definition>>,
    /// Whether an item may read any element of an output, and whether one has to ask who owns that.
    pub is_in_place: bool,
    pub asks_range: bool,
    /// Whether this is an assertion's message, which is left as written if it breaks the rule for outputs.
    is_in_message: bool,
    pub memories: Vec<Memory>,
    team_closure: Option<ownership::TeamClosure>,
    team_closures: usize,
    closures: usize,
    called: Called,
    /// Whether one `&mut` has been split into several, which a twin cannot lend at once.
    has_split: bool,
    /// Whether the iterator that is being evaluated must copy a variable that it walks by `&`.
    copies_sources: bool,
    /// The last statement or closing brace that has been rewritten.
    reached: Option<Span>,
    learnt: Hindsight,
    known: Hindsight,
}

impl Twin {
    /// The twin of a body. `declare` binds the parameters, and returns the statements that do so.
    pub fn of(
        body: &Block,
        setting: Setting,
        declare: impl Fn(&mut Self) -> Result<TokenStream>,
    ) -> Result<(TokenStream, Self)> {
        checking::refuse_cfg(body)?;
        let pass = |known| -> Result<(TokenStream, Self)> {
            let mut twin = Self {
                setting,
                known,
                ..Self::default()
            };
            let parameters = declare(&mut twin)?;
            twin.mark_typed(0);
            twin.parameters = twin.locals.len();
            let value = twin.function_body(&control::block_expression(body))?;
            twin.settle(body)?;
            let last_resorts = (!setting.is_standard).then(|| {
                twin.called
                    .last_resorts(&quote!(_: impl ::core::marker::Sized))
            });
            Ok((quote!({ #last_resorts #parameters #value }), twin))
        };
        let mut known = pass(Hindsight::default())?.1.learnt;
        if !known.uncalled.is_empty() {
            // Their bodies are new to the next pass, and renumber all else that has been learnt.
            let uncalled = known.uncalled;
            known = Hindsight {
                uncalled: uncalled.clone(),
                ..Hindsight::default()
            };
            known = Hindsight {
                uncalled,
                ..pass(known)?.1.learnt
            };
        }
        pass(known)
    }

    /// The identities of the closures that are declared and never called.
    pub fn uncalled(&self) -> &[String] {
        &self.learnt.uncalled
    }

    /// What every twin imports.
    pub fn imports() -> TokenStream {
        let private = private();
        quote!(use #private::{self as __iso, methods::*};)
    }

    /// Runs `make` at the end of what was last rewritten, so that a debugger does not step back from there.
    fn at_end<T>(&self, make: impl FnOnce() -> T) -> T {
        at(self.reached.unwrap_or_else(here), make)
    }

    /// A new name.
    fn temporary(&mut self, role: &str) -> Ident {
        self.names += 1;
        hidden(format!("{role}{}", self.names))
    }
}

/// `()`.
fn unit() -> TokenStream {
    let cx = crate::syntax::cx();
    quote!(__iso::lit(&(), #cx))
}
