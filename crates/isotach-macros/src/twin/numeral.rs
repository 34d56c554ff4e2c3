//! Reads a subscript as a numeral, in which an index is a digit.
//!
//! In `(i + 1) * n + j`, dividing by `n` and taking away 1 gives back `i`, provided that `j < n`. Such
//! a way from a subscript back to an index is an [`Address`]. Two that run in parallel cannot meet
//! in a memory if every access gives each of their indices one address.

use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{BinOp, Expr, Lit, Result};

use super::definitions::{DEPTH, Definition, Level, Scope};
use super::{Kind, Twin};
use crate::located::{parse_quote, quote};
use crate::syntax::{attempt, bare, code, cx, hash, name_of};

/// A part of a subscript that can be evaluated again, and gives the same.
#[derive(Clone)]
struct Atom {
    expr: Expr,
    scope: Scope,
}

#[derive(Clone)]
enum Factor {
    /// One of the indices at the level.
    Index(usize, Atom),
    /// The same for all at the level, and its [text](Twin::fixed) that says so.
    Fixed(TokenStream, Atom),
    /// Any other local.
    Free(Atom),
    Sum(Vec<Term>),
    /// Anything else.
    Opaque,
}

/// A signed product.
#[derive(Clone)]
struct Term {
    is_negative: bool,
    literal: u64,
    factors: Vec<Factor>,
}

#[derive(Clone)]
enum Step {
    /// Takes away the team's own position.
    Shift(Vec<Term>),
    /// Takes `high * stride + low` apart, and goes on with one of the two.
    Split {
        high: Vec<Term>,
        stride: Term,
        low: Vec<Term>,
        keeps_high: bool,
    },
}

/// The way from a subscript back to one index. After the steps, what is left is the offset plus or
/// minus the index.
pub struct Address {
    steps: Vec<Step>,
    offset: Vec<Term>,
    is_reversed: bool,
    /// The steps as text, and all of it as text. Equal texts make equal addresses.
    pub strides: String,
    pub text: String,
}

/// For each index, its address in one subscript.
pub type Digits = Vec<Option<Rc<Address>>>;

/// How a subscript is being read.
#[derive(Clone, Copy)]
struct Reading {
    level: Level,
    /// Whether variables still hold what they did when it was evaluated.
    is_still: bool,
    depth: usize,
}

fn any_factor(terms: &[Term], test: &impl Fn(&Factor) -> bool) -> bool {
    let mut factors = terms.iter().flat_map(|term| &term.factors);
    factors.any(|factor| match factor {
        Factor::Sum(inner) => any_factor(inner, test),
        other => test(other),
    })
}

fn has_index(terms: &[Term]) -> bool {
    any_factor(terms, &|factor| matches!(factor, Factor::Index(..)))
}

fn is_opaque(terms: &[Term]) -> bool {
    any_factor(terms, &|factor| matches!(factor, Factor::Opaque))
}

/// A fixed sum in a form that does not depend on the order of its parts. Its literals come last, as one.
fn normalised(terms: &[Term]) -> Vec<Term> {
    let (mut constant, mut others) = (0u64, Vec::new());
    for mut term in terms.iter().cloned() {
        if std::mem::take(&mut term.is_negative) {
            term.literal = term.literal.wrapping_neg();
        }
        term.factors.sort_by_cached_key(Factor::symbol);
        match term.factors.is_empty() {
            true => constant = constant.wrapping_add(term.literal),
            false => others.push(term),
        }
    }
    others.sort_by_cached_key(|term| (term.symbols(), term.literal));
    others.push(Term::literal(constant));
    others
}

/// The text of a fixed sum, whatever the order of its parts.
fn text_of(terms: &[Term]) -> String {
    let text = |term: &Term| format!("{}*{}+", term.literal, term.symbols().join("*"));
    normalised(terms).iter().map(text).collect()
}

impl Factor {
    /// Its text, if it is fixed.
    fn symbol(&self) -> Option<String> {
        match self {
            Self::Fixed(text, _) => Some(text.to_string()),
            _ => None,
        }
    }
}

