//! Particles, as VTK's polygonal data with a vertex for each.

use std::path::Path;

use isotach::prelude::*;

use super::field::{self, Field};
use super::file::{Document, check_extension};
use super::series::{Dataset, Saving};
use crate::Storable;
use crate::failure::{Failure, writing};

/// Points in space with fields on them, for a `.vtp` file.
#[derive(Debug)]
#[must_use = "nothing is written until `save`"]
pub struct Particles<'a> {
    positions: Field<'a>,
    fields: Vec<Field<'a>>,
}

impl<'a> Particles<'a> {
    /// Takes a position for each particle, such as a `[f64; 3]` or a `[f32; 2]`.
    pub fn new<T: Storable>(positions: impl Input<T> + 'a) -> Self {
        Self::from_coordinates([positions])
    }

    /// Takes positions whose coordinates are in separate buffers, such as `[&x, &y, &z]`.
    pub fn from_coordinates<T: Storable, const AXES: usize>(
        coordinates: [impl Input<T> + 'a; AXES],
    ) -> Self {
        Self {
            positions: Field::new("positions", coordinates, 3),
            fields: Vec::new(),
        }
    }

    /// Adds a field with an element for each particle.
    pub fn field<T: Storable>(self, name: &str, data: impl Input<T> + 'a) -> Self {
        self.vector(name, [data])
    }

    /// Adds a field whose components are in separate buffers, such as `[&u, &v, &w]`.
    pub fn vector<T: Storable, const COMPONENTS: usize>(
        mut self,
        name: &str,
        components: [impl Input<T> + 'a; COMPONENTS],
    ) -> Self {
        self.fields.push(Field::new(name, components, 1));
        self
    }

    /// Writes a `.vtp` file. It waits for the work that writes the positions and the fields.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        writing(path, || Ok(self.write(path)?.finish()?))
    }
}

impl Dataset for Particles<'_> {}

impl Saving for Particles<'_> {
    const EXTENSION: &'static str = "vtp";

    fn write(&self, path: &Path) -> Result<isotach_files::Writer, Failure> {
        check_extension(path, Self::EXTENSION)?;
        let (count, axes) = (self.positions.tuples(), self.positions.components);
        if axes > 3 {
            return Err(Failure::argument(format!(
                "a position has {axes} coordinates, and at most 3 are allowed"
            )));
        }
        let positions = std::slice::from_ref(&self.positions);
        field::check(positions, &[count], "its first coordinate has")?;
        field::check(&self.fields, &[count], "the positions have")?;
        // ParaView draws cells, and not points. Each vertex is a cell of one point.
        let vertices = [
            Field::counting("connectivity", 0, count),
            Field::counting("offsets", 1, count),
        ];
        let count = count.to_string();
        Document::create(path, "PolyData", &[])?.close_with_piece(
            &[("NumberOfPoints", &count), ("NumberOfVerts", &count)],
            &[
                ("PointData", &self.fields),
                ("Points", positions),
                ("Verts", &vertices),
            ],
        )
    }
}
