//! Uniform grids, which VTK calls image data.

use std::path::Path;

use isotach::prelude::*;

use super::field::{self, Field};
use super::file::{Document, check_extension};
use super::series::{Dataset, Saving};
use crate::Storable;
use crate::failure::{Failure, writing};

/// Fields on a uniform grid of one, two or three axes, for a `.vti` file.
///
/// Element `[i, j, k]` is at `i` along x, `j` along y and `k` along z, in either layout.
#[derive(Debug)]
#[must_use = "nothing is written until `save`"]
pub struct Grid<'a, const N: usize> {
    shape: [usize; N],
    is_of_cells: bool,
    origin: [f64; N],
    spacing: [f64; N],
    fields: Vec<Field<'a>>,
}

impl<'a, const N: usize> Grid<'a, N> {
    /// A grid with a value at each of so many points. They are 1 apart, and the first is at 0.
    pub fn new(points: [usize; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "a VTK grid has one, two or three axes") };
        Self {
            shape: points,
            is_of_cells: false,
            origin: [0.0; N],
            spacing: [1.0; N],
            fields: Vec::new(),
        }
    }

    /// A grid with a value in each of so many cells. The origin is the first cell's corner.
    pub fn of_cells(cells: [usize; N]) -> Self {
        Self {
            is_of_cells: true,
            ..Self::new(cells)
        }
    }

    /// Sets where the grid starts.
    pub fn origin(self, origin: [f64; N]) -> Self {
        Self { origin, ..self }
    }

    /// Sets the distance between neighbours along each axis.
    pub fn spacing(self, spacing: [f64; N]) -> Self {
        Self { spacing, ..self }
    }

    /// Adds a field with the grid's shape.
    pub fn field<T: Storable>(self, name: &str, data: impl Input<T, N> + 'a) -> Self {
        self.vector(name, [data])
    }

    /// Adds a field whose components are in separate buffers, such as `[&u, &v, &w]`.
    pub fn vector<T: Storable, const COMPONENTS: usize>(
        mut self,
        name: &str,
        components: [impl Input<T, N> + 'a; COMPONENTS],
    ) -> Self {
        self.fields.push(Field::new(name, components, 1));
        self
    }

    /// Writes a `.vti` file. It waits for the work that writes the fields.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        writing(path, || Ok(self.write(path)?.finish()?))
    }

    fn check(&self) -> Result<(), Failure> {
        let (shape, origin, spacing) = (self.shape, self.origin, self.spacing);
        // VTK counts along an axis in 32 bits.
        if !shape.iter().all(|n| (1..i32::MAX as usize).contains(n)) {
            return Err(Failure::argument(format!(
                "the grid has the shape {shape:?}, but each extent must be from 1 to 2³¹ − 2"
            )));
        }
        let is_finite = origin.iter().chain(&spacing).all(|x| x.is_finite());
        if !is_finite || spacing.iter().any(|&step| step <= 0.0) {
            return Err(Failure::argument(format!(
                "the grid has the origin {origin:?} and the spacing {spacing:?}, but both must be finite, and the spacing above 0"
            )));
        }
        field::check(&self.fields, &shape, "the grid has")
    }
}

/// The words for x, y and z, with `absent` for the axes that the grid lacks.
fn three<const N: usize>(words: [String; N], absent: &str) -> String {
    [0, 1, 2]
        .map(|axis| words.get(axis).map_or(absent, String::as_str))
        .join(" ")
}

impl<const N: usize> Dataset for Grid<'_, N> {}

impl<const N: usize> Saving for Grid<'_, N> {
    const EXTENSION: &'static str = "vti";

    fn write(&self, path: &Path) -> Result<isotach_files::Writer, Failure> {
        check_extension(path, Self::EXTENSION)?;
        self.check()?;
        let last = self.shape.map(|n| n - usize::from(!self.is_of_cells));
        let extent = three(last.map(|last| format!("0 {last}")), "0 0");
        let text = |number: f64| format!("{number:?}");
        let geometry = [
            ("WholeExtent", &*extent),
            ("Origin", &three(self.origin.map(text), "0")),
            ("Spacing", &three(self.spacing.map(text), "1")),
        ];
        let place = if self.is_of_cells {
            "CellData"
        } else {
            "PointData"
        };
        Document::create(path, "ImageData", &geometry)?
            .close_with_piece(&[("Extent", &extent)], &[(place, &self.fields)])
    }
}
