//! Branches, loops and jumps.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{
    Arm, BinOp, Block, Expr, ExprBlock, ExprIf, ExprLoop, ExprMatch, ExprWhile, Ident, Label, Pat,
    Result, Stmt,
};

use super::inference::names_a_number;
use super::pattern::alternatives;
use super::statement::give;
use super::subject::Subject;
use super::{Twin, unit};
use crate::located::{at, here, moved, parse_quote, quote};
use crate::syntax::{bare, cx, hidden, refuse};

#[derive(Clone, Copy, PartialEq)]
enum Construct {
    Function,
    Block,
    Loop,
    /// A loop's body, which `continue` leaves. It comes straight after its loop.
    Body,
}

/// What a jump can leave.
pub struct Target {
    construct: Construct,
    label: Option<Ident>,
    scope: Ident,
    /// The variable for its value.
    result: Option<Ident>,
    /// The outer loop that a `break` of this one leaves, where the two are one `for`.
    outermost: Option<usize>,
}

/// Which jumps a construct holds.
#[derive(Clone, Copy)]
struct Jumps {
    to_it: bool,
    past_it: bool,
}

pub fn block_expression(block: &Block) -> Expr {
    Expr::Block(ExprBlock {
        attrs: Vec::new(),
        label: None,
        block: block.clone(),
    })
}

/// Splits `let pattern = value && rest` into its three parts.
fn leading_let(condition: &Expr) -> Option<(&Pat, &Expr, Option<Expr>)> {
    match bare(condition) {
        Expr::Let(binding) => Some((&binding.pat, &binding.expr, None)),
        Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
            let (pattern, value, rest) = leading_let(&both.left)?;
            let rest = rest.map_or_else(
                || (*both.right).clone(),
                |rest| {
                    Expr::Binary(syn::ExprBinary {
                        left: Box::new(rest),
                        ..both.clone()
                    })
                },
            );
            Some((pattern, value, Some(rest)))
        }
        _ => None,
    }
}

/// The conditions that `&&` joins.
fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match bare(condition) {
        Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
            [conjuncts(&both.left), conjuncts(&both.right)].concat()
        }
        _ => vec![condition],
    }
}

/// Whether a condition has a `let` after its start.
fn is_let_chain(condition: &Expr) -> bool {
    (conjuncts(condition)[1..].iter()).any(|it| matches!(bare(it), Expr::Let(_)))
}

/// `if let`, as a `match`.
fn as_match(condition: &Expr, then: &Block, otherwise: Expr) -> Option<ExprMatch> {
    let (pattern, value, guard) = leading_let(condition)?;
    let mut choice: ExprMatch = parse_quote!(match () {
        _ => (),
        _ => (),
    });
    *choice.expr = value.clone();
    choice.arms[0].pat = pattern.clone();
    choice.arms[0].guard = guard.map(|guard| (Default::default(), Box::new(guard)));
    (*choice.arms[0].body, *choice.arms[1].body) = (block_expression(then), otherwise);
    Some(choice)
}

