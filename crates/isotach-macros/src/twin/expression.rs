//! Expressions that have a value and no control flow of their own.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprCast, ExprStruct, Member, Path, RangeLimits, Result, UnOp};

use super::analysis::{diverges, is_literal};
use super::ownership::Intent;
use super::pattern::{confirm_variant, variant_key};
use super::place::{Lent, is_place};
use super::{Kind, Twin, unit};
use crate::located::{parse_quote, quote};
use crate::syntax::{attempt, bare, code, code_at, cx, hidden, refuse, site, text};
use crate::types::{held, held_path};

/// rustc blames an operand for a missing operator, so its name is made to stand at the user's token.
fn operand_name(role: &str, operator: proc_macro2::Span) -> syn::Ident {
    syn::Ident::new(&format!("__operand_{role}"), operator)
}

fn arithmetic(op: &BinOp) -> Option<&'static str> {
    Some(match op {
        BinOp::Add(_) => "ADD",
        BinOp::Sub(_) => "SUB",
        BinOp::Mul(_) => "MUL",
        BinOp::Div(_) => "DIV",
        BinOp::Rem(_) => "REM",
        BinOp::BitAnd(_) => "AND",
        BinOp::BitOr(_) => "OR",
        BinOp::BitXor(_) => "XOR",
        BinOp::Shl(_) => "SHL",
        BinOp::Shr(_) => "SHR",
        _ => return None,
    })
}

/// The code of an operator such as `+=`.
pub fn assigning(op: &BinOp) -> Option<&'static str> {
    Some(match op {
        BinOp::AddAssign(_) => "ADD",
        BinOp::SubAssign(_) => "SUB",
        BinOp::MulAssign(_) => "MUL",
        BinOp::DivAssign(_) => "DIV",
        BinOp::RemAssign(_) => "REM",
        BinOp::BitAndAssign(_) => "AND",
        BinOp::BitOrAssign(_) => "OR",
        BinOp::BitXorAssign(_) => "XOR",
        BinOp::ShlAssign(_) => "SHL",
        BinOp::ShrAssign(_) => "SHR",
        _ => return None,
    })
}

/// The site of an operator. Only a division can fail.
pub fn operator_site(name: &str, binary: &ExprBinary) -> TokenStream {
    if matches!(name, "DIV" | "REM") {
        site(binary.op.span(), &text(binary))
    } else {
        quote!(__iso::NOWHERE)
    }
}

const MOVED_REFERENCE: &str = "`&mut` can only be an argument, or be bound with `let`; choose between values or indices instead";

fn unsupported(expr: &Expr) -> &'static str {
    match expr {
        Expr::Lit(_) => "a kernel cannot hold text; use a number or a field-less enum",
        Expr::Closure(_) => "a kernel's closure must be bound with `let`, or be an argument",
        Expr::Reference(_) => MOVED_REFERENCE,
        Expr::Unsafe(_) | Expr::RawAddr(_) => {
            "a kernel is safe Rust; use indexing, whose checks cost little"
        }
        Expr::Async(_) | Expr::Await(_) => "a kernel cannot be asynchronous; its launch already is",
        _ => {
            "a kernel cannot use this kind of expression; write it with `let`, `if`, `match`, loops and calls"
        }
    }
}

