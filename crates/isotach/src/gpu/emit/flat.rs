//! Control flow with no nesting but that of loops, for code that is [too deep](super::nesting).
//!
//! Every jump goes forwards, so a variable can stand for it: `skip` is 0 while the thread runs, and
//! otherwise the number of the point that it is on its way to. Statements lie in *stretches* under
//! `if (skip == 0u)`, and one that may jump is the last of its stretch.
//!
//! ```text
//! if c { a } else { b }     if (skip == 0u) { if (!c) { skip = 1u; } }
//!                           if (skip == 0u) { a; skip = 2u; }
//!                           if (skip == 1u) { skip = 0u; }
//!                           if (skip == 0u) { b; }
//!                           if (skip == 2u) { skip = 0u; }
//! ```

use std::collections::HashMap;

use super::Emitter;
use isotach_compiler::ir::visit::can_fail;
use isotach_compiler::ir::{Operand, Statement};

/// The point that a failure skips to, which is past all others.
const END: u32 = u32::MAX;

/// Flat code while it is written.
pub struct Flat {
    /// Its variable.
    skip: String,
    /// The points so far.
    points: u32,
    /// The point at the end of each open block and loop, by its label.
    ends: HashMap<usize, u32>,
    /// Where the open stretch's statements begin in the function's text.
    stretch: Option<usize>,
    /// The declarations that have been taken out of stretches, so that later ones can see them.
    declarations: String,
}

impl Flat {
    fn new_point(&mut self) -> u32 {
        self.points += 1;
        self.points
    }

    fn jump(&self, point: u32) -> String {
        format!("{} = {point}u;", self.skip)
    }

    /// The statement that follows a failure.
    pub fn give_up(&self) -> String {
        self.jump(END)
    }

    /// A stretch's lines, with its own declarations taken out.
    fn hoist(&mut self, lines: &str) -> String {
        let (mut rest, mut depth) = (String::new(), 0);
        for line in lines.lines().map(str::trim) {
            let declared = (line.strip_prefix("let ").or(line.strip_prefix("var ")))
                .filter(|_| depth == 0)
                .and_then(|declaration| declaration.strip_suffix(';')?.split_once(": "));
            match declared.map(|(name, ty)| (name, ty, ty.split_once(" = "))) {
                Some((name, _, Some((ty, value)))) => {
                    self.declarations += &format!("var {name}: {ty};\n");
                    rest += &format!("{name} = {value};\n");
                }
                Some((name, ty, None)) => self.declarations += &format!("var {name}: {ty};\n"),
                None => rest.extend([line, "\n"]),
            }
            depth = depth + line.matches('{').count() - line.matches('}').count();
        }
        rest
    }
}

impl Emitter<'_> {
    fn flat(&mut self) -> &mut Flat {
        self.body.flat.as_mut().expect("the code is flat")
    }

    /// Writes a block that no `Break` leaves, flat if it has to be.
    pub(super) fn closed_block(&mut self, block: &[Statement]) {
        if !self.is_deep(block) {
            return self.block(block);
        }
        let skip = self.fresh("skip");
        self.line(format!("var {skip}: u32 = 0u;"));
        let outer = self.body.flat.replace(Flat {
            skip: skip.clone(),
            points: 0,
            ends: HashMap::new(),
            stretch: None,
            declarations: String::new(),
        });
        self.flat_scope(block);
        self.body.flat = outer;
        if can_fail(block, &self.program.functions) {
            let give_up = self.give_up();
            self.line(format!("if ({skip} != 0u) {{ {give_up} }}"));
        }
    }

    /// Writes a flat block after the declarations of all its stretches.
    fn flat_scope(&mut self, block: &[Statement]) {
        let start = self.body.text.len();
        let outer = std::mem::take(&mut self.flat().declarations);
        self.block(block);
        self.end_stretch();
        let own = std::mem::replace(&mut self.flat().declarations, outer);
        self.body.text.insert_str(start, &own);
    }

    fn begin_stretch(&mut self) {
        let here = self.body.text.len();
        self.flat().stretch.get_or_insert(here);
    }

    fn end_stretch(&mut self) {
        let Some(start) = self.flat().stretch.take() else {
            return;
        };
        let lines = self.body.text.split_off(start);
        let (lines, skip) = (self.flat().hoist(&lines), self.flat().skip.clone());
        if !lines.is_empty() {
            self.line(format!("if ({skip} == 0u) {{\n{lines}}}"));
        }
    }

    /// Writes a statement that may jump.
    fn jump(&mut self, statement: String) {
        self.begin_stretch();
        self.line(statement);
        self.end_stretch();
    }

    fn arrive(&mut self, point: u32) {
        self.end_stretch();
        let skip = self.flat().skip.clone();
        self.line(format!("if ({skip} == {point}u) {{ {skip} = 0u; }}"));
    }

    /// Writes a statement of a flat block.
    pub(super) fn flat_step(&mut self, statement: &Statement) {
        self.begin_stretch();
        if self.is_shallow_and_closed(statement) {
            let flat = self.body.flat.take();
            self.step(statement);
            self.body.flat = flat;
            return;
        }
        self.step(statement);
        self.end_stretch();
    }

    /// Writes a statement that branches, if it is one and the code is flat.
    pub(super) fn flat_statement(&mut self, statement: &Statement) -> bool {
        match statement {
            _ if self.body.flat.is_none() => return false,
            Statement::If {
                condition,
                then,
                otherwise,
            } => self.flat_branch(*condition, then, otherwise),
            Statement::Block { label, body } | Statement::Loop { label, body } => {
                let end = self.flat().new_point();
                self.flat().ends.insert(*label, end);
                if matches!(statement, Statement::Loop { .. }) {
                    self.flat_loop(body);
                } else {
                    self.block(body);
                }
                self.arrive(end);
            }
            Statement::Break(label) => {
                let flat = self.flat();
                let jump = flat.jump(flat.ends[label]);
                self.jump(jump);
            }
            _ => return false,
        }
        true
    }

    /// A thread that is skipping the loop passes through it once.
    fn flat_loop(&mut self, body: &[Statement]) {
        self.end_stretch();
        self.line("for (;;) {");
        self.flat_scope(body);
        self.settle_before_next_turn(body);
        let skip = self.flat().skip.clone();
        self.line(format!("if ({skip} != 0u) {{ break; }}\n}}"));
    }

    fn flat_branch(&mut self, condition: Operand, then: &[Statement], otherwise: &[Statement]) {
        let (condition, before) = (self.operand(condition), self.body.team);
        let [middle, end] = [(); 2].map(|()| self.flat().new_point());
        let [to_middle, to_end] = [middle, end].map(|point| self.flat().jump(point));
        self.jump(format!("if (!{condition}) {{ {to_middle} }}"));
        self.block(then);
        if !otherwise.is_empty() {
            self.jump(to_end);
        }
        self.arrive(middle);
        let after = std::mem::replace(&mut self.body.team, before);
        if !otherwise.is_empty() {
            self.block(otherwise);
            self.arrive(end);
        }
        self.body.team = self.body.team.zip(after).map(|(a, b)| a.or(b));
    }
}
