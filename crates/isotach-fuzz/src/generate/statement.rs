//! Statements, each of which ends its line.

use super::types::{INDEX, Type, WORD};
use super::{Callee, Generator};
use crate::run::{CELLS, Floats};

impl Generator {
    pub(super) fn statement(&mut self) -> String {
        self.budget -= 1;
        let kept = self.budget.max(0) / 3;
        self.budget -= kept;
        let text = match self.below(if self.budget > 3 { 29 } else { 12 }) {
            0..=2 => Some(self.declaration()),
            3..=7 => self.assignment(),
            8 | 9 => self.observation(),
            10 | 11 => Some(self.jump()),
            12..=15 => Some(self.branch()),
            16 => Some(self.matching(&Self::block) + "\n"),
            17..=20 => Some(self.repetition()),
            21 | 22 => self
                .pick_any(&self.scope.callees.clone())
                .and_then(|callee| self.observed_call(&callee)),
            23..=25 => self.idiomatic_statement(),
            _ => self.rarity(),
        };
        let text = text.unwrap_or_else(|| self.declaration());
        self.budget += kept;
        text
    }

    pub(super) fn block(&mut self) -> String {
        self.scoped(|this| {
            let statements: String = (0..1 + this.below(2)).map(|_| this.statement()).collect();
            format!(
                "{{\n{statements}{}}}",
                this.observation().unwrap_or_default()
            )
        })
    }

    pub(super) fn declaration(&mut self) -> String {
        let (ty, name, is_mutable) = (self.any_type(), self.name("v"), !self.one_in(3));
        let value = self.expression(&ty);
        self.declare(&name, &ty, is_mutable);
        format!(
            "let {}{name} = {value};\n",
            if is_mutable { "mut " } else { "" }
        )
    }

    fn assignment(&mut self) -> Option<String> {
        let is_whole = self.one_in(4);
        let (place, ty) = self.place(&|ty| is_whole || ty.is_scalar(), true)?;
        let op = match ty {
            Type::Integer(_) => self.pick(&[
                "", "", "", "+", "+", "-", "*", "^", "|", "<<", ">>", "/", "%",
            ]),
            Type::Float(_) if self.floats == Floats::Any => self.pick(&["", "+", "-", "*", "/"]),
            Type::Bool => self.pick(&["", "^", "&", "|"]),
            _ => "",
        };
        let value = if matches!((op, &ty), ("/" | "%", Type::Integer(_))) {
            self.divisor(&ty)
        } else {
            self.expression(&ty)
        };
        Some(format!("{place} {op}= {value};\n"))
    }

    fn can_observe(&self) -> bool {
        let mut variables = self.scope.variables.iter();
        let seen = variables.rfind(|variable| variable.text == "seen");
        seen.is_some_and(|seen| seen.is_mutable)
    }

    /// Stirs a number into `seen`, which is part of the result.
    fn observation(&mut self) -> Option<String> {
        if !self.can_observe() {
            return None;
        }
        // The latest variable is the one most likely to be lost otherwise.
        let latest = self.scope.variables.last()?.clone();
        let (text, ty) = self.descend(latest.text, &latest.ty, &|ty| ty.parts().is_empty());
        Some(format!(
            "seen = seen * 31 + {};\n",
            self.as_word(&text, &ty)
        ))
    }

    /// Calls a function, and observes what it gives.
    pub(super) fn observed_call(&mut self, callee: &Callee) -> Option<String> {
        let call = self.call(callee)?;
        let name = self.bind(&callee.result);
        Some(format!(
            "let {name} = {call};\n{}",
            self.observation().unwrap_or_default()
        ))
    }

