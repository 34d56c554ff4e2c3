//! The host's version of a portable function.
//!
//! It runs the twin on one item. But a twin's slices have no lifetimes, so a function that can give
//! the host a borrow runs its text, with Isotach's math in place of std's.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, FnArg, Ident, Macro, ReturnType, Stmt, Type, parse_quote};

use super::function::{Function, Input, Passing, lends};
use crate::parameter::mentions;
use crate::proof::{unreached, witness};
use crate::syntax::{cx, hidden, is_associated, is_primitive, last_name, no_lints, private};
use crate::twin::{for_checking, simple_name, visit_run_arguments};
use crate::types::{bare_type, names, shared_array};

/// The functions of numbers, complex ones included, whose bits outside Isotach may not be a kernel's.
/// `clamp` is among them because `Ord` has it too.
const INEXACT: &str = "exp exp2 exp_m1 ln ln_1p log log2 log10 powi powu powf cbrt hypot sin cos sin_cos tan asin acos \
    atan atan2 sinh cosh tanh asinh acosh atanh min max clamp sqrt norm arg to_polar from_polar cis";

/// The name by which a text that the host runs calls a function, if that is not its own.
fn host_name(name: &Ident) -> Option<Ident> {
    (INEXACT.split(' ').any(|inexact| name == inexact))
        .then(|| format_ident!("__host_{}", name, span = name.span()))
}

/// Makes a text mean what it means in a kernel.
struct Exact {
    is_const: bool,
    has_renamed: bool,
}

impl Exact {
    fn rename(&mut self, name: &mut Ident) {
        if let Some(renamed) = host_name(name).filter(|_| !self.is_const) {
            (*name, self.has_renamed) = (renamed, true);
        }
    }
}

fn is_debug_assertion(call: &Macro) -> bool {
    last_name(&call.path).starts_with("debug_assert")
}

