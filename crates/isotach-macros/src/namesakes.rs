//! A program's own types and methods that have the name of one which the macros treat specially.
//!
//! A macro knows no types, so it takes `Range<T>` for std's and `x.windows(2)` for a slice's. But once it has
//! expanded a portable item of such a name, the name is the program's in the rest of that crate. Either guess
//! makes code that compiles only if it is right.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use syn::{Expr, ExprMethodCall, Generics, Ident, ImplItem, Item, Path, TraitItem};

use crate::syntax::{bare, last_name};

/// The names of the generic portable types, and of the portable methods, that have been expanded so far.
static OWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

fn own() -> MutexGuard<'static, BTreeSet<String>> {
    OWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Notes the names that a portable item declares.
pub fn note(item: &Item) {
    let generic =
        |name, generics: &Generics| Vec::from_iter(generics.type_params().next().and(Some(name)));
    let names: Vec<&Ident> = match item {
        Item::Struct(item) => generic(&item.ident, &item.generics),
        Item::Enum(item) => generic(&item.ident, &item.generics),
        Item::Impl(item) => (item.items.iter())
            .filter_map(|member| match member {
                ImplItem::Fn(function) => function.sig.receiver().and(Some(&function.sig.ident)),
                _ => None,
            })
            .collect(),
        Item::Trait(item) => (item.items.iter())
            .filter_map(|member| match member {
                TraitItem::Fn(function) => function.sig.receiver().and(Some(&function.sig.ident)),
                _ => None,
            })
            .collect(),
        _ => Vec::new(),
    };
    own().extend(names.into_iter().map(Ident::to_string));
}

/// Whether a path is taken for a type of the program's own. One such as `ops::Range` or `isotach::Segments` never is.
pub fn is_own_type(path: &Path) -> bool {
    let is_foreign =
        (path.segments.iter().rev().skip(1)).any(|it| it.ident == "ops" || it.ident == "isotach");
    !is_foreign && own().contains(&last_name(path))
}

/// Whether a call is taken for a method of the program's own. One on a range, as in `x[..].windows(2)`, never is.
pub fn is_own_method(call: &ExprMethodCall) -> bool {
    let is_slice = matches!(bare(&call.receiver), Expr::Index(it) if matches!(bare(&it.index), Expr::Range(_)));
    !is_slice && own().contains(&call.method.to_string())
}
