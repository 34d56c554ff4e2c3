//! Expressions of a given type. Each binds tighter than any operator, and has that type with no help from its context.

use super::types::{INDEX, Type, VARIANTS};
use super::{Callee, Generator, Scope, Slice};
use crate::run::Floats;

impl Scope {
    /// Whether the kernel's argument `n` is in sight.
    pub(super) fn has_uniform(&self) -> bool {
        self.variables.iter().any(|variable| variable.text == "n")
    }
}

impl Generator {
    pub(super) fn expression(&mut self, ty: &Type) -> String {
        self.budget -= 1;
        if self.budget <= 0 || self.below(5) < 2 {
            return self.leaf(ty);
        }
        // Half of what is left, so that one expression does not take it all.
        let kept = self.budget / 2;
        self.budget -= kept;
        let special = if self.one_in(3) {
            self.compound(ty)
        } else {
            None
        };
        let text = special.unwrap_or_else(|| self.construct(ty));
        self.budget += kept;
        text
    }

    /// Mostly something that varies, since constants fold away.
    fn leaf(&mut self, ty: &Type) -> String {
        let variable = |this: &mut Self| Some(this.place(&|part| part == ty, false)?.0);
        let found = match self.below(10) {
            0 => None,
            1 => self.converted(ty),
            2..=4 => self
                .load(ty)
                .or_else(|| variable(self))
                .or_else(|| self.converted(ty)),
            _ => variable(self)
                .or_else(|| self.load(ty))
                .or_else(|| self.converted(ty)),
        };
        found.unwrap_or_else(|| match ty {
            Type::Integer(_) | Type::Float(_) => self.constant(ty),
            Type::Bool => self.one_in(2).to_string(),
            Type::Kind => self.pick(&VARIANTS).to_owned(),
            _ => self.construct(ty),
        })
    }

    /// A scalar that is made from a number of another type.
    fn converted(&mut self, ty: &Type) -> Option<String> {
        if !ty.is_scalar() {
            return None;
        }
        let slice = self
            .pick_any(&self.scope.slices.clone())
            .filter(|_| self.one_in(2));
        let number =
            match slice.and_then(|slice| self.load(&slice.element).zip(Some(slice.element))) {
                Some((text, element)) => self.descend(text, &element, &Type::is_scalar),
                None => self.place(&|part| matches!(part, Type::Integer(_)), false)?,
            };
        Some(match (ty, number) {
            (Type::Float(_), (text, Type::Integer(_) | Type::Float(_)))
                if self.floats == Floats::Any =>
            {
                format!("({text} as {ty})")
            }
            (Type::Float(_), (text, _)) => format!("({text} as i8 as {ty})"),
            (Type::Bool, (text, _)) => format!("({text} as u8 % 3 == 1)"),
            (Type::Kind, (text, _)) => format!("[{}][{text} as usize % 3]", VARIANTS.join(", ")),
            (_, (text, _)) => format!("({text} as {ty})"),
        })
    }

    /// A variable or a part of one, whose type passes the test.
    pub(super) fn place(
        &mut self,
        test: &dyn Fn(&Type) -> bool,
        is_changed: bool,
    ) -> Option<(String, Type)> {
        let mut fitting = self.scope.variables.clone();
        fitting.retain(|variable| variable.ty.has(test) && (variable.is_mutable || !is_changed));
        let variable = self.pick_any(&fitting)?;
        Some(self.descend(variable.text, &variable.ty, test))
    }

    pub(super) fn descend(
        &mut self,
        text: String,
        ty: &Type,
        test: &dyn Fn(&Type) -> bool,
    ) -> (String, Type) {
        let mut parts = ty.parts();
        parts.retain(|(_, part)| part.has(test));
        match self.pick_any(&parts) {
            Some((step, part)) if !test(ty) || self.one_in(2) => {
                let step = match ty {
                    Type::Array(_, length) => format!("[{}]", self.index(*length)),
                    _ => step,
                };
                self.descend(text + &step, part, test)
            }
            _ => (text, ty.clone()),
        }
    }

    fn load(&mut self, ty: &Type) -> Option<String> {
        let mut fitting = self.scope.slices.clone();
        fitting.retain(|slice| slice.element.has(&|part| part == ty));
        let Slice {
            name,
            element,
            length,
        } = self.pick_any(&fitting)?;
        let text = format!("{name}[{}]", self.index(length));
        Some(self.descend(text, &element, &|part| part == ty).0)
    }