    /// A `u32` that depends on all of a value with no parts.
    fn as_word(&self, text: &str, ty: &Type) -> String {
        match ty {
            Type::Float(name) if self.floats == Floats::Any => {
                let bits = Type::Integer(if *name == "f32" { "u32" } else { "u64" });
                let bits_of = format!("{text}.max({name}::MIN).to_bits()");
                self.as_word(&bits_of, &bits)
            }
            Type::Float(_) => format!("({text} as i32 as u32)"),
            Type::Integer("i64" | "u64" | "isize" | "usize") => {
                format!("({text} as u32 + ({text} >> 32) as u32)")
            }
            Type::Option(inner) if inner.parts().is_empty() => {
                format!(
                    "{text}.map_or(77, |inner| {})",
                    self.as_word("inner", inner)
                )
            }
            Type::Option(_) => format!("({text}.is_some() as u32)"),
            Type::Choice => format!(
                "(match {text} {{ Choice::Empty => 1, Choice::Half(x) => x as u32, \
                 Choice::Full {{ half, word, flag }} => half as u32 + word + flag as u32 }})"
            ),
            _ => format!("({text} as u32)"),
        }
    }

    /// Stirs every number of the variables that can have changed into `seen`.
    pub(super) fn digest(&self) -> String {
        let changed = self
            .scope
            .variables
            .iter()
            .filter(|variable| variable.is_mutable && variable.text.starts_with('v'));
        let mut pending: Vec<_> = changed
            .map(|variable| (variable.text.clone(), &variable.ty))
            .collect();
        let mut text = String::new();
        while let Some((place, ty)) = pending.pop() {
            match ty {
                Type::Array(element, length) => {
                    pending.extend((0..*length).map(|k| (format!("{place}[{k}]"), &**element)))
                }
                Type::Tuple(_) | Type::Struct(..) => pending.extend(
                    ty.parts()
                        .into_iter()
                        .map(|(step, part)| (place.clone() + &step, part)),
                ),
                _ => text += &format!("seen = seen * 31 + {};\n", self.as_word(&place, ty)),
            }
        }
        text
    }

    /// A jump that some items take, or else a declaration.
    pub(super) fn jump(&mut self) -> String {
        let jump = match (
            self.pick_any(&self.scope.jumps.clone()),
            self.scope.returns.clone(),
        ) {
            (Some(jump), _) if !self.one_in(6) => jump,
            (_, Some(Some(WORD)))
                if self
                    .scope
                    .variables
                    .iter()
                    .any(|variable| variable.text == "seen") =>
            {
                "return seen".to_owned()
            }
            (_, Some(Some(ty))) => format!("return {}", self.expression(&ty)),
            (_, Some(None)) if self.one_in(2) => "return".to_owned(),
            _ => return self.declaration(),
        };
        if self.one_in(5) {
            let inner = self.number();
            let option = self.expression(&Type::Option(Box::new(inner.clone())));
            return format!(
                "let Some({}) = {option} else {{ {jump} }};\n",
                self.bind(&inner)
            );
        }
        format!("if {} {{ {jump}; }}\n", self.condition())
    }

    fn branch(&mut self) -> String {
        let first = self.scoped(|this| {
            let inner = this.number();
            let head = match this.one_in(6) {
                true => {
                    let option = this.expression(&Type::Option(Box::new(inner.clone())));
                    format!("let Some({}) = {option}", this.bind(&inner))
                }
                false => this.condition(),
            };
            format!("if {head} {}", this.block())
        });
        match self.below(5) {
            0 | 1 => format!("{first} else {}\n", self.block()),
            2 if self.budget > 0 => format!("{first} else {}", self.branch()),
            _ => first + "\n",
        }
    }