impl Twin {
    /// Code that gives the expression's value.
    pub(super) fn value(&mut self, expr: &Expr) -> Result<TokenStream> {
        let (cx, expr) = (cx(), bare(expr));
        if diverges(expr) {
            let effect = self.effect(expr)?;
            return Ok(quote!({ #effect }));
        }
        if is_literal(expr) || matches!(expr, Expr::Const(_)) {
            return Ok(quote_spanned!(expr.span()=> __iso::lit(&#expr, #cx)));
        }
        if let Some(Kind::Alias(_) | Kind::Exclusive) = self.kind_of(expr) {
            return refuse(expr, MOVED_REFERENCE);
        }
        if is_place(expr) {
            let mut setup = TokenStream::new();
            let place = self.place(expr, Intent::Read, &mut setup)?;
            let value = self.read(&place);
            return Ok(if setup.is_empty() {
                value
            } else {
                quote!({ #setup #value })
            });
        }
        match expr {
            Expr::Unary(unary) => {
                let (a, op, operand) = (
                    operand_name("a", unary.op.span()),
                    unary.op,
                    self.operand(&unary.expr)?,
                );
                let code = code_at(
                    op.span(),
                    if matches!(op, UnOp::Neg(_)) {
                        "NEG"
                    } else {
                        "NOT"
                    },
                );
                let call = attempt(
                    quote_spanned!(op.span()=> __iso::UnaryOp::<#code, _>::__unary(#a, #cx)),
                );
                Ok(replayed(
                    quote!(let #a = #operand;),
                    &call,
                    &quote!({ let #a = __iso::plain(#a); #op #a }),
                ))
            }
            Expr::Binary(binary) if assigning(&binary.op).is_none() => self.binary(binary),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Range(range) => self.range(range),
            Expr::Tuple(tuple) => {
                let fields = self.values(&tuple.elems)?;
                Ok(quote!(__iso::tuple((#(#fields,)*), #cx)))
            }
            Expr::Array(array) => {
                let elements = self.values(&array.elems)?;
                Ok(quote!(__iso::array::<__E, _, _>([#(#elements),*])))
            }
            Expr::Lit(syn::ExprLit {
                lit: syn::Lit::ByteStr(text),
                ..
            }) => {
                let bytes = text.value();
                self.value(&parse_quote!([#(#bytes),*]))
            }
            Expr::Repeat(repeat) => {
                let (element, length) = (self.value(&repeat.expr)?, &repeat.len);
                Ok(quote!(__iso::array([#element; #length])))
            }
            Expr::Struct(literal) => self.struct_literal(literal),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Try(inner) => self.question_mark(inner),
            Expr::Macro(call) => self.macro_call(&call.mac),
            Expr::Block(block) if block.label.is_none() => self.block_value(&block.block),
            Expr::If(syn::ExprIf {
                else_branch: Some(_),
                ..
            })
            | Expr::Match(_)
            | Expr::Loop(_)
            | Expr::Block(_) => {
                let result = self.temporary("result");
                let flow = self.evaluate(expr, Some(&result))?;
                Ok(quote!({ let mut #result = __iso::variable(#cx); #flow #result }))
            }
            Expr::If(_) | Expr::While(_) | Expr::ForLoop(_) | Expr::Assign(_) | Expr::Binary(_) => {
                let (effect, unit) = (self.effect(expr)?, unit());
                Ok(quote!({ #effect #unit }))
            }
            _ => refuse(expr, unsupported(expr)),
        }
    }

    /// Code that gives the expression's value, or for a `&mut` that of its target.
    pub(super) fn inspect(&mut self, expr: &Expr) -> Result<TokenStream> {
        match self.kind_of(expr) {
            Some(_) => self.value(&parse_quote!(*#expr)),
            None => self.value(expr),
        }
    }

    pub(super) fn values<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Vec<TokenStream>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    /// Code that gives a reference to the expression's value, with no copy if that cannot change.
    pub(super) fn operand(&mut self, expr: &Expr) -> Result<TokenStream> {
        if !is_place(expr) {
            let value = self.value(expr)?;
            return Ok(quote!(&(#value)));
        }
        let mut setup = TokenStream::new();
        let place = self.place(expr, Intent::Read, &mut setup)?;
        let Lent {
            before, reference, ..
        } = self.borrow(&place);
        if setup.is_empty() && before.is_empty() && !place.changeable {
            return Ok(reference);
        }
        let cx = cx();
        Ok(quote!(&{ #setup #before __iso::read(#reference, #cx) }))
    }

    fn binary(&mut self, binary: &ExprBinary) -> Result<TokenStream> {
        let (cx, op, span) = (cx(), binary.op, binary.op.span());
        if let BinOp::And(_) | BinOp::Or(_) = op {
            let left = self.value(&binary.left)?;
            return self.short_circuit(matches!(op, BinOp::And(_)), &left, &binary.right);
        }
        let (a, b) = (operand_name("a", span), operand_name("b", span));
        let (left, right) = (self.operand(&binary.left)?, self.operand(&binary.right)?);
        let operands = quote!(let (#a, #b) = (#left, #right););
        if let Some(name) = arithmetic(&op) {
            let (code, site) = (code_at(span, name), operator_site(name, binary));
            let call =
                attempt(quote_spanned!(span=> __iso::Op::<#code, _, _>::__op(#a, #b, #site, #cx)));
            return Ok(replayed(
                operands,
                &call,
                &quote_spanned!(span=> __iso::plain(#a) #op __iso::plain(#b)),
            ));
        }
        let equal = || attempt(quote_spanned!(span=> __iso::Equal::__equal(#a, #b, #cx)));
        let ordered = |name| {
            let code = code(name);
            attempt(quote_spanned!(span=> __iso::Ordered::__compare::<#code, _>(#a, #b, #cx)))
        };
        let comparison = match op {
            BinOp::Lt(_) => ordered("LT"),
            BinOp::Le(_) => ordered("LE"),
            BinOp::Gt(_) => ordered("GT"),
            BinOp::Ge(_) => ordered("GE"),
            BinOp::Eq(_) => equal(),
            BinOp::Ne(_) => {
                let equal = equal();
                quote!(__iso::not(&#equal, #cx))
            }
            _ => return refuse(op, "a kernel cannot use this operator"),
        };
        Ok(quote!({ #operands #comparison }))
    }

    fn cast(&mut self, cast: &ExprCast) -> Result<TokenStream> {
        let (cx, a, ty) = (cx(), hidden("a"), held(&cast.ty)?);
        if is_literal(&cast.expr) {
            return Ok(quote_spanned!(cast.span()=> __iso::lit(&(#cast), #cx)));
        }
        // rustc gives a literal that ends a block the cast's type.
        if let Expr::Block(block) = bare(&cast.expr)
            && block.label.is_none()
        {
            let mut block = block.clone();
            if let Some(syn::Stmt::Expr(tail, None)) = block.block.stmts.last_mut() {
                *tail = parse_quote!((#tail) as #ty);
                return self.value(&Expr::Block(block));
            }
        }
        let operand = self.operand(&cast.expr)?;
        let call = quote_spanned!(cast.as_token.span=> __iso::Cast::__cast::<#ty, _>(#a, #cx));
        Ok(replayed(
            quote!(let #a = #operand;),
            &call,
            &quote!(__iso::plain(#a) as #ty),
        ))
    }

    /// Evaluates a range of something of that length, into the names of its start and its end.
    pub(super) fn bounds(
        &mut self,
        range: &syn::ExprRange,
        length: &TokenStream,
        setup: &mut TokenStream,
    ) -> Result<(syn::Ident, syn::Ident)> {
        let (cx, zero) = (cx(), parse_quote!(0usize));
        let from = self.keep(range.start.as_deref().unwrap_or(&zero), setup)?;
        let end = match (&range.end, range.limits) {
            (None, _) => length.clone(),
            (Some(end), RangeLimits::HalfOpen(_)) => self.value(end)?,
            (Some(end), RangeLimits::Closed(_)) => {
                let end = self.value(end)?;
                quote!(__iso::after(&(#end), #cx))
            }
        };
        let to = self.temporary("to");
        setup.extend(quote!(let #to = #end;));
        Ok((from, to))
    }

    fn struct_literal(&mut self, literal: &ExprStruct) -> Result<TokenStream> {
        let (cx, path) = (cx(), held_path(&literal.path)?);
        if literal.fields.is_empty() && literal.rest.is_none() {
            // It may be a variant.
            return Ok(quote_spanned!(literal.span()=> __iso::lit(&#path {}, #cx)));
        }
        let members: Vec<Member> = literal
            .fields
            .iter()
            .map(|field| field.member.clone())
            .collect();
        let values = self.values(literal.fields.iter().map(|field| &field.expr))?;
        let start = match &literal.rest {
            Some(rest) => {
                let (rest, name) = (self.value(rest)?, hidden("rest"));
                quote!({ let #name = #rest; if false { __iso::same(&#name, #path { ..__iso::any() }) } #name })
            }
            None => quote!(__iso::blank_of(|| #path { #(#members: __iso::any()),* }, #cx)),
        };
        Ok(self.construct(&start, &path, &members, &values))
    }

    /// Evaluates the fields in order, and puts them into the value that `start` gives, as the struct or the variant of that path.
    pub(super) fn construct(
        &mut self,
        start: &TokenStream,
        path: &Path,
        members: &[Member],
        values: &[TokenStream],
    ) -> TokenStream {
        let names: Vec<_> = values.iter().map(|_| self.temporary("field")).collect();
        let whole = hidden("whole");
        let (key, confirm) = (variant_key(path), confirm_variant(path, &quote!(#whole)));
        let fill = quote_spanned!(path.span()=>
            (&mut #whole).__choose::<#key>();
            #((*(&mut #whole).__fields_mut::<#key>()).__rep.#members = #names;)*
        );
        quote!({ #(let #names = #values;)* let mut #whole = #start; #confirm #fill #whole })
    }
}

/// An operation, beside a dead copy of the user's own. Traits alone would not lead rustc to the
/// types that its built-in rules for operators and casts find.
fn replayed(operands: TokenStream, call: &TokenStream, plain: &TokenStream) -> TokenStream {
    let result = hidden("result");
    quote!({ #operands let #result = #call; if false { __iso::same(&#result, #plain) } #result })
}
