//! Branches, loops and jumps.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{
    Arm, BinOp, Block, Expr, ExprBlock, ExprIf, ExprLoop, ExprMatch, ExprWhile, Ident, Label, Pat,
    Result, Stmt,
};

use super::inference::names_a_number;
use super::statement::give;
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
            Expr::Break(jump) => (enclosing(&jump.label), jump.expr.as_deref()),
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
        let (value, subject) = (self.inspect(&choice.expr)?, self.temporary("subject"));
        let arms = self.arms(&choice.arms, &subject, result)?;
        Ok(quote!({ let #subject = #value; #arms }))
    }

    fn arms(
        &mut self,
        arms: &[Arm],
        subject: &Ident,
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
        name: &Ident,
        result: Option<&Ident>,
    ) -> Result<TokenStream> {
        let subject = &moved(name).into_token_stream();
        let body = |twin: &mut Self| {
            let (bindings, body) = (
                twin.bind(&arm.pat, subject, true)?,
                twin.evaluate(&arm.body, result)?,
            );
            Ok(quote!(#bindings #body))
        };
        // rustc has checked that the arms cover every value.
        if rest.is_empty() && arm.guard.is_none() {
            let test = names_a_number(&arm.pat).then(|| self.test(&arm.pat, subject));
            let test = test.transpose()?.into_iter();
            return (self.scoped(body)).map(|body| quote!(#(if false { let _ = #test; })* #body));
        }
        let mut condition = self.test(&arm.pat, subject)?;
        if let Some((_, guard)) = &arm.guard {
            let matched = hidden("matched");
            let guarded = self.scoped(|twin| {
                let (bindings, both) = (
                    twin.bind(&arm.pat, subject, true)?,
                    twin.short_circuit(true, &quote!(#matched), guard)?,
                );
                Ok(quote!(#bindings #both))
            })?;
            condition = quote!({ let #matched = #condition; #guarded });
        }
        self.branch(&condition, body, |twin| twin.arms(rest, name, result))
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
        if let Some(choice) = as_match(&inner.cond, &inner.body, parse_quote!(break)) {
            let mut endless: ExprLoop = parse_quote!(loop {});
            endless.label = inner.label.clone();
            endless
                .body
                .stmts
                .push(Stmt::Expr(Expr::Match(choice), None));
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

    /// `option?`
    pub(super) fn question_mark(&mut self, inner: &syn::ExprTry) -> Result<TokenStream> {
        let (value, name) = (&inner.expr, hidden("some"));
        self.value(&parse_quote!(match (#value) { Some(#name) => #name, None => return ::core::option::Option::None }))
    }

    /// Statements, and then `()`.
    pub(super) fn unit_after(statements: &TokenStream) -> TokenStream {
        let unit = unit();
        quote!({ #statements #unit })
    }
}
