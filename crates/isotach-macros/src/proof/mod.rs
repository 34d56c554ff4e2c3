//! A copy of the user's text in which rustc proves that each method and operator is the one that the
//! twin calls. The twin cannot, since it does not know which of its values are references.
//!
//! The copy stands after a `loop {}`. So rustc checks its types, but neither checks its borrows nor
//! compiles it, and the copy can move and borrow as it likes.

mod methods;
mod values;
pub mod witness;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, ExprBinary, Ident, Macro, Signature, UnOp};

use crate::missing::Called;
use crate::syntax::{last_name, name_of, no_lints, private};
use crate::twin::{
    assigning, for_checking, is_iterator, is_range_type, may_act, members_that, simple_name,
    visit_run_arguments,
};
use values::Names;
pub use values::root;

/// What the proofs of a body need to know of its surroundings.
#[derive(Clone, Copy, Default)]
pub struct Setting {
    /// Whether it is one of the library's stand-ins for std, which need no proof.
    pub is_standard: bool,
    /// Whether a type parameter has a bound that may be an unmarked trait.
    pub is_doubtful: bool,
}

impl Setting {
    /// The same, with the bounds that `visit` shows in scope too.
    pub fn with(mut self, visit: impl FnOnce(&mut Self)) -> Self {
        visit(&mut self);
        self
    }
}

impl Visit<'_> for Setting {
    fn visit_trait_bound(&mut self, bound: &syn::TraitBound) {
        const KNOWN: &str = "Float Element AtomicNumber Reducer Copy Clone Default Send Sync Sized Debug Display \
            Fn FnMut FnOnce PartialEq Eq PartialOrd Ord From Into Neg Not Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr";
        let name = last_name(&bound.path);
        let is_known = (KNOWN.split(' ')).any(|known| known == name.trim_end_matches("Assign"));
        let is_ours = (bound.path.segments.first()).is_some_and(|first| first.ident == "isotach");
        self.is_doubtful |= !is_known && !is_ours;
    }
}

/// Rewrites the copy.
struct Prover<'a> {
    setting: Setting,
    names: Names,
    /// The closures that are never called, and so may be any Rust.
    uncalled: &'a [String],
    /// The methods that need decoys.
    methods: Vec<Ident>,
    called: Called,
    /// The locals in scope that are ranges or iterators.
    iterators: Vec<Ident>,
    /// Whether the copy proves anything.
    is_needed: bool,
}

/// A local that rustc can blame at the user's token.
fn local(role: &str, span: Span) -> Ident {
    Ident::new(&format!("__proof_{role}"), span)
}

/// Whether the order of the sides of `left += right` could change more than which failure is reported.
fn order_matters(binary: &ExprBinary) -> bool {
    struct Changes<'a>(&'a Expr, bool);

    impl Visit<'_> for Changes<'_> {
        fn visit_expr(&mut self, expr: &Expr) {
            self.1 |= match expr {
                Expr::Reference(reference) => reference.mutability.is_some(),
                Expr::MethodCall(call) => (values::root(&call.receiver))
                    .is_some_and(|name| crate::parameter::mentions(self.0.to_token_stream(), name)),
                Expr::Call(call) => call.args.iter().filter_map(name_of).any(|name| {
                    let member = format!("{name} .");
                    self.0.to_token_stream().to_string().contains(&member)
                }),
                Expr::Binary(binary) => assigning(&binary.op).is_some(),
                Expr::Assign(_) | Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => true,
                _ => false,
            };
            visit::visit_expr(self, expr);
        }
    }

    let mut changes = Changes(&binary.left, false);
    changes.visit_expr(&binary.right);
    may_act(&binary.left) || changes.1 && binary.left.to_token_stream().to_string().contains('[')
}

