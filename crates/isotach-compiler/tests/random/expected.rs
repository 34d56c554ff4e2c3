//! What the interpreter makes of a whole case, to compare with what a GPU does.

use isotach_compiler::ir::fault::Fault;
use isotach_compiler::ir::interpret::Interpreter;

use crate::case::Case;
use crate::numbers::{Column, compare};

/// How a launch fails.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// At the item with this position.
    Item(usize, Fault),
    /// In a join. Which of those fails first is not specified.
    Reducer,
}

/// What a launch that does not fail leaves.
pub struct Left {
    /// The bytes of each of the case's buffers.
    pub buffers: Vec<Vec<u8>>,
    /// Those of its result, if it reduces.
    pub result: Vec<u8>,
}

impl Case {
    /// The range's length along each axis.
    pub fn extents(&self) -> Vec<usize> {
        Vec::from_iter((0..self.program.rank).map(|axis| self.span.extent(axis) as usize))
    }

    /// Runs it in the interpreter, with all the scratch that it needs.
    pub fn interpret(&self) -> Result<Left, Failure> {
        let (mut words, mut scratch) = (self.words.clone(), vec![0; 1 << 20]);
        let mut buffers = Vec::from_iter(self.buffers.iter().map(|buffer| buffer.bytes.clone()));
        for (buffer, bytes) in self.buffers.iter().zip(&mut buffers) {
            words[buffer.word] = (bytes.as_mut_ptr().expose_provenance() + buffer.origin) as u64;
        }
        // SAFETY: the generator puts each access behind its check, and the words point to these buffers.
        let mut interpreter =
            unsafe { Interpreter::new(&self.program, words.as_ptr(), &raw mut scratch[..]) };
        let item = |position| {
            (interpreter.item(&self.span.indices(position)))
                .map_err(|fault| Failure::Item(position, fault))
        };
        let values: Vec<_> = (0..self.span.items()).map(item).collect::<Result<_, _>>()?;
        let mut result = Vec::new();
        if let Some(reducer) = &self.program.reducer {
            let leaves = interpreter
                .reduce(reducer, &values)
                .or(Err(Failure::Reducer))?;
            result.resize(reducer.size, 0);
            for (column, bits) in Column::of_structs(&reducer.leaves, reducer.size, 1)
                .iter()
                .zip(leaves)
            {
                column.set(&mut result, 0, bits);
            }
        }
        Ok(Left { buffers, result })
    }

    /// Says how an outcome differs from the interpreter's.
    pub fn judge(&self, found: Result<Left, Failure>) -> Result<(), String> {
        let (expected, found) = match (self.interpret(), found) {
            (Ok(expected), Ok(found)) => (expected, found),
            (expected, found) if expected.as_ref().err() == found.as_ref().err() => return Ok(()),
            (expected, found) => {
                return Err(format!(
                    "{:?} fails in place of {:?}",
                    found.err(),
                    expected.err()
                ));
            }
        };
        for ((buffer, expected), found) in self
            .buffers
            .iter()
            .zip(&expected.buffers)
            .zip(&found.buffers)
        {
            compare(expected, found, &buffer.columns, &|_| true)
                .map_err(|flaw| format!("in m{}, {flaw}", buffer.memory))?;
        }
        let columns = (self.program.reducer.iter())
            .flat_map(|one| Column::of_structs(&one.leaves, one.size, 1));
        compare(
            &expected.result,
            &found.result,
            &Vec::from_iter(columns),
            &|_| true,
        )
        .map_err(|flaw| format!("in the result, {flaw}"))
    }
}