impl Term {
    fn of(factor: Factor) -> Self {
        Self {
            is_negative: false,
            literal: 1,
            factors: vec![factor],
        }
    }

    fn literal(literal: u64) -> Self {
        Self {
            is_negative: false,
            literal,
            factors: Vec::new(),
        }
    }

    fn is_fixed(&self) -> bool {
        (self.factors.iter()).all(|factor| matches!(factor, Factor::Fixed(..)))
    }

    /// The texts of its fixed factors.
    fn symbols(&self) -> Vec<String> {
        self.factors.iter().filter_map(Factor::symbol).collect()
    }

    /// Its digit and its stride, if it is one factor that moves times some that do not.
    fn strided(&self) -> Option<(Vec<Self>, Self)> {
        let (factors, mut moving): (Vec<_>, Vec<_>) =
            (self.factors.iter().cloned()).partition(|factor| matches!(factor, Factor::Fixed(..)));
        let has_stride = self.literal != 1 || !factors.is_empty();
        let digit = match moving.pop()? {
            _ if self.is_negative || !has_stride || !moving.is_empty() => return None,
            Factor::Sum(terms) => terms,
            single => vec![Self::of(single)],
        };
        Some((digit, Self { factors, ..*self }))
    }

    /// Whether its stride looks greater than that of one that is written on the side of the greater.
    fn outranks(&self, other: &Self) -> bool {
        let (own, others) = (self.symbols(), other.symbols());
        let is_multiple = others.iter().all(|symbol| own.contains(symbol))
            && self.literal >= other.literal
            && (own.len(), self.literal) != (others.len(), other.literal);
        let is_indexed = |term| has_index(std::slice::from_ref(term));
        is_multiple
            || others.is_empty() && !own.is_empty() && is_indexed(self) && !is_indexed(other)
    }
}

/// The place of the term with the greatest stride. A wrong guess only makes items fail their checks.
fn leading(terms: &[Term]) -> Option<usize> {
    let mut strided = Vec::from_iter((0..terms.len()).filter(|&k| terms[k].strided().is_some()));
    // As in `i + j * n + k * plane`.
    if terms[..*strided.first()?]
        .iter()
        .any(|term| !term.is_fixed())
    {
        strided.reverse();
    }
    (strided.into_iter()).reduce(|best, k| {
        if terms[k].outranks(&terms[best]) {
            k
        } else {
            best
        }
    })
}

impl Address {
    fn find(index: usize, terms: &[Term], mut steps: Vec<Step>) -> Option<Self> {
        let is_meant = |factor: &Factor| matches!(factor, Factor::Index(k, _) if *k == index);
        if !any_factor(terms, &is_meant) {
            return None;
        }
        let (offset, moving): (Vec<_>, Vec<_>) = terms.iter().cloned().partition(Term::is_fixed);
        if let [only] = &moving[..]
            && only.literal == 1
            && matches!(only.factors[..], [Factor::Index(..)])
        {
            return Some(Self::new(steps, offset, only.is_negative));
        }
        let mut low = terms.to_vec();
        let (high, stride) = low.remove(leading(terms)?).strided()?;
        if is_opaque(&high) {
            return None;
        }
        let keeps_high = any_factor(&high, &is_meant);
        let rest = if keeps_high { &high } else { &low }.clone();
        steps.push(Step::Split {
            high,
            stride,
            low,
            keeps_high,
        });
        Self::find(index, &rest, steps)
    }

    fn new(steps: Vec<Step>, offset: Vec<Term>, is_reversed: bool) -> Self {
        let describe = |step: &Step| match step {
            Step::Shift(terms) => format!("-({})", text_of(terms)),
            Step::Split {
                stride, keeps_high, ..
            } => {
                let stride = text_of(std::slice::from_ref(stride));
                format!("{}({stride})", if *keeps_high { '/' } else { '%' })
            }
        };
        let strides: String = steps.iter().map(describe).collect();
        let sign = if is_reversed { '-' } else { '+' };
        Self {
            text: format!("{strides}={}{sign}", text_of(&offset)),
            steps,
            offset,
            is_reversed,
            strides,
        }
    }

