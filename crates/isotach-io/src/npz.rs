//! NumPy's `.npz` files, which hold several named arrays.
//!
//! A run's whole state goes in one file, so a restart never mixes two steps.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use isotach::prelude::*;
use rawzip::path::ZipFilePath;
use rawzip::{
    CompressionMethod, FileReader, ZipArchive, ZipArchiveEntryWayfinder, ZipArchiveWriter,
};

use crate::Storable;
use crate::failure::{Failure, check_names, quoted, reading, writing};
use crate::npy::header::MARK;
use crate::npy::reader::ArrayReader;
use crate::npy::writer::{self, ArrayWriter};

const SUFFIX: &str = ".npy";

/// Writes the bytes of one `.npy` file.
type Contents<'a> = Box<dyn Fn(&mut dyn Write) -> Result<(), Failure> + 'a>;

/// Named arrays that are to be saved together, as by `numpy.savez`.
#[derive(Default)]
#[must_use = "nothing is written until `save`"]
pub struct Archive<'a> {
    arrays: Vec<(String, Contents<'a>)>,
    is_compressed: bool,
}

impl<'a> Archive<'a> {
    /// One with no arrays yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a buffer, a part of one, or the host's own data.
    pub fn array<T: Storable, const N: usize>(
        self,
        name: &str,
        data: impl Input<T, N> + 'a,
    ) -> Self {
        self.with(name, Box::new(move |sink| writer::write(sink, &data)))
    }

    /// Adds one value, such as the time, as an array of rank 0.
    pub fn scalar<T: Storable>(self, name: &str, value: T) -> Self {
        let contents = move |sink: &mut dyn Write| {
            Ok(ArrayWriter::new(sink, &[], Layout::RowMajor)?.write(&[value])?)
        };
        self.with(name, Box::new(contents))
    }

    /// Has the arrays compressed, as by `numpy.savez_compressed`.
    pub fn compressed(mut self) -> Self {
        self.is_compressed = true;
        self
    }

    /// Writes the file. It waits for the work that writes the arrays.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        writing(path.as_ref(), || {
            check_names(self.arrays.iter().map(|array| array.0.as_str()))?;
            let file = BufWriter::new(isotach_files::Writer::create(path.as_ref())?);
            let mut zip = ZipArchiveWriter::new(file);
            for (name, contents) in &self.arrays {
                (self.write_entry(&mut zip, name, contents))
                    .map_err(|failure| failure.within(&format!("array {}", quoted(name))))?;
            }
            let file = zip.finish()?.into_inner().map_err(io::Error::from)?;
            Ok(file.finish()?)
        })
    }

    fn with(mut self, name: &str, contents: Contents<'a>) -> Self {
        self.arrays.push((name.to_owned(), contents));
        self
    }

    fn write_entry(
        &self,
        zip: &mut ZipArchiveWriter<impl Write>,
        name: &str,
        contents: &Contents<'_>,
    ) -> Result<(), Failure> {
        let name = format!("{name}{SUFFIX}");
        if name.contains('\0')
            || name.len() > 0xffff
            || ZipFilePath::from_str(&name).as_str() != name
        {
            return Err(Failure::argument(
                "a zip archive cannot keep this name; shorten it, and leave out `\\`, `/`, `:` and zero bytes",
            ));
        }
        let method = match self.is_compressed {
            true => CompressionMethod::DEFLATE,
            false => CompressionMethod::STORE,
        };
        let (mut entry, checksum) = zip.new_file(&name).compression_method(method).start()?;
        let write_to = |sink: &mut dyn Write| {
            let mut summed = checksum.wrap(sink);
            contents(&mut summed)?;
            Ok::<_, Failure>(summed.finish()?.1)
        };
        let sums = if self.is_compressed {
            let mut encoder = DeflateEncoder::new(&mut entry, Compression::default());
            let sums = write_to(&mut encoder)?;
            encoder.finish()?;
            sums
        } else {
            write_to(&mut entry)?
        };
        entry.finish(sums)?;
        Ok(())
    }
}

impl fmt::Debug for Archive<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.arrays.iter().map(|array| &array.0));
        f.debug_tuple("Archive").field(&names).finish()
    }
}

