//! Writing files whole or not at all.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use isotach_files::Writer;

use crate::sparse::Csr;

/// Writes a matrix as a general coordinate file, gzipped if the name ends in `.gz`.
///
/// Every value reads back exactly, so all must be finite. A file that is there already is replaced
/// only once the new one is complete, and never if it is read-only. A pipe, a device or an open
/// descriptor such as `/dev/stdout` is written through.
pub fn write_matrix(path: impl AsRef<Path>, matrix: &Csr) -> io::Result<()> {
    check_finite(matrix.arrays().2)?;
    write(path.as_ref(), &|out| {
        writeln!(out, "%%MatrixMarket matrix coordinate real general")?;
        writeln!(
            out,
            "{} {} {}",
            matrix.rows(),
            matrix.cols(),
            matrix.nonzeros()
        )?;
        matrix
            .entries()
            .try_for_each(|(row, col, value)| writeln!(out, "{} {} {value:?}", row + 1, col + 1))
    })
}

/// Writes a vector as an array file of one column, in the manner of [`write_matrix`].
pub fn write_vector(path: impl AsRef<Path>, vector: &[f64]) -> io::Result<()> {
    check_finite(vector)?;
    write(path.as_ref(), &|out| {
        writeln!(
            out,
            "%%MatrixMarket matrix array real general\n{} 1",
            vector.len()
        )?;
        vector
            .iter()
            .try_for_each(|value| writeln!(out, "{value:?}"))
    })
}

/// It comes first, since what has gone into a pipe cannot be taken back.
fn check_finite(values: &[f64]) -> io::Result<()> {
    match values.iter().find(|value| !value.is_finite()) {
        None => Ok(()),
        Some(value) => Err(io::Error::new(
            ErrorKind::InvalidInput,
            format!("a Matrix Market file cannot hold {value}"),
        )),
    }
}

fn write(path: &Path, contents: &dyn Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let buffered = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        contents(&mut out)?;
        out.flush()
    };
    let mut file = Writer::create(path)?;
    if (path.extension()).is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
        let mut encoder = GzEncoder::new(&mut file, Compression::fast());
        buffered(&mut encoder)?;
        encoder.try_finish()?;
    } else {
        buffered(&mut file)?;
    }
    file.finish()
}