    /// An index that is seldom past a length. Lanes treat many of these forms specially.
    pub(super) fn index(&mut self, length: usize) -> String {
        const FORMS: [&str; 12] = [
            "@",
            "@",
            "@",
            "@ + 1",
            "@ + 37",
            "3 * @",
            "2 * @ + 1",
            "@ / 32",
            "@ % 32",
            "@ / 3",
            "600 - @",
            "@ ^ 1",
        ];
        let counter = self.pick_any(&self.scope.counters.clone());
        let near = counter.map(|counter| self.pick(&FORMS).replace('@', &counter));
        let length = length + usize::from(self.dares());
        match (self.below(8), near) {
            (0, _) => self.below(length).to_string(),
            (1..=5, Some(near)) if length > 600 && self.dares() => {
                format!("{near} + {}", length - 100)
            }
            (1, Some(near)) if length > 600 && self.scope.has_uniform() => {
                format!("({near}) {} n", self.pick(&["%", "/", "+"]))
            }
            (1..=5, Some(near)) if length > 600 => near,
            (1..=3, Some(near)) => format!("({near}) % {length}"),
            _ if self.budget <= -8 => self.below(length).to_string(),
            _ => self.pure(|this| {
                let ty = this.integer();
                format!("{} as usize % {length}", this.expression(&ty))
            }),
        }
    }

    /// An expression that only this kind of type has.
    fn construct(&mut self, ty: &Type) -> String {
        match ty {
            Type::Bool => self.condition(),
            Type::Integer(_) | Type::Float(_) => self.arithmetic(ty),
            Type::Kind => self.pick(&VARIANTS).to_owned(),
            Type::Choice => self.choice(),
            Type::Array(element, length) => match self.below(5) {
                0 | 1 => format!("[{}; {length}]", self.expression(element)),
                2 => format!(
                    "std::array::from_fn::<{element}, {length}, _>({})",
                    self.closure(&[&INDEX], element)
                ),
                3 if self.budget > 0 => format!(
                    "{}.map({})",
                    self.expression(ty),
                    self.closure(&[element], element)
                ),
                _ => {
                    let elements: Vec<_> = (0..*length).map(|_| self.expression(element)).collect();
                    format!("[{}]", elements.join(", "))
                }
            },
            Type::Tuple(fields) => self.form(&["(@, $)"], &fields[0], &fields[1]),
            Type::Option(inner) => match (self.below(6), &**inner) {
                (0, _) => format!("None::<{inner}>"),
                (1 | 2, Type::Integer(_)) => {
                    let op = self.pick(&["add", "sub", "mul", "div", "rem"]);
                    self.form(&[&format!("@.checked_{op}(@)")], inner, inner)
                }
                (3, _) if self.budget > 0 => {
                    format!(
                        "{}.filter({})",
                        self.expression(ty),
                        self.reference_closure(inner)
                    )
                }
                _ => self.form(
                    &["Some(@)", "$.then_some(@)", "$.then_some(@)"],
                    inner,
                    &Type::Bool,
                ),
            },
            Type::Struct(name, fields) => {
                let field = |(field, ty): &(_, Type)| format!("{field}: {}", self.expression(ty));
                format!(
                    "({name} {{ {} }})",
                    fields.iter().map(field).collect::<Vec<_>>().join(", ")
                )
            }
        }
    }

    pub(super) fn closure(&mut self, parameters: &[&Type], result: &Type) -> String {
        self.pure(|this| {
            let names: Vec<_> = parameters.iter().map(|ty| this.bind(ty)).collect();
            format!("|{}| {}", names.join(", "), this.expression(result))
        })
    }

    /// A test of a value that is passed by reference.
    pub(super) fn reference_closure(&mut self, ty: &Type) -> String {
        self.closure(&[ty], &Type::Bool).replacen('|', "|&", 1)
    }

    /// An expression that any type can have, unless the scope lacks what it needs.
    fn compound(&mut self, ty: &Type) -> Option<String> {
        let (optional, inner) = (Type::Option(Box::new(ty.clone())), self.number());
        Some(match self.below(16) {
            0 | 1 => self.form(&["(if $ { @ } else { @ })"], ty, &Type::Bool),
            2 => format!("({})", self.matching(&|this| this.expression(ty))),
            3 => self.scoped(|this| format!("({{ {}{} }})", this.statement(), this.expression(ty))),
            4 => {
                let label = self.name("'block");
                self.scoped(|this| {
                    let early = this.pure(|this| this.expression(ty));
                    this.scope.jumps.push(format!("break {label} {early}"));
                    format!("({label}: {{ {}{} }})", this.jump(), this.expression(ty))
                })
            }
            5 if self.dares() => format!("{}.unwrap()", self.expression(&optional)),
            5 => self.form(&["$.unwrap_or(@)"], ty, &optional),
            6 => {
                let option = self.expression(&Type::Option(Box::new(inner.clone())));
                format!(
                    "{option}.map_or({}, {})",
                    self.expression(ty),
                    self.closure(&[&inner], ty)
                )
            }
            7 | 8 => self.pure(|this| this.consumed(ty)),
            9..=12 => self.idiom(ty),
            _ => self.call_for(ty)?,
        })
    }

