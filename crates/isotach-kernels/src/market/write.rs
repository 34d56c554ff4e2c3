//! Writing files whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::sparse::Csr;

/// Writes a matrix as a general coordinate file, gzipped if the name ends in `.gz`.
///
/// Every value reads back exactly, so all must be finite. A file that is there already is replaced
/// only once the new one is complete.
pub fn write_matrix(path: impl AsRef<Path>, matrix: &Csr) -> io::Result<()> {
    replace(path.as_ref(), &|out| {
        writeln!(out, "%%MatrixMarket matrix coordinate real general")?;
        writeln!(
            out,
            "{} {} {}",
            matrix.rows(),
            matrix.cols(),
            matrix.nonzeros()
        )?;
        matrix.entries().try_for_each(|(row, col, value)| {
            writeln!(out, "{} {} {:?}", row + 1, col + 1, finite(value)?)
        })
    })
}

/// Writes a vector as an array file of one column, in the manner of [`write_matrix`].
pub fn write_vector(path: impl AsRef<Path>, vector: &[f64]) -> io::Result<()> {
    replace(path.as_ref(), &|out| {
        writeln!(
            out,
            "%%MatrixMarket matrix array real general\n{} 1",
            vector.len()
        )?;
        vector
            .iter()
            .try_for_each(|&value| writeln!(out, "{:?}", finite(value)?))
    })
}

fn finite(value: f64) -> io::Result<f64> {
    if value.is_finite() {
        return Ok(value);
    }
    Err(io::Error::new(
        ErrorKind::InvalidInput,
        format!("a Matrix Market file cannot hold {value}"),
    ))
}

type Contents<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

fn replace(path: &Path, contents: Contents) -> io::Result<()> {
    let gzip = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A pipe or a device must be written to, not replaced.
        return encode(&File::create(path)?, gzip, contents);
    }
    // A link keeps pointing at the file.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // Opened here, so that it has a new file's usual permissions and not a temporary file's.
    let file = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    encode(file.as_file(), gzip, contents)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}

fn encode(mut file: &File, gzip: bool, contents: Contents) -> io::Result<()> {
    let buffered = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        contents(&mut out)?;
        out.flush()
    };
    if !gzip {
        return buffered(&mut file);
    }
    let mut encoder = GzEncoder::new(file, Compression::fast());
    buffered(&mut encoder)?;
    encoder.try_finish()
}
