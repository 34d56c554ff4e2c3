//! The named arrays of a dataset.

use std::fmt;
use std::io::Write;

use isotach::__private::download_box;
use isotach::prelude::*;

use crate::Storable;
use crate::failure::{Failure, check_names, quoted};
use crate::pieces::{pieces, whole};
use crate::storable::{Encoding, Kind, Scalar, spread};

/// Writes a field's bytes, with the first axis as the fastest.
type Contents<'a> = Box<dyn Fn(&mut dyn Write) -> Result<(), Failure> + 'a>;

/// Some components at each point or cell.
pub struct Field<'a> {
    pub name: String,
    scalar: Scalar,
    pub components: usize,
    /// The shape of each input. There is at least one.
    shapes: Vec<Vec<usize>>,
    pub write: Contents<'a>,
}

impl<'a> Field<'a> {
    /// A field with the components of all the inputs in turn. Zeros bring them up to `least`.
    pub fn new<T: Storable, const N: usize, const INPUTS: usize>(
        name: &str,
        inputs: [impl Input<T, N> + 'a; INPUTS],
        least: usize,
    ) -> Self {
        const { assert!(INPUTS * size_of::<T>() > 0, "a field needs a component") };
        let components = match INPUTS * size_of::<T>() / T::SCALAR.real_bytes() {
            2 if T::SCALAR.kind != Kind::Complex => 3,
            given => given.max(least),
        };
        let (size, stride) = (size_of::<T>(), components * T::SCALAR.real_bytes());
        let shapes = inputs.iter().map(|input| input.shape().to_vec()).collect();
        let write = move |sink: &mut dyn Write| {
            let order = Layout::ColumnMajor;
            for piece in pieces::<T, N>(whole(inputs[0].shape()), order) {
                let mut tuples = Vec::new();
                for (k, input) in inputs.iter().enumerate() {
                    let elements = download_box(input, piece.clone(), order)?;
                    if size == stride {
                        sink.write_all(T::as_bytes(&elements))?;
                    } else {
                        tuples.resize(elements.len() * stride, 0);
                        spread(
                            T::as_bytes(&elements),
                            size,
                            &mut tuples[k * size..],
                            stride,
                        );
                    }
                }
                sink.write_all(&tuples)?;
            }
            Ok(())
        };
        Self {
            name: name.to_owned(),
            scalar: T::SCALAR,
            components,
            shapes,
            write: Box::new(write),
        }
    }

    /// `len` whole numbers, from `first` up.
    pub fn counting(name: &str, first: usize, len: usize) -> Self {
        let write = move |sink: &mut dyn Write| {
            for [piece] in pieces::<usize, 1>(whole([len]), Layout::RowMajor) {
                let numbers = Vec::from_iter(first + piece.start..first + piece.end);
                sink.write_all(usize::as_bytes(&numbers))?;
            }
            Ok(())
        };
        Self {
            name: name.to_owned(),
            scalar: isize::SCALAR,
            components: 1,
            shapes: vec![vec![len]],
            write: Box::new(write),
        }
    }

    /// Its points or cells.
    pub fn tuples(&self) -> usize {
        self.shapes[0].iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.tuples() * self.components * self.scalar.real_bytes()
    }

    /// What VTK calls the type of a component.
    pub fn type_name(&self) -> String {
        let kind = match self.scalar.kind {
            Kind::Signed => "Int",
            Kind::Bool | Kind::Unsigned => "UInt",
            Kind::Float | Kind::Complex => "Float",
        };
        format!("{kind}{}", 8 * self.scalar.real_bytes())
    }
}

impl fmt::Debug for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

/// Checks the fields' names, and that each has the shape that `owner` needs.
pub fn check(fields: &[Field<'_>], shape: &[usize], owner: &str) -> Result<(), Failure> {
    check_names(fields.iter().map(|field| field.name.as_str()))?;
    for Field { name, shapes, .. } in fields {
        check_text(name)?;
        if let Some(other) = shapes.iter().find(|&other| other != shape) {
            return Err(Failure::argument(format!(
                "the field {} has the shape {other:?}, but {owner} {shape:?}; slice it to match",
                quoted(name)
            )));
        }
    }
    Ok(())
}

/// Refuses the characters that XML cannot hold, even with an escape.
pub fn check_text(name: &str) -> Result<(), Failure> {
    let is_barred =
        |c: &char| (*c < ' ' && !"\t\n\r".contains(*c)) || "\u{fffe}\u{ffff}".contains(*c);
    match name.chars().find(is_barred) {
        Some(c) => Err(Failure::argument(format!(
            "the name {} has the character {c:?}, which XML cannot hold",
            quoted(name)
        ))),
        None => Ok(()),
    }
}
