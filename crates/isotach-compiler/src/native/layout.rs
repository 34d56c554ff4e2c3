//! Moves rare code behind the rest, so that the usual path takes no branch to get past it.

use super::code::Label;
use super::{Assembler, Placed};

/// A call of the assembler that has been put off.
enum Step {
    Encode(Placed),
    Test(Placed),
    /// Its condition is 0 for that of the latest test, and 1 for the opposite.
    Jump(Option<u8>, Label),
    Bind(Label),
}

/// Stands before an [`Assembler`], and has its methods.
pub struct Layout<'a> {
    assembler: &'a mut dyn Assembler,
    /// While it is given rare code, the label at which that ends.
    until: Option<Label>,
    rare: Vec<Step>,
}

impl<'a> Layout<'a> {
    pub fn new(assembler: &'a mut dyn Assembler) -> Self {
        Self {
            assembler,
            until: None,
            rare: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn encode(&mut self, instruction: &Placed) {
        match self.until {
            Some(_) => self.rare.push(Step::Encode(*instruction)),
            None => self.assembler.encode(instruction),
        }
    }

    pub fn test(&mut self, branch: &Placed) -> u8 {
        if self.until.is_none() {
            return self.assembler.test(branch);
        }
        self.rare.push(Step::Test(*branch));
        0
    }

    pub fn jump(&mut self, condition: Option<u8>, to: Label) {
        match self.until {
            Some(_) => self.rare.push(Step::Jump(condition, to)),
            None => self.assembler.jump(condition, to),
        }
    }

    /// Jumps, under a condition, past the rare code that follows. That gets the `unused` label.
    pub fn skip_rare(&mut self, condition: u8, to: Label, unused: Label) {
        self.assembler.jump(Some(condition ^ 1), unused);
        self.rare.push(Step::Bind(unused));
        self.until = Some(to);
    }

    pub fn bind(&mut self, label: Label, is_hot: bool) {
        if self.until.take_if(|end| *end == label).is_some() {
            let goes_on = !matches!(self.rare.last(), Some(Step::Jump(None, _)));
            self.rare.extend(goes_on.then_some(Step::Jump(None, label)));
        }
        match self.until {
            Some(_) => self.rare.push(Step::Bind(label)),
            None => self.assembler.bind(label, is_hot),
        }
    }

    /// Assembles the rare code. The rest has ended with a jump or a return.
    pub fn finish(self) {
        let (assembler, mut tested) = (self.assembler, 0);
        for step in self.rare {
            match step {
                Step::Encode(instruction) => assembler.encode(&instruction),
                Step::Test(branch) => tested = assembler.test(&branch),
                Step::Jump(condition, to) => assembler.jump(condition.map(|it| it ^ tested), to),
                Step::Bind(label) => assembler.bind(label, false),
            }
        }
    }
}