    pub(super) fn matching(&mut self, arm: &dyn Fn(&mut Self) -> String) -> String {
        let integer = self.integer();
        let (subject, patterns) = match self.below(4) {
            0 => (self.expression(&Type::Kind), &["Kind::A", "Kind::C"][..]),
            1 => (
                self.form(&["(@ % 4, $)"], &integer, &Type::Bool),
                &["(0, true)", "(1..=2, _)", "(_, false)"][..],
            ),
            2 => (
                self.expression(&Type::Option(Box::new(integer))),
                &["Some(0..=3)", "None"][..],
            ),
            _ => (
                self.form(&["@ % 8", "@"], &integer, &integer),
                &["0", "1 | 5", "2..4"][..],
            ),
        };
        let mut text = format!("match {subject} {{ ");
        for pattern in &patterns[self.below(2)..] {
            let guard = match self.one_in(4) {
                true => format!(" if {}", self.pure(Self::condition)),
                false => String::new(),
            };
            text += &format!("{pattern}{guard} => {}, ", arm(self));
        }
        text + &format!("_ => {} }}", arm(self))
    }

    /// An iterator with a few items, and their type.
    pub(super) fn iterator(&mut self) -> (String, Type) {
        if self.one_in(3) {
            return self.adapted();
        }
        let (integer, slice) = (self.integer(), self.pick_any(&self.scope.slices.clone()));
        let (mut text, ty) = match (self.below(6), slice) {
            (0, Some(slice)) if slice.length > 600 => {
                let (start, count) = (self.index(slice.length - 8), self.below(5));
                (
                    format!("{}[{start}..][..{count}].iter().copied()", slice.name),
                    slice.element,
                )
            }
            (1, _) => {
                let (element, length) = (self.number(), 1 + self.below(4));
                let array = self.expression(&Type::Array(Box::new(element.clone()), length));
                (format!("{array}.into_iter()"), element)
            }
            _ => {
                let forms = [
                    "(0..@ % 5)",
                    "(@ % 3..@ % 6)",
                    "(@ % 3..=@ % 4)",
                    "(0..3#)",
                    "(#::MAX - (@ & 3)..=#::MAX)",
                ];
                (self.form(&forms, &integer, &integer), integer.clone())
            }
        };
        text += self.pick(&[
            "",
            "",
            "",
            ".rev()",
            ".step_by(2)",
            ".skip(1)",
            ".take(2)",
            ".rev().step_by(3)",
        ]);
        match self.below(8) {
            0 => (text + ".enumerate()", Type::Tuple(vec![INDEX, ty])),
            1 => (text + ".zip(1..4usize)", Type::Tuple(vec![ty, INDEX])),
            _ => (text, ty),
        }
    }

    /// A value that an iterator ends in.
    fn consumed(&mut self, ty: &Type) -> String {
        let (mut text, item) = self.iterator();
        if self.one_in(4) {
            text += &format!(".filter({})", self.reference_closure(&item));
        }
        let ending = match (self.below(4), ty) {
            (0 | 1, Type::Bool) => format!(
                "{}({})",
                self.pick(&["any", "all"]),
                self.closure(&[&item], ty)
            ),
            (0, Type::Integer(_)) => format!(
                "map({}).{}::<{ty}>()",
                self.closure(&[&item], ty),
                self.pick(&["sum", "product"])
            ),
            (0, Type::Float(_)) if self.floats == Floats::Any => {
                format!("map({}).sum::<{ty}>()", self.closure(&[&item], ty))
            }
            (1, Type::Integer(_)) => format!(
                "map({}).{}().unwrap_or(1)",
                self.closure(&[&item], ty),
                self.pick(&["min", "max"])
            ),
            (2, &INDEX) => format!(
                "position({}).unwrap_or(9)",
                self.closure(&[&item], &Type::Bool)
            ),
            _ => format!(
                "fold({}, {})",
                self.expression(ty),
                self.closure(&[ty, &item], ty)
            ),
        };
        format!("{text}.{ending}")
    }

    /// A call that gives a type, or a part of what one gives.
    fn call_for(&mut self, ty: &Type) -> Option<String> {
        let mut fitting = self.scope.callees.clone();
        fitting.retain(|callee| callee.result.has(&|part| part == ty));
        let callee = self.pick_any(&fitting)?;
        let call = self.call(&callee)?;
        Some(self.descend(call, &callee.result, &|part| part == ty).0)
    }

    /// A call, unless the scope lacks an argument for it.
    pub(super) fn call(&mut self, callee: &Callee) -> Option<String> {
        let mut arguments: Vec<_> = callee
            .parameters
            .iter()
            .map(|ty| self.expression(ty))
            .collect();
        if let Some(element) = &callee.takes_slice {
            let mut slices = self.scope.slices.iter();
            arguments.push(
                slices
                    .find(|slice| slice.element == *element && slice.length > 600)?
                    .name
                    .to_owned(),
            );
        }
        if let Some(changed) = &callee.changes {
            arguments.push(format!("&mut {}", self.place(&|ty| ty == changed, true)?.0));
        }
        Some(match callee.name.strip_prefix('.') {
            Some(method) => format!("{}.{method}({})", arguments[0], arguments[1..].join(", ")),
            None => format!("{}({})", callee.name, arguments.join(", ")),
        })
    }
}
