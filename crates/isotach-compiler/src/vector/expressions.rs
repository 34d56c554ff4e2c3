//! Values and locals, in the form that their shapes call for.

use super::Emitter;
use super::held::{Held, Parts};
use super::numbers::Test;
use crate::analysis::shapes::Shape;
use crate::frame;
use crate::ir::prim::{Binary, Type, Unary};
use crate::ir::{Expression, Operand, Value};
use crate::native::code::{Kind, Op, Reg};

impl Emitter<'_> {
    /// Writes a `Let`.
    pub(super) fn define(&mut self, value: Value, expression: &Expression) {
        self.definitions.note(value, expression);
        if let Expression::Cast(_, a) = *expression
            && let Some(held) = self.quick_cast(value, a)
        {
            return self.values.set(value.id, held);
        }
        let held = match (*expression, self.shape(value.into())) {
            (Expression::Select(Operand::Constant(_, holds), a, b), _) => {
                self.held(if holds != 0 { a } else { b })
            }
            (Expression::Lane, _) => Held::Linear(self.writer.word(0), self.writer.word(1)),
            (Expression::Get(slot), _) => self.get(
                self.locals
                    .get(slot.local)
                    .expect("a local is set before it is read"),
            ),
            (Expression::Load(ty, place), Shape::Uniform) => {
                Held::Uniform(self.load_scalar(value, ty, &place))
            }
            (Expression::Load(ty, place), _) => Held::Varying(self.load(ty, &place)),
            (Expression::Atomic(op, place, operand, expected), _) => {
                self.atomic(value, op, &place, operand, expected)
            }
            (_, Shape::Uniform) => Held::Uniform(self.uniform(expression)),
            (_, Shape::Affine(step)) => {
                Held::Linear(self.uniform(expression), self.writer.word(step))
            }
            (_, Shape::Strided) => Held::Linear(self.uniform(expression), self.stride(expression)),
            (_, Shape::Varying) if value.ty == Type::Bool => {
                Held::Varying(self.condition(expression))
            }
            (_, Shape::Varying) => Held::Varying(self.varying(value.ty, expression)),
        };
        self.values.set(value.id, held);
    }

    /// An expression of scalars, or the first lane of a linear one.
    fn uniform(&mut self, expression: &Expression) -> Reg {
        let (mut operands, mut count) = ([Reg::NONE; 3], 0);
        expression.operands(&mut |&operand| {
            operands[count] = self.scalar(operand);
            count += 1;
        });
        match *expression {
            Expression::Word(word) => {
                let arguments = self.writer.fixed_word(Reg::FRAME, frame::ARGUMENTS);
                self.writer.fixed_word(arguments, word)
            }
            Expression::Cast(to, a) => self.writer.convert(a.ty(), to, 1, operands[0]),
            _ => self.on_registers(expression, 1, operands),
        }
    }

    /// An expression on one register for each operand, all with lanes of one width.
    fn on_registers(&mut self, expression: &Expression, lanes: usize, [a, b, c]: [Reg; 3]) -> Reg {
        let writer = &mut *self.writer;
        match *expression {
            Expression::Unary(op, x) => writer.operation(op, x.ty(), lanes, a),
            Expression::Binary(op, x, _) => writer.arithmetic(op, x.ty(), lanes, a, b),
            Expression::Fused(x, ..) => writer.fused(Kind::of(x.ty(), lanes), a, b, c),
            Expression::Compare(test, x, _) => {
                writer.compare(Test(test, Kind::of(x.ty(), lanes), a, b))
            }
            Expression::Select(_, x, _) => writer.select(Kind::of(x.ty(), lanes), a, b, c),
            Expression::Reinterpret(to, _) => {
                let bits = writer.reinterpret(Kind::of(to, lanes), a);
                writer.wrap(to, lanes, bits)
            }
            _ => unreachable!("the rest is not arithmetic"),
        }
    }

    /// What each lane adds to a linear expression.
    fn stride(&mut self, expression: &Expression) -> Reg {
        let (mut steps, mut count) = ([Reg::NONE; 3], 0);
        expression.operands(&mut |&operand| {
            // A factor, a count of bits or a condition acts on the step as it does on the number.
            let is_parameter = match *expression {
                Expression::Binary(Binary::Mul | Binary::Shl, ..) => {
                    self.shape(operand) == Shape::Uniform
                }
                _ => operand.ty() == Type::Bool,
            };
            steps[count] = if is_parameter {
                self.scalar(operand)
            } else {
                self.step(operand)
            };
            count += 1;
        });
        match expression {
            Expression::Cast(..) => steps[0],
            _ => self.on_registers(expression, 1, steps),
        }
    }

    /// An expression, of this type, that differs from lane to lane.
    pub(super) fn varying(&mut self, ty: Type, expression: &Expression) -> Parts {
        match *expression {
            Expression::Cast(_, a) => match self.held(a) {
                linear @ Held::Linear(..) if ty.is_integer() => {
                    let kind = self.kind(ty);
                    self.spread(kind, linear)
                        .map(|_, part| self.writer.wrap(ty, kind.lanes(), part))
                }
                _ => {
                    let parts = self.vector(a);
                    self.cast(a.ty(), ty, parts)
                }
            },
            Expression::Binary(op @ (Binary::Div | Binary::Rem), a, b) if ty.is_integer() => {
                self.divide(op, a, b)
            }
            _ => {
                let kind = self.kind(ty);
                let (mut operands, mut count) = ([[Reg::NONE; super::MOST_PARTS]; 3], 0);
                expression.operands(&mut |&operand| {
                    let parts = if operand.ty() == Type::Bool {
                        self.mask(operand, kind.is_wide())
                    } else {
                        self.vector(operand)
                    };
                    operands[count] = parts.regs;
                    count += 1;
                });
                let ([a, b, c], lanes) = (operands, kind.lanes());
                Parts::build(self.width / lanes, kind.is_wide(), |k| {
                    self.on_registers(expression, lanes, [a[k], b[k], c[k]])
                })
            }
        }
    }

    /// The same for a `bool`.
    pub(super) fn condition(&mut self, expression: &Expression) -> Parts {
        let mut is_wide = None;
        expression.operands(&mut |&operand| {
            if let Held::Varying(masks) = self.held(operand) {
                is_wide = Some(
                    is_wide
                        .filter(|&first| first == self.is_wide)
                        .unwrap_or(masks.is_wide),
                );
            }
        });
        let is_wide = is_wide.unwrap_or(self.is_wide);
        let kind = self.mask_kind(is_wide);
        match *expression {
            Expression::Compare(_, a, _) => self.varying(a.ty(), expression),
            Expression::Unary(Unary::Not, a) => self
                .mask(a, is_wide)
                .map(|_, part| self.writer.not(kind, part)),
            Expression::Binary(op, a, b) => {
                let (a, b) = (self.mask(a, is_wide), self.mask(b, is_wide));
                a.map(|k, part| match op {
                    Binary::And => self.writer.both(kind, part, b.regs[k]),
                    _ => self.writer.binary(
                        if op == Binary::Or { Op::Or } else { Op::Xor },
                        kind,
                        part,
                        b.regs[k],
                    ),
                })
            }
            Expression::Select(condition, a, b) => {
                let [condition, a, b] =
                    [condition, a, b].map(|operand| self.mask(operand, is_wide));
                self.blend(kind, condition, a, b)
            }
            _ => unreachable!("nothing else gives a `bool`"),
        }
    }

    /// `a` where the masks are set, and elsewhere `b`.
    pub(super) fn blend(&mut self, kind: Kind, masks: Parts, a: Parts, b: Parts) -> Parts {
        masks.map(|k, mask| {
            if !kind.is_mask {
                return self.writer.select(kind, mask, a.regs[k], b.regs[k]);
            }
            let (new, old) = (
                self.writer.both(kind, mask, a.regs[k]),
                self.writer.binary(Op::AndNot, kind, b.regs[k], mask),
            );
            self.writer.binary(Op::Or, kind, new, old)
        })
    }

    /// New variables for a number of a shape.
    pub(super) fn declare(&mut self, ty: Type, shape: Shape) -> Held {
        match shape {
            Shape::Uniform => Held::Uniform(self.writer.variable(Kind::scalar(ty))),
            Shape::Affine(step) => {
                Held::Linear(self.writer.variable(Kind::WORD), self.writer.word(step))
            }
            _ if ty == Type::Bool => Held::Varying(self.variables(self.mask_kind(self.is_wide))),
            _ => Held::Varying(self.variables(self.kind(ty))),
        }
    }

    /// What variables hold now.
    pub(super) fn get(&mut self, variables: Held) -> Held {
        match variables {
            Held::Uniform(variable) => Held::Uniform(self.writer.get(variable)),
            Held::Linear(variable, step) => Held::Linear(self.writer.get(variable), step),
            Held::Varying(parts) => Held::Varying(self.get_all(parts)),
        }
    }

    /// Writes to variables: in all lanes or, if `is_partial`, in those that run.
    pub(super) fn set(&mut self, variables: Held, value: Operand, is_partial: bool) {
        let variables = match variables {
            Held::Varying(parts) => parts,
            Held::Uniform(variable) | Held::Linear(variable, _) => {
                let scalar = self.scalar(value);
                return self.writer.set(variable, scalar);
            }
        };
        let (kind, mut new) = match value.ty() {
            Type::Bool => (
                self.mask_kind(variables.is_wide),
                self.mask(value, variables.is_wide),
            ),
            ty => (self.kind(ty), self.vector(value)),
        };
        if is_partial && let Some(active) = self.active_as(variables.is_wide) {
            let old = self.get_all(variables);
            new = self.blend(kind, active, new, old);
        }
        self.set_all(variables, new);
    }
}