    fn repetition(&mut self) -> String {
        let (label, counter) = (self.name("'loop"), self.name("k"));
        self.scoped(|this| {
            let (mut before, mut start) = (String::new(), String::new());
            let head = match this.below(7) {
                0 | 1 => {
                    before = format!("let mut {counter} = 0usize;\n");
                    start = format!("{counter} += 1;\n");
                    match this.one_in(2) {
                        true => format!("while {counter} < 5 && {}", this.pure(Self::condition)),
                        false => {
                            start += &format!("if {counter} > {} {{ break; }}\n", this.index(5));
                            "loop".to_owned()
                        }
                    }
                }
                2 if this.scope.has_uniform() => format!("for {counter} in 0..n % 5"),
                3 => format!("for {counter} in 0..{}", this.index(5)),
                _ => {
                    let (iterator, item) = this.pure(Self::iterator);
                    // Its closures borrow what they name until the loop ends.
                    let closures = iterator.split_once('|').map_or("", |(_, rest)| rest);
                    for variable in &mut this.scope.variables {
                        variable.is_mutable &= !closures.contains(&variable.text);
                    }
                    format!("for {} in {iterator}", this.bind(&item))
                }
            };
            if head.starts_with(&format!("for {counter} ")) {
                this.declare(&counter, &INDEX, false);
                this.scope.counters.push(counter);
            }
            let jumps = ["break", "continue"].map(|jump| format!("{jump} {label}"));
            this.scope.jumps.extend(jumps);
            let jump = if this.one_in(3) {
                this.jump()
            } else {
                String::new()
            };
            // A tally at the body's end, which lanes keep in a way of its own.
            let (mut end, mut after) = (String::new(), String::new());
            if this.can_observe() && this.one_in(2) {
                let tally = this.name("turns");
                before += &format!("let mut {tally} = 0u32;\n");
                (end, after) = (
                    format!("{tally} += 1;\n"),
                    format!("seen = seen * 31 + {tally};\n"),
                );
            }
            let block = this.block();
            format!("{before}{label}: {head} {{\n{start}{jump}{block}\n{end}}}\n{after}")
        })
    }

    fn rarity(&mut self) -> Option<String> {
        let is_array = |ty: &Type| matches!(ty, Type::Array(..));
        Some(match self.below(7) {
            0 | 1 if self.scope.has_cells => {
                let (cell, added) = (self.index(CELLS), self.expression(&WORD));
                format!("cells[{cell}].fetch_add({added});\n")
            }
            2 if self.is_reckless => {
                format!("assert!({} || {});\n", self.condition(), self.condition())
            }
            3 => {
                let (place, Type::Array(element, length)) = self.place(&is_array, true)? else {
                    return None;
                };
                self.pure(|this| match this.below(4) {
                    0 => format!("{place}.reverse();\n"),
                    1 => format!(
                        "{{ let (x, y) = ({}, {}); {place}.swap(x, y); }}\n",
                        this.index(length),
                        this.index(length)
                    ),
                    2 => format!(
                        "{{ let x = {}; {place}.fill(x); }}\n",
                        this.expression(&element)
                    ),
                    _ => {
                        // The array is borrowed.
                        this.scope
                            .variables
                            .retain(|variable| variable.never_changes);
                        this.declare("(*each)", &element, false);
                        format!(
                            "for each in {place}.iter_mut() {{ *each = {}; }}\n",
                            this.expression(&element)
                        )
                    }
                })
            }
            4 => {
                let (place, ty) = self.place(&|_| true, true)?;
                let value = self.expression(&ty);
                format!(
                    "let {} = {{ let x = {value}; std::mem::replace(&mut {place}, x) }};\n",
                    self.bind(&ty)
                )
            }
            5 => self.kept_closure(),
            _ => {
                let types = [self.number(), self.any_type()];
                let value = self.expression(&Type::Tuple(types.to_vec()));
                format!(
                    "let ({}, {}) = {value};\n",
                    self.bind(&types[0]),
                    self.bind(&types[1])
                )
            }
        })
    }

    fn kept_closure(&mut self) -> String {
        let (name, parameter, result) = (self.name("closure"), self.number(), self.number());
        let closure = self.pure(|this| {
            this.scope
                .variables
                .retain(|variable| variable.never_changes);
            this.scope.slices.retain(|slice| slice.name != "shared");
            format!(
                "|{}: {parameter}| {}",
                this.bind(&parameter),
                this.expression(&result)
            )
        });
        self.scope.callees.push(Callee {
            name: name.clone(),
            parameters: vec![parameter],
            changes: None,
            takes_slice: None,
            result,
        });
        format!("let {name} = {closure};\n")
    }
}
