//! The `#[kernel]` and `#[portable]` attributes. Use them through the `isotach` crate.
//!
//! They know no types. Each keeps the user's text where rustc checks it and nothing runs it, and
//! adds a twin: the same code as calls on an executor, which rustc types a second time.

mod kernel;
mod located;
mod missing;
mod namesakes;
mod parameter;
mod portable;
mod precedence;
mod proof;
mod syntax;
mod twin;
mod types;

use proc_macro::TokenStream;

fn noted(item: TokenStream) -> proc_macro2::TokenStream {
    let item = item.into();
    proof::witness::note_caller(&item);
    item
}

/// Turns a function of one item into a launcher over a range of items.
///
/// The first parameter is the index: `i: usize`, or `[i, j]: [usize; 2]` up to four. The launcher
/// takes a stream and a range in its place. `#[kernel(reduce = Sum)]` joins what the items return.
/// `#[kernel(fast_math)]` allows contraction and approximate functions, and so gives up the same
/// bits on every device. `#[kernel(in_place)]` lets an item read any element of an output that no other
/// item of the launch owns.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    kernel::expand(options.into(), noted(item)).into()
}

/// Lets kernels use a function, a struct, an enum, a trait or an `impl` block.
///
/// Called on the host, a portable function gives the same bits as in a kernel, and panics where a
/// kernel's item would fail.
#[proc_macro_attribute]
pub fn portable(options: TokenStream, item: TokenStream) -> TokenStream {
    portable::expand(options.into(), noted(item), false).into()
}

/// `#[portable]` for Isotach's own stand-ins for std, which are meant to share its names.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn standard(options: TokenStream, item: TokenStream) -> TokenStream {
    portable::expand(options.into(), noted(item), true).into()
}

/// Searches a type for functions that hide a portable trait's. The trait's own macro calls it.
#[doc(hidden)]
#[proc_macro]
pub fn search(request: TokenStream) -> TokenStream {
    portable::hiding::search(request.into(), true).into()
}

/// What a portable `impl` calls in place of its trait's macro, if the trait is not portable.
#[doc(hidden)]
#[proc_macro]
pub fn unmarked_trait(request: TokenStream) -> TokenStream {
    portable::hiding::search(request.into(), false).into()
}