impl Twin {
    /// Skips to the end of the innermost arm or body.
    pub(super) fn skip(&mut self) -> TokenStream {
        let (label, used) = self.regions.last_mut().expect("a body is a region");
        *used = true;
        quote!(break #label)
    }

    fn skip_if_left(&mut self, escapes: bool) -> TokenStream {
        if !escapes {
            return TokenStream::new();
        }
        at(self.reached.unwrap_or_else(here), || {
            let (cx, skip) = (cx(), self.skip());
            quote!(if !__iso::Exec::running(#cx) { #skip })
        })
    }

    /// Ends a block or a loop.
    fn close(&self, scope: &Ident, escapes: bool) -> TokenStream {
        self.at_end(|| {
            let (cx, scope) = (cx(), moved(scope));
            quote!(__iso::Exec::close::<#escapes>(#cx, #scope);)
        })
    }

    /// An arm or a body, and whether anything in it skips to its end.
    fn region(
        &mut self,
        inside: impl FnOnce(&mut Self) -> Result<TokenStream>,
    ) -> Result<(TokenStream, bool)> {
        let label = self.label();
        self.regions.push((label.clone(), false));
        let code = self.scoped(inside)?;
        let used = self.regions.pop().is_some_and(|(_, used)| used);
        let label = used.then_some(label).into_iter();
        Ok((self.at_end(|| quote!(#(#label:)* { #code })), used))
    }

    /// Runs `inside` with one more target for its jumps.
    fn target<T>(
        &mut self,
        target: Target,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Jumps)> {
        let (depth, earlier) = (self.targets.len(), self.jumps.len());
        self.targets.push(target);
        let code = inside(self)?;
        self.targets.pop();
        let to_it = self.jumps[earlier..].contains(&depth);
        self.jumps.retain(|&target| target != depth);
        Ok((
            code,
            Jumps {
                to_it,
                past_it: self.jumps.len() > earlier,
            },
        ))
    }

    /// A block that jumps can leave.
    fn escapable(
        &mut self,
        construct: Construct,
        label: Option<&Label>,
        result: Option<&Ident>,
        inside: impl FnOnce(&mut Self) -> Result<TokenStream>,
    ) -> Result<TokenStream> {
        let (cx, scope) = (cx(), self.temporary("block"));
        let target = Target {
            construct,
            label: label.map(|label| label.name.ident.clone()),
            scope: scope.clone(),
            result: result.cloned(),
            outermost: None,
        };
        let ((code, _), Jumps { to_it, past_it }) =
            self.target(target, |twin| twin.region(inside))?;
        let onward = self.skip_if_left(past_it);
        Ok(if to_it {
            let close = self.close(&scope, past_it);
            quote!({ let mut #scope = __iso::Exec::open_block(#cx); #code #close #onward })
        } else {
            quote!({ #code #onward })
        })
    }

    /// Code that gives the value of a function's or a closure's body.
    pub(super) fn function_body(&mut self, body: &Expr) -> Result<TokenStream> {
        let (cx, scope, result) = (cx(), self.temporary("call"), self.temporary("result"));
        let target = Target {
            construct: Construct::Function,
            label: None,
            scope: scope.clone(),
            result: Some(result.clone()),
            outermost: None,
        };
        let mut value = TokenStream::new();
        let ((code, skips), _) = self.target(target, |twin| {
            twin.region(|twin| {
                value = twin.value(body)?;
                Ok(give(Some(&result), &value))
            })
        })?;
        if !skips {
            return Ok(value);
        }
        let close = self.close(&scope, false);
        Ok(quote!({
            let mut #result = __iso::variable(#cx);
            let mut #scope = __iso::Exec::open_block(#cx);
            #code
            #close
            #result
        }))
    }

    pub(super) fn labelled_block(
        &mut self,
        block: &ExprBlock,
        result: Option<&Ident>,
    ) -> Result<TokenStream> {
        self.escapable(Construct::Block, block.label.as_ref(), result, |twin| {
            twin.block(&block.block, result)
        })
    }

    /// Makes the loop whose body is being rewritten stand for a `for` with that label.
    pub(super) fn adopt_loop(&mut self, label: Option<&Label>, outermost: usize) {
        let at = self.targets.len() - 2;
        self.targets[at].label = label.map(|label| label.name.ident.clone());
        self.targets[at].outermost = Some(outermost);
    }

    /// `return`, `break` or `continue`, but for the skip that follows it.
    pub(super) fn jump(&mut self, jump: &Expr) -> Result<TokenStream> {
        let function = self
            .targets
            .iter()
            .rposition(|target| target.construct == Construct::Function)
            .expect("a body is a target");
        let enclosing = |label: &Option<syn::Lifetime>| {
            let wanted = |target: &Target| match label {
                Some(label) => target.label.as_ref() == Some(&label.ident),
                None => target.construct == Construct::Loop,
            };
            self.targets
                .iter()
                .rposition(wanted)
                .filter(|&at| at > function)
        };
        let (target, value) = match jump {
            Expr::Break(jump) => (
                enclosing(&jump.label).map(|at| self.targets[at].outermost.unwrap_or(at)),
                jump.expr.as_deref(),
            ),
            Expr::Continue(jump) => (
                enclosing(&jump.label)
                    .filter(|&at| self.targets[at].construct == Construct::Loop)
                    .map(|at| at + 1),
                None,
            ),
            Expr::Return(jump) => (Some(function), jump.expr.as_deref()),
            _ => unreachable!("it is a jump"),
        };
        let Some(target) = target.filter(|&at| at < self.targets.len()) else {
            return refuse(
                jump,
                "no loop or block here for this to leave; write `return` to end the item",
            );
        };
        let (scope, result) = (
            self.targets[target].scope.clone(),
            self.targets[target].result.clone(),
        );
        let value = match value {
            Some(value) => self.evaluate(value, result.as_ref())?,
            None => self.give_unit(result.as_ref()),
        };
        self.jumps.push(target);
        let cx = cx();
        Ok(quote!(#value __iso::Exec::leave(#cx, &mut #scope);))
    }

    /// An `if`.
    pub(super) fn branch(
        &mut self,
        condition: &TokenStream,
        then: impl FnOnce(&mut Self) -> Result<TokenStream>,
        otherwise: impl FnOnce(&mut Self) -> Result<TokenStream>,
    ) -> Result<TokenStream> {
        let (branch, earlier) = (self.temporary("branch"), self.jumps.len());
        let arm = |which: TokenStream| {
            let (cx, branch) = (cx(), moved(&branch));
            quote!(__iso::Exec::#which(#cx, &mut #branch))
        };
        let (first, then) = (arm(quote!(then)), self.region(then)?.0);
        let second = self.at_end(|| arm(quote!(otherwise)));
        let otherwise = self.region(otherwise)?.0;
        let onward = self.skip_if_left(self.jumps.len() > earlier);
        let rest = self.at_end(|| {
            let (cx, branch) = (cx(), moved(&branch));
            quote!(if #first { #then } if #second { #otherwise } __iso::Exec::join(#cx, #branch); #onward)
        });
        let cx = cx();
        Ok(quote!({ let mut #branch = __iso::branch(&(#condition), #cx); #rest }))
    }

    pub(super) fn if_else(
        &mut self,
        choice: &ExprIf,
        result: Option<&Ident>,
    ) -> Result<TokenStream> {
        let otherwise = choice.else_branch.as_ref().map_or_else(
            || {
                at(choice.then_branch.brace_token.span.close(), || {
                    parse_quote!({})
                })
            },
            |(_, arm)| (**arm).clone(),
        );
        if is_let_chain(&choice.cond) {
            let (label, then) = (self.label(), &choice.then_branch);
            let nested = (conjuncts(&choice.cond).iter().rev()).fold(
                quote!(break #label (#then);),
                |inner, condition| match bare(condition) {
                    Expr::Let(binding) => quote!(if #binding { #inner }),
                    _ => quote!(if (#condition) { #inner }),
                },
            );
            return self.evaluate(&parse_quote!(#label: { #nested; (#otherwise) }), result);
        }
        if let Some(choice) = as_match(&choice.cond, &choice.then_branch, otherwise.clone()) {
            return self.match_arms(&choice, result);
        }
        let (condition, then) = (
            self.value(&choice.cond)?,
            block_expression(&choice.then_branch),
        );
        self.branch(
            &condition,
            |twin| twin.evaluate(&then, result),
            |twin| twin.evaluate(&otherwise, result),
        )
    }

    /// `left && right`, or `left || right`.
    pub(super) fn short_circuit(
        &mut self,
        and: bool,
        left: &TokenStream,
        right: &Expr,
    ) -> Result<TokenStream> {
        let (cx, result) = (cx(), self.temporary("result"));
        let (first, negate) = (self.temporary("first"), (!and).then(|| quote!(__iso::not)));
        let undecided = negate.map_or_else(|| quote!(#first), |not| quote!(#not(&#first, #cx)));
        let rest = self.branch(
            &undecided,
            |twin| twin.evaluate(right, Some(&result)),
            |_| Ok(TokenStream::new()),
        )?;
        Ok(
            quote!({ let #first = #left; let mut #result = #first; __iso::declare(&mut #result, #cx); #rest #result }),
        )
    }

    pub(super) fn match_arms(
        &mut self,
        choice: &ExprMatch,
        result: Option<&Ident>,
    ) -> Result<TokenStream> {
        let cases = choice.arms.iter().flat_map(|arm| {
            let case = |pat| Arm { pat, ..arm.clone() };
            alternatives(&arm.pat).into_iter().map(case)
        });
        let arms: Vec<Arm> = cases.collect();
        self.scoped(|twin| {
            let mut setup = TokenStream::new();
            let subject =
                twin.subject(&choice.expr, arms.iter().map(|arm| &arm.pat), &mut setup)?;
            let arms = twin.arms(&arms, &subject, result)?;
            Ok(quote!({ #setup #arms }))
        })
    }

    fn arms(
        &mut self,
        arms: &[Arm],
        subject: &Subject,
        result: Option<&Ident>,
    ) -> Result<TokenStream> {
        let Some((arm, rest)) = arms.split_first() else {
            return Ok(TokenStream::new());
        };
        at(arm.pat.span(), || self.arm(arm, rest, subject, result))
    }

    fn arm(
        &mut self,
        arm: &Arm,
        rest: &[Arm],
        subject: &Subject,
        result: Option<&Ident>,
    ) -> Result<TokenStream> {
        let bound = |twin: &mut Self, expr: &Expr, result: Option<&Ident>| {
            let (bindings, code) = (
                twin.bind_subject(&arm.pat, subject, true)?,
                twin.evaluate(expr, result)?,
            );
            Ok(quote!(#bindings #code))
        };
        let body = |twin: &mut Self| bound(twin, &arm.body, result);
        // rustc has checked that the arms cover every value.
        if rest.is_empty() && arm.guard.is_none() {
            let test = names_a_number(&arm.pat).then(|| self.test(&arm.pat, &subject.tokens()));
            let test = test.transpose()?.into_iter();
            return (self.scoped(body)).map(|body| quote!(#(if false { let _ = #test; })* #body));
        }
        let mut condition = self.test(&arm.pat, &subject.tokens())?;
        if let Some((_, guard)) = &arm.guard {
            let (cx, holds) = (cx(), self.temporary("holds"));
            let guarded = |twin: &mut Self| bound(twin, guard, Some(&holds));
            let guarded = self.branch(&condition, guarded, |_| Ok(TokenStream::new()))?;
            condition = quote!({ let mut #holds = __iso::variable::<__E, ::core::primitive::bool>(#cx); #guarded #holds });
        }
        self.branch(&condition, body, |twin| twin.arms(rest, subject, result))
    }

    /// Any loop. `proceed` is given the loop's scope, and makes the `bool` that says whether to run the body.
    pub(super) fn repeat(
        &mut self,
        label: Option<&Label>,
        result: Option<&Ident>,
        proceed: impl FnOnce(&mut Self, &Ident) -> Result<TokenStream>,
        body: impl FnOnce(&mut Self) -> Result<TokenStream>,
    ) -> Result<TokenStream> {
        let (cx, scope, end) = (cx(), self.temporary("loop"), self.label());
        let target = Target {
            construct: Construct::Loop,
            label: label.map(|label| label.name.ident.clone()),
            scope: scope.clone(),
            result: result.cloned(),
            outermost: None,
        };
        self.loops += 1;
        let ((turn, _), Jumps { past_it, .. }) = self.target(target, |twin| {
            twin.region(|twin| {
                let proceed = proceed(twin, &scope)?;
                let body = twin.escapable(Construct::Body, None, None, body)?;
                Ok(quote!(if !(#proceed) { break #end } #body))
            })
        })?;
        self.loops -= 1;
        let onward = self.skip_if_left(past_it);
        let rest = self.at_end(|| {
            let (cx, scope) = (crate::syntax::cx(), moved(&scope));
            quote! {
                #end: loop {
                    #turn
                    if !__iso::Exec::repeat(#cx, &mut #scope) { break }
                }
            }
        });
        let close = self.close(&scope, past_it);
        Ok(quote!({ let mut #scope = __iso::Exec::open_loop(#cx); #rest #close #onward }))
    }

    pub(super) fn endless_loop(
        &mut self,
        inner: &ExprLoop,
        result: Option<&Ident>,
    ) -> Result<TokenStream> {
        self.repeat(
            inner.label.as_ref(),
            result,
            |_, _| Ok(quote!(true)),
            |twin| twin.block(&inner.body, None),
        )
    }

    pub(super) fn while_loop(&mut self, inner: &ExprWhile) -> Result<TokenStream> {
        if (conjuncts(&inner.cond).iter()).any(|it| matches!(bare(it), Expr::Let(_))) {
            let mut choice: ExprIf = parse_quote!(if true {
            } else {
                break;
            });
            (choice.cond, choice.then_branch) = (inner.cond.clone(), inner.body.clone());
            let mut endless: ExprLoop = parse_quote!(loop {});
            endless.label = inner.label.clone();
            endless.body.stmts.push(Stmt::Expr(Expr::If(choice), None));
            return self.endless_loop(&endless, None);
        }
        let proceed = |twin: &mut Self, scope: &Ident| {
            let (cx, name, condition) = (cx(), hidden("condition"), twin.value(&inner.cond)?);
            Ok(quote!({ let #name = #condition; __iso::proceed(&mut #scope, &#name, #cx) }))
        };
        self.repeat(inner.label.as_ref(), None, proceed, |twin| {
            twin.block(&inner.body, None)
        })
    }

    /// `value?`
    pub(super) fn question_mark(&mut self, inner: &syn::ExprTry) -> Result<TokenStream> {
        let (cx, span, mut setup) = (cx(), inner.question_token.span, TokenStream::new());
        let tried = self.keep(&inner.expr, &mut setup)?;
        let give_up = |twin: &mut Self| {
            let (failure, binding) =
                twin.name_value(&quote_spanned!(span=> __iso::Tried::__failure(&#tried)))?;
            twin.effect(&parse_quote!(return #failure))
                .map(|jump| quote!(#binding #jump))
        };
        let has_failed = quote!(__iso::not(&#tried.__rep.0, #cx));
        let check = self.branch(&has_failed, give_up, |_| Ok(TokenStream::new()))?;
        Ok(quote!({ #setup #check #tried.__rep.1 }))
    }

    /// Statements, and then `()`.
    pub(super) fn unit_after(statements: &TokenStream) -> TokenStream {
        let unit = unit();
        quote!({ #statements #unit })
    }
}