impl Prover<'_> {
    fn is_iterator(&self, expr: &Expr) -> bool {
        is_iterator(expr, &|name| self.iterators.contains(name))
    }

    /// Notes the names in a pattern, given what it matches if that is known.
    fn bind(&mut self, pattern: &syn::Pat, matched: Option<values::Holding>) {
        (self.iterators)
            .retain(|name| !crate::parameter::mentions(pattern.to_token_stream(), name));
        self.names.bind(pattern, matched);
    }

    /// The operation beside a proof about its operands, unless those are surely not references.
    fn operator(&mut self, expr: &mut Expr) -> Option<TokenStream> {
        let private = private();
        let is_needed = match &*expr {
            Expr::Unary(unary) => {
                !matches!(unary.op, UnOp::Deref(_)) && !self.names.is_value(&unary.expr)
            }
            Expr::Binary(binary) => {
                use BinOp::{And, Ge, Gt, Le, Lt, Or};
                let is_built_in =
                    matches!(binary.op, And(_) | Or(_) | Lt(_) | Le(_) | Gt(_) | Ge(_));
                !(is_built_in
                    || self.names.is_value(&binary.left) && self.names.is_value(&binary.right))
            }
            _ => false,
        };
        let is_ordered = matches!(&*expr, Expr::Binary(binary) if assigning(&binary.op).is_some() && order_matters(binary));
        visit_mut::visit_expr_mut(self, expr);
        let span = match &*expr {
            Expr::Unary(unary) if is_needed => unary.op.span(),
            Expr::Binary(binary) if is_needed => binary.op.span(),
            _ => return None,
        };
        let (a, b) = (local("a", span), local("b", span));
        let (subject, pattern, proof, operation) = match &*expr {
            Expr::Unary(syn::ExprUnary { op, expr, .. }) => (
                quote!((#expr,)),
                quote!((#a,)),
                quote_spanned!(span=> #private::are_operands(&#a, &#a)),
                quote!(#op #a),
            ),
            Expr::Binary(ExprBinary {
                left, op, right, ..
            }) => {
                let (subject, proof, operation) = match op {
                    BinOp::Eq(_) | BinOp::Ne(_) => (
                        quote!((&(#left), &(#right))),
                        quote_spanned!(span=> #private::are_alike((#a, #b))),
                        quote_spanned!(span=> *#a #op *#b),
                    ),
                    _ if assigning(op).is_some() => {
                        let order =
                            is_ordered.then(|| quote_spanned!(span=> #private::is_value(&#b);));
                        (
                            quote!((&mut (#left), #right)),
                            quote_spanned!(span=> #order #private::are_operands(&*#a, &#b)),
                            quote_spanned!(span=> *#a #op #b),
                        )
                    }
                    _ => (
                        quote!((#left, #right)),
                        quote_spanned!(span=> #private::are_operands(&#a, &#b)),
                        quote!(#a #op #b),
                    ),
                };
                (subject, quote!((#a, #b)), proof, operation)
            }
            _ => unreachable!("it has an operator"),
        };
        Some(quote!(match #subject { #pattern => { #proof; #operation } }))
    }
}

impl VisitMut for Prover<'_> {
    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        if let syn::Item::Fn(function) = item
            && let Some(proof) = crate::portable::free::nested_proof(function)
        {
            (*item, self.is_needed) = (syn::Item::Verbatim(proof), true);
        }
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}

    fn visit_expr_const_mut(&mut self, _: &mut syn::ExprConst) {}

    fn visit_expr_repeat_mut(&mut self, repeat: &mut syn::ExprRepeat) {
        self.visit_expr_mut(&mut repeat.expr);
    }

    fn visit_pat_mut(&mut self, pattern: &mut syn::Pat) {
        self.bind(pattern, None);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        let identity = simple_name(&local.pat).map(|name| format!("{:?}", name.ident));
        let start = local
            .init
            .as_ref()
            .map(|init| self.names.holding(&init.expr));
        let is_iterator = (local.init.as_ref()).is_some_and(|init| self.is_iterator(&init.expr))
            || matches!(&local.pat, syn::Pat::Type(typed) if is_range_type(&typed.ty));
        let members = members_that(local, |value| self.is_iterator(value));
        if let Some(init) = &mut local.init
            && !identity.is_some_and(|identity| self.uncalled.contains(&identity))
        {
            self.visit_local_init_mut(init);
        }
        self.bind(&local.pat, start);
        let name = simple_name(&local.pat).filter(|_| is_iterator);
        self.iterators.extend(name.map(|name| name.ident.clone()));
        self.iterators.extend(members);
    }

    fn visit_expr_for_loop_mut(&mut self, walk: &mut syn::ExprForLoop) {
        let item = values::item_of(&walk.expr);
        self.visit_expr_mut(&mut walk.expr);
        self.bind(&walk.pat, item);
        self.visit_block_mut(&mut walk.body);
    }

    fn visit_expr_closure_mut(&mut self, closure: &mut syn::ExprClosure) {
        visit_mut::visit_expr_closure_mut(self, closure);
        let body = &closure.body;
        *closure.body = Expr::Verbatim(quote!({ loop {}; (#body) }));
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let name = last_name(&call.path);
        if let Ok((_, pattern, _)) = crate::twin::parts_of_matches(call)
            && name == "matches"
        {
            self.bind(&pattern, None);
        }
        let mut compared = Vec::new();
        visit_run_arguments(call, |argument| {
            let is_value = self.names.is_value(argument);
            self.visit_expr_mut(argument);
            compared.push((argument.clone(), is_value));
        });
        if let ("assert_eq" | "assert_ne", [(left, a), (right, b)]) = (&*name, &compared[..])
            && !(*a && *b)
        {
            // The comparison takes the place of the first argument, whose type it has.
            let (private, span, mut is_first) = (private(), call.path.span(), true);
            let a = local("a", span);
            self.is_needed = true;
            visit_run_arguments(call, |argument| {
                if std::mem::take(&mut is_first) {
                    let proof = quote_spanned!(span=> #private::are_alike((&#a, &(#right))));
                    *argument = Expr::Verbatim(quote!(match (#left) { #a => { #proof; #a } }));
                }
            });
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let outer = self.iterators.clone();
        let proved = match expr {
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Path(path) => self.path(path),
            _ => self.operator(expr),
        };
        self.iterators = outer;
        if let Some(proved) = proved {
            self.is_needed = true;
            *expr = Expr::Verbatim(quote!((#proved)));
        }
    }
}

/// Statements for rustc's type checker alone.
pub fn unreached(statements: &TokenStream) -> TokenStream {
    let no_lints = no_lints();
    match statements.is_empty() {
        true => TokenStream::new(),
        false => quote!(#no_lints if false { loop {}; #statements }),
    }
}

/// The copy of a function's body, as statements that end in its `return`, if there is anything to prove.
pub fn of(
    signature: &Signature,
    body: &Block,
    setting: Setting,
    uncalled: &[String],
) -> TokenStream {
    // What a `const fn` calls is inherent, and its operators are built in.
    if setting.is_standard || signature.constness.is_some() {
        return TokenStream::new();
    }
    let ranges = signature.inputs.iter().filter_map(|input| match input {
        syn::FnArg::Typed(it) if is_range_type(&it.ty) => Some(simple_name(&it.pat)?.ident.clone()),
        _ => None,
    });
    let mut prover = Prover {
        setting,
        names: Names::of(signature),
        uncalled,
        methods: Vec::new(),
        called: Called::default(),
        iterators: ranges.collect(),
        is_needed: false,
    };
    let mut body = for_checking(body, None);
    prover.visit_block_mut(&mut body);
    if !prover.is_needed {
        return TokenStream::new();
    }
    let decoys = methods::decoys(&prover.methods, &prover.called);
    quote!(#decoys return #body;)
}