/// Opens a `.npz` file, compressed or not, and reads its list of arrays.
pub fn open(path: impl AsRef<Path>) -> Result<Reader> {
    let path = path.as_ref();
    reading(path, || {
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return Err(Failure::argument(
                "an archive must be a file, and not a folder or a pipe",
            ));
        }
        let mut room = vec![0; rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
        let zip = ZipArchive::from_file(file, &mut room)?;
        let (mut records, mut entries, mut count) = (zip.entries(&mut room), BTreeMap::new(), 0);
        let mut others = Vec::new();
        while let Some(record) = records.next_entry()? {
            count += 1;
            let file_path = record.file_path();
            let name = String::from_utf8_lossy(file_path.as_ref());
            let entry = Entry {
                place: record.wayfinder(),
                method: record.compression_method(),
                is_encrypted: record.flags().is_encrypted(),
            };
            // Of two with one name NumPy takes the later, as this does.
            match name.strip_suffix(SUFFIX) {
                Some(name) => _ = entries.insert(name.to_owned(), entry),
                None => others.push((name.into_owned(), entry)),
            }
        }
        if count < zip.entries_hint() {
            return Err(Failure::data("its list of arrays is damaged"));
        }
        let path = path.to_owned();
        let mut reader = Reader { path, zip, entries };
        // Some tools leave out the suffix, and NumPy then goes by a member's first bytes.
        others.retain(|(_, entry)| reader.is_array(entry));
        reader.entries.extend(others);
        Ok(reader)
    })
}

/// A `.npz` file that is open. It goes on reading the same file if that is replaced.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    zip: ZipArchive<FileReader>,
    entries: BTreeMap<String, Entry>,
}

#[derive(Debug)]
struct Entry {
    place: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
    is_encrypted: bool,
}

impl Reader {
    /// The names of its arrays, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// Reads an array as [`npy::load`](crate::npy::load) does, and verifies its checksum.
    pub fn load<T: Storable, const N: usize>(
        &self,
        stream: &Stream,
        name: &str,
    ) -> Result<Buffer<T, N>> {
        self.read(name, |array| array.load(stream))
    }

    /// Reads an array of rank 0, such as [`Archive::scalar`] adds.
    pub fn scalar<T: Storable>(&self, name: &str) -> Result<T> {
        self.read(name, |mut array: ArrayReader<T, 0>| {
            let mut elements = Vec::new();
            array.read(&[], &mut elements)?;
            Ok(elements[0])
        })
    }

    fn read<T: Storable, const N: usize, R>(
        &self,
        name: &str,
        take: impl FnOnce(ArrayReader<T, N>) -> Result<R, Failure>,
    ) -> Result<R> {
        reading(&self.path, || {
            let entry = self.entries.get(name).ok_or_else(|| self.lacks(name))?;
            let claimed = Some(entry.place.uncompressed_size_hint());
            (self.unpack(entry))
                .and_then(|mut source| take(ArrayReader::from_stream(&mut source, claimed)?))
                .map_err(|failure| failure.within(&format!("array {}", quoted(name))))
        })
    }

    fn unpack(&self, entry: &Entry) -> Result<impl Read, Failure> {
        let stored = self.zip.get_entry(entry.place)?;
        let unpacked: Box<dyn Read> = match entry.method {
            _ if entry.is_encrypted => return Err(Failure::data("it is encrypted")),
            CompressionMethod::STORE => Box::new(stored.reader()),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(stored.reader())),
            other => {
                return Err(Failure::data(format!(
                    "it is compressed with {other}; save it again with `numpy.savez_compressed`"
                )));
            }
        };
        Ok(stored.verifying_reader(unpacked))
    }

    fn is_array(&self, entry: &Entry) -> bool {
        let mut start = [0; MARK.len()];
        let read = |mut source| Read::read_exact(&mut source, &mut start).is_ok();
        self.unpack(entry).is_ok_and(read) && start == MARK
    }

    fn lacks(&self, name: &str) -> Failure {
        let mut names = Vec::from_iter(self.names().take(20).map(quoted));
        names.extend((names.len() < self.entries.len()).then(|| "...".to_owned()));
        let (name, names) = (quoted(name), names.join(", "));
        Failure::data(format!("it has no array {name}; its arrays are [{names}]"))
    }
}

impl From<rawzip::Error> for Failure {
    fn from(error: rawzip::Error) -> Self {
        let reason = error.to_string();
        match error.into_kind() {
            rawzip::ErrorKind::IO(error) => error.into(),
            rawzip::ErrorKind::MissingEndOfCentralDirectory => {
                Self::data("it is cut short, or is not a .npz file, such as `numpy.savez` writes")
            }
            _ => Self::data(format!("it is damaged: {reason}")),
        }
    }
}