impl VisitMut for Exact {
    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        if let syn::Item::Fn(function) = item {
            let outer = std::mem::replace(&mut self.is_const, function.sig.constness.is_some());
            self.visit_block_mut(&mut function.block);
            self.is_const = outer;
        }
    }

    fn visit_type_mut(&mut self, _: &mut Type) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}

    fn visit_expr_const_mut(&mut self, _: &mut syn::ExprConst) {}

    fn visit_expr_repeat_mut(&mut self, repeat: &mut syn::ExprRepeat) {
        self.visit_expr_mut(&mut repeat.expr);
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        visit_run_arguments(call, |argument| self.visit_expr_mut(argument));
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Macro(call) if is_debug_assertion(&call.mac) => {
                *statement = parse_quote!(if false { #call })
            }
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        let (private, is_extreme) = (private(), |name: &Ident| name == "min" || name == "max");
        match expr {
            Expr::Macro(call) if is_debug_assertion(&call.mac) => {
                *expr = parse_quote!(if false { #call })
            }
            Expr::MethodCall(call)
                if self.is_const && is_extreme(&call.method) && call.args.len() == 1 =>
            {
                let receiver = &call.receiver;
                *call.receiver = parse_quote!(#private::FloatInAConstFn(#receiver));
            }
            Expr::Call(call) if self.is_const && call.args.len() == 2 => {
                if let Expr::Path(function) = &*call.func
                    && let [.., ty, name] = &function.path.segments.iter().collect::<Vec<_>>()[..]
                    && is_primitive(&ty.ident)
                    && is_extreme(&name.ident)
                {
                    let (a, b) = (&call.args[0], &call.args[1]);
                    *expr = parse_quote!(#private::FloatInAConstFn::<#ty>(#a).#name(#b));
                }
            }
            // An iterator's `min` and `max` take no argument.
            Expr::MethodCall(call) if is_extreme(&call.method) && call.args.is_empty() => {}
            Expr::MethodCall(call) => self.rename(&mut call.method),
            Expr::Path(path) if is_associated(path) => {
                self.rename(
                    &mut path
                        .path
                        .segments
                        .last_mut()
                        .expect("a path has a name")
                        .ident,
                );
            }
            _ => {}
        }
    }
}

/// A body as the host is to run it.
pub fn exact_text(body: &Block, is_const: bool) -> Block {
    let (private, mut body) = (private(), for_checking(body, None));
    let mut exact = Exact {
        is_const,
        has_renamed: false,
    };
    exact.visit_block_mut(&mut body);
    if exact.has_renamed {
        body.stmts.insert(0, parse_quote!(#[allow(unused_imports, clippy::wildcard_imports)] use #private::numbers::*;));
    }
    body
}

/// Runs a function's statements in the floating-point mode that kernels have.
pub fn in_kernels_mode(output: &ReturnType, statements: &TokenStream) -> TokenStream {
    let private = private();
    // rustc skips these lints in the text of every other kind of kernel code.
    quote!(#[allow(arithmetic_overflow, unconditional_panic)] #private::run_text(move || #output { #statements }))
}

/// Whether a type is surely a number, a `bool`, or a tuple or an array of those.
fn is_numbers(ty: &Type) -> bool {
    match bare_type(ty) {
        Type::Array(array) => is_numbers(&array.elem),
        Type::Tuple(tuple) => tuple.elems.iter().all(is_numbers),
        Type::Path(path) => path.path.get_ident().is_some_and(is_primitive),
        _ => false,
    }
}

impl Function {
    /// The signature with a plain name for each parameter, and the statements that bind the patterns.
    fn with_plain_names(&self) -> (syn::Signature, TokenStream) {
        let (mut signature, mut patterns) = (self.signature.clone(), TokenStream::new());
        for (Input { host, pattern, .. }, original) in self.inputs.iter().zip(&mut signature.inputs)
        {
            if let FnArg::Typed(original) = original
                && simple_name(pattern).is_none()
            {
                *original.pat = parse_quote!(#host);
                patterns.extend(quote!(let #pattern = #host;));
            }
        }
        (signature, patterns)
    }

    /// A call of `function` with the host's parameters.
    pub fn forward(&self, function: &TokenStream) -> TokenStream {
        let hosts = self.inputs.iter().map(|input| &input.host);
        quote!(#function(#(#hosts),*))
    }

    /// Its [companion](witness::companion), which may hold a proof.
    pub fn companion(&self, proof: &TokenStream) -> TokenStream {
        self.with_only_proof(witness::companion(&self.signature.ident), proof)
    }

    /// A function of that name with the same signature, which never runs.
    pub fn with_only_proof(&self, name: Ident, proof: &TokenStream) -> TokenStream {
        let ((mut signature, patterns), proof) = (self.with_plain_names(), unreached(proof));
        (signature.ident, signature.constness) = (name, None);
        quote!(#signature { #patterns #proof loop {} })
    }

    /// For an associated function with the name of an inexact one, the same function under the name by
    /// which a text calls it. `owner` names the type, or the type as the trait.
    pub fn alias(&self, owner: &TokenStream) -> Option<TokenStream> {
        let (mut signature, name) = (self.with_plain_names().0, &self.signature.ident);
        (signature.ident, signature.constness) = (host_name(name)?, None);
        let generics = names(&signature.generics);
        let call = self.forward(&quote!(#owner::#name::<#(#generics),*>));
        Some(quote!(#signature { #call }))
    }

    /// The conditions under which a call can give the host a borrow.
    fn lending(&self) -> Vec<TokenStream> {
        let private = private();
        let changed = self
            .inputs
            .iter()
            .filter(|input| input.passing == Passing::Exclusive);
        let types = changed.map(|input| (&input.ty, Some(&input.host)));
        let types = types
            .chain([(&self.output, None)])
            .filter(|(ty, _)| !is_numbers(ty));
        let condition =
            |(ty, host): (&Type, _)| match mentions(ty.to_token_stream(), &format_ident!("impl")) {
                true => quote!(#private::holds_borrow(&*#host)),
                false => quote!(const { <#ty as #private::Val>::HOLDS_BORROW }),
            };
        types.map(condition).collect()
    }

    /// Statements that run the twin, and return its result.
    fn run_twin(&self, twin: &TokenStream, tail: &TokenStream) -> TokenStream {
        let (private, cx, result, names) = (private(), cx(), hidden("result"), self.names());
        let (mut lifted, mut lowered) = (TokenStream::new(), TokenStream::new());
        for (
            Input {
                host,
                passing,
                callable,
                ..
            },
            name,
        ) in self.inputs.iter().zip(&names)
        {
            let lift = match passing {
                Passing::Value => quote!(#private::Val::__lift(&#host)),
                Passing::Shared | Passing::Exclusive => quote!(#private::Val::__lift(&*#host)),
                Passing::Array => quote!(#private::Borrowed::__borrow(#host)),
                Passing::Elements => quote!(#private::borrow_mut(#host)),
                Passing::Code => callable.iter().map(|it| it.lifted(host)).collect(),
            };
            lifted.extend(quote!(let mut #name = #lift;));
            if *passing == Passing::Exclusive {
                lowered.extend(quote!(*#host = unsafe { #private::Val::__lower(&#name) };));
            }
        }
        quote! {
            let mut #cx = unsafe { #private::Scalar::host() };
            #lifted
            let #result = #private::on_host(|| #twin(#(&mut #names,)* #tail &mut #cx));
            #lowered
            let #result = #private::Scalar::expect(&#cx, #result);
            return unsafe { #private::Val::__lower(&#result) };
        }
    }

    /// The host's version, given its body and that body's proof. `twin` is called with the arguments
    /// and then `tail`. With no body, it was refused, and is not shown to rustc either.
    pub fn host(
        &self,
        body: Option<(&Block, TokenStream)>,
        twin: &TokenStream,
        tail: &TokenStream,
    ) -> TokenStream {
        let (private, no_lints, (signature, patterns)) =
            (private(), no_lints(), self.with_plain_names());
        let Some((block, proof)) = body else {
            return quote!(#signature { #private::any() });
        };
        // A `const fn` cannot call its twin, and a twin returns values and never references.
        let is_const = signature.constness.is_some();
        let is_getter = matches!(&signature.output, ReturnType::Type(_, ty) if lends(ty) || shared_array(ty).is_some());
        let lending = self.lending();
        let may_lend = is_getter || !lending.is_empty();
        let text = match is_const || may_lend {
            true => exact_text(block, is_const),
            false => for_checking(block, None),
        };
        let run = (!is_const && !is_getter).then(|| {
            // An operator here would mislead clippy's lints on the `impl`s of operators.
            let run = self.run_twin(twin, tail);
            let run = (lending.iter()).fold(run, |run, lends| quote!(if #lends {} else { #run }));
            quote!(#no_lints if const { true } { #run })
        });
        let proof = unreached(&proof);
        let mut text = quote!(#patterns #proof #[allow(unused_braces)] #text);
        if may_lend && !is_const {
            // Captured whole, so that rustc's lints see the parameters as they would in plain Rust.
            let hosts = self.inputs.iter().map(|input| &input.host);
            text = in_kernels_mode(&signature.output, &quote!(let _ = (#(&#hosts,)*); #text));
        }
        quote!(#signature { #run #text })
    }
}