    /// Whether it holds only for items that pass some checks.
    pub fn has_stride(&self) -> bool {
        (self.steps.iter()).any(|step| matches!(step, Step::Split { .. }))
    }
}

/// What the code for one access needs to know.
pub struct Context<'a> {
    pub memory: usize,
    pub level: Level,
    pub site: &'a TokenStream,
}

fn combine(operator: &str, a: &TokenStream, b: &TokenStream) -> TokenStream {
    let (cx, code) = (cx(), code(operator));
    quote!(__iso::combine::<#code, _>(#a, #b, #cx))
}

impl Twin {
    /// The addresses of `count` indices in each subscript of an index, which has just been evaluated.
    /// `is_still` says that no variable changes from its start until its checks.
    pub(super) fn digits(
        &mut self,
        index: &Expr,
        level: Level,
        count: usize,
        is_still: bool,
    ) -> Vec<Digits> {
        let depth = DEPTH;
        self.subscripts(
            index,
            count,
            Reading {
                level,
                is_still,
                depth,
            },
        )
    }

    fn subscripts(&mut self, index: &Expr, count: usize, reading: Reading) -> Vec<Digits> {
        if let Expr::Array(array) = bare(index) {
            let one = |subscript| self.subscript(subscript, count, reading);
            return array.elems.iter().map(one).collect();
        } else if reading.level == Level::Launch && self.is_whole_index(index) {
            let one = |axis: usize| self.subscript(&parse_quote!(#index[#axis]), count, reading);
            return (0..count).map(one).collect();
        }
        match self.looked_through(index, reading) {
            Some((definition, inner))
                if matches!(definition.value, Expr::Array(_) | Expr::Path(_)) =>
            {
                self.within(&definition.scope, |twin| {
                    twin.subscripts(&definition.value, count, inner)
                })
            }
            _ => vec![self.subscript(index, count, reading)],
        }
    }

    fn subscript(&mut self, subscript: &Expr, count: usize, reading: Reading) -> Digits {
        let (mut terms, mut shift) = (self.sum(subscript, reading), Vec::new());
        let address =
            |terms: &[Term], index, steps| Address::find(index, terms, steps).map(Rc::new);
        if reading.level == Level::Launch {
            return (0..count)
                .map(|index| address(&terms, index, Vec::new()))
                .collect();
        }
        // In `y[t * n + 2 * j + 1]`, only the 1 must stay below the stride of `j`.
        shift.extend(terms.extract_if(.., |term| {
            let mut places_team = |factor: &Factor| match factor {
                Factor::Fixed(_, Atom { expr, scope }) => self.within(scope, |twin| {
                    twin.names_index(expr.to_token_stream(), DEPTH)
                }),
                _ => false,
            };
            term.is_fixed() && term.factors.iter().any(&mut places_team)
        }));
        let steps = Vec::from_iter((!shift.is_empty()).then_some(Step::Shift(shift)));
        (0..count)
            .map(|index| address(&terms, index, steps.clone()))
            .collect()
    }

    /// The definition of a local, and how to read that, if it may stand in for the local.
    fn looked_through(&self, expr: &Expr, reading: Reading) -> Option<(Rc<Definition>, Reading)> {
        let definition = self.definition(expr)?;
        let is_captured = |at| matches!(reading.level, Level::Closure(first) if at < first);
        let inner = Reading {
            is_still: false,
            depth: reading.depth.checked_sub(1)?,
            ..reading
        };
        // Any newer item could hide a constant that it names.
        (definition.items == self.items.len() && !is_captured(self.find(name_of(expr)?)?))
            .then_some((definition, inner))
    }

    fn sum(&mut self, expr: &Expr, reading: Reading) -> Vec<Term> {
        if let Expr::Binary(both) = bare(expr)
            && let BinOp::Add(_) | BinOp::Sub(_) = both.op
        {
            let (mut left, mut right) = (
                self.sum(&both.left, reading),
                self.sum(&both.right, reading),
            );
            let subtracts = matches!(both.op, BinOp::Sub(_));
            (right.iter_mut()).for_each(|term| term.is_negative ^= subtracts);
            left.append(&mut right);
            return left;
        }
        let defined = self
            .looked_through(expr, reading)
            .map(|(definition, inner)| {
                self.within(&definition.scope, |twin| twin.sum(&definition.value, inner))
            });
        match defined.filter(|terms| has_index(terms)) {
            Some(terms) => terms,
            None => vec![self.product(expr, reading)],
        }
    }

    /// An expression that is not a sum.
    fn product(&mut self, expr: &Expr, reading: Reading) -> Term {
        match bare(expr) {
            Expr::Binary(both) if matches!(both.op, BinOp::Mul(_)) => {
                let [mut left, mut right] =
                    [&both.left, &both.right].map(|side| self.factor(side, reading));
                left.literal = left.literal.wrapping_mul(right.literal);
                left.factors.append(&mut right.factors);
                left
            }
            Expr::Lit(syn::ExprLit {
                lit: Lit::Int(number),
                ..
            }) => (number.base10_parse()).map_or(Term::of(Factor::Opaque), Term::literal),
            other => Term::of(self.atom(other, reading)),
        }
    }

    /// One side of a product.
    fn factor(&mut self, expr: &Expr, reading: Reading) -> Term {
        let mut terms = self.sum(expr, reading);
        match terms.len() {
            1 => terms.remove(0),
            _ if terms.iter().all(Term::is_fixed) => Term::of(self.atom(expr, reading)),
            _ => Term::of(Factor::Sum(terms)),
        }
    }

    fn atom(&mut self, expr: &Expr, reading: Reading) -> Factor {
        let atom = Atom {
            expr: expr.clone(),
            scope: self.scope(),
        };
        if let Some(index) = self.index_in(expr, reading.level) {
            return Factor::Index(index, atom);
        } else if let Some(text) = self.fixed(expr, reading.level, DEPTH) {
            return Factor::Fixed(text, atom);
        }
        let local = match bare(expr) {
            Expr::Cast(cast) => &cast.expr,
            other => other,
        };
        match self.kind_of(local) {
            Some(Kind::Value | Kind::Index(_) | Kind::TeamIndex(_)) => Factor::Free(atom),
            Some(Kind::Variable) if reading.is_still => Factor::Free(atom),
            _ => Factor::Opaque,
        }
    }

    /// Which of a level's indices an expression is.
    fn index_in(&self, expr: &Expr, level: Level) -> Option<usize> {
        match (bare(expr), self.kind_of(expr), level) {
            (_, Some(Kind::Index(index)), Level::Launch) if !self.is_whole_index(expr) => {
                Some(*index)
            }
            (_, Some(Kind::TeamIndex(index)), Level::Closure(_)) => Some(*index),
            (Expr::Index(part), _, Level::Launch) if self.is_whole_index(&part.expr) => {
                match bare(&part.index) {
                    Expr::Lit(syn::ExprLit {
                        lit: Lit::Int(axis),
                        ..
                    }) => axis.base10_parse().ok(),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether an expression is the array of all the item's indices.
    pub(super) fn is_whole_index(&self, expr: &Expr) -> bool {
        self.has_whole_index && matches!(self.kind_of(expr), Some(Kind::Index(_)))
    }

    /// Code for a sum that is not opaque. If it is `elsewhere`, it is fixed, and its own scope may have ended.
    fn total(&mut self, terms: &[Term], elsewhere: bool) -> Result<TokenStream> {
        let cx = cx();
        let literal = |number: u64| {
            let number = proc_macro2::Literal::usize_suffixed(number as usize);
            quote!(__iso::lit(&#number, #cx))
        };
        let mut total = literal(0);
        for term in terms {
            let mut product = (term.literal != 1).then(|| literal(term.literal));
            for factor in &term.factors {
                let value = match factor {
                    Factor::Fixed(text, _) if elsewhere => {
                        let (scope, expr) = (self.outermost_scope(), syn::parse2(text.clone())?);
                        self.within(&scope, |twin| twin.value(&expr))?
                    }
                    Factor::Index(_, atom) | Factor::Fixed(_, atom) | Factor::Free(atom) => {
                        self.within(&atom.scope, |twin| twin.value(&atom.expr))?
                    }
                    Factor::Sum(inner) => self.total(inner, elsewhere)?,
                    Factor::Opaque => unreachable!("an opaque sum is found by subtraction"),
                };
                product =
                    Some(product.map_or_else(|| value.clone(), |it| combine("MUL", &it, &value)));
            }
            let operator = if term.is_negative { "SUB" } else { "ADD" };
            total = combine(operator, &total, &product.unwrap_or_else(|| literal(1)));
        }
        Ok(total)
    }

    /// Code for an offset or a stride, which has the tracer prove that it is what its text says.
    fn proved(
        &mut self,
        terms: &[Term],
        elsewhere: bool,
        context: &Context,
    ) -> Result<TokenStream> {
        let total = self.total(&normalised(terms), elsewhere)?;
        let (cx, site) = (cx(), context.site);
        if terms.iter().all(|term| term.factors.is_empty()) {
            return Ok(total);
        } else if context.level != Level::Launch {
            let before = quote!(__iso::Exec::atomics_so_far(#cx));
            return Ok(attempt(quote!(__iso::steady(#before, #total, #site, #cx))));
        }
        let name = hash(format!("{} {}", context.memory, text_of(terms)));
        Ok(attempt(quote!(__iso::uniform(#name, #total, #site, #cx))))
    }

    /// Statements that fail the item unless an address holds of a subscript with this value.
    pub(super) fn uphold(
        &mut self,
        address: &Address,
        value: &TokenStream,
        context: &Context,
    ) -> Result<TokenStream> {
        let (cx, site, mut value, mut checks) =
            (cx(), context.site, value.clone(), TokenStream::new());
        for step in &address.steps {
            match step {
                Step::Shift(terms) => {
                    let shift = self.proved(terms, false, context)?;
                    let rest = self.temporary("rest");
                    let difference = combine("SUB", &value, &shift);
                    checks.extend(quote!(let #rest = #difference;));
                    value = quote!(#rest);
                }
                Step::Split {
                    high,
                    stride,
                    low,
                    keeps_high,
                } => {
                    let [h, s, l] = ["high", "stride", "low"].map(|role| self.temporary(role));
                    let (high, stride) = (
                        self.total(high, false)?,
                        self.proved(std::slice::from_ref(stride), false, context)?,
                    );
                    let low = match is_opaque(low) {
                        true => combine("SUB", &value, &combine("MUL", &quote!(#h), &quote!(#s))),
                        false => self.total(low, false)?,
                    };
                    let check = attempt(quote!(__iso::check_stride([#h, #s, #l], #site, #cx)));
                    checks.extend(quote!(let (#h, #s) = (#high, #stride); let #l = #low; #check;));
                    value = if *keeps_high { h } else { l }.to_token_stream();
                }
            }
        }
        if address.offset.iter().any(|term| !term.factors.is_empty()) {
            let offset = self.proved(&address.offset, false, context)?;
            checks.extend(quote!(let _ = #offset;));
        }
        Ok(checks)
    }

    /// Code for the index that an address gives for any subscript, wherever that address was written.
    pub(super) fn follow(
        &mut self,
        address: &Address,
        value: &TokenStream,
        context: &Context,
    ) -> Result<TokenStream> {
        let mut value = value.clone();
        for step in &address.steps {
            if let Step::Split {
                stride, keeps_high, ..
            } = step
            {
                let stride = self.proved(std::slice::from_ref(stride), true, context)?;
                value = combine(if *keeps_high { "DIV" } else { "REM" }, &value, &stride);
            }
        }
        let offset = self.proved(&address.offset, true, context)?;
        Ok(match address.is_reversed {
            true => combine("SUB", &offset, &value),
            false => combine("SUB", &value, &offset),
        })
    }
}
