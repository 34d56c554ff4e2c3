//! Bytes to numbered lines, through gzip and a byte-order mark.

use std::borrow::Cow;
use std::io::{self, Cursor, ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::ReadError;

const CHUNK: usize = 1 << 16;
const LONGEST_LINE: usize = 1 << 24;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The lines of a text. Each ends with LF, CRLF or CR, or with the text.
pub struct Lines<'a> {
    source: Box<dyn Read + 'a>,
    gzipped: bool,
    exhausted: bool,
    buffer: Vec<u8>,
    /// Where in `buffer` the next line starts.
    start: usize,
    /// Where the line that `next` gave last starts.
    previous: usize,
    /// The lines taken so far.
    number: u64,
}

impl<'a> Lines<'a> {
    pub fn new(mut source: Box<dyn Read + 'a>) -> io::Result<Self> {
        let mut magic = Vec::new();
        source.by_ref().take(2).read_to_end(&mut magic)?;
        let gzipped = magic == GZIP_MAGIC;
        source = Box::new(Cursor::new(magic).chain(source));
        if gzipped {
            source = Box::new(MultiGzDecoder::new(source));
        }
        source = Box::new(
            DecodeReaderBytesBuilder::new()
                .utf8_passthru(true)
                .strip_bom(true)
                .build(source),
        );
        Ok(Self {
            source,
            gzipped,
            exhausted: false,
            buffer: Vec::new(),
            start: 0,
            previous: 0,
            number: 0,
        })
    }

    /// The number of the line that was taken last.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// An error on the line that was taken last.
    pub fn error(&self, reason: impl Into<String>) -> ReadError {
        ReadError::at(self.number.max(1), reason)
    }

    /// What is at hand of the next line and those after it. It may stop anywhere.
    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Takes one line of `len` bytes, its ending included, from [`Self::ahead`].
    pub fn skip(&mut self, len: usize) {
        self.start += len;
        self.number += 1;
    }

    /// Takes the next line, without its ending.
    pub fn next(&mut self) -> Result<Option<&[u8]>, ReadError> {
        let mut searched = 0;
        let (len, ending) = loop {
            let ahead = self.ahead();
            let end = memchr::memchr2(b'\n', b'\r', &ahead[searched..])
                .map_or(ahead.len(), |k| searched + k);
            match ahead[end..] {
                [b'\r', b'\n', ..] => break (end, 2),
                [b'\n', ..] | [b'\r', _, ..] => break (end, 1),
                [] if self.exhausted && end == 0 => return Ok(None),
                _ if self.exhausted => break (end, ahead.len() - end),
                _ => searched = end,
            }
            self.refill()?;
        };
        self.previous = self.start;
        self.skip(len + ending);
        Ok(Some(&self.buffer[self.previous..][..len]))
    }

    /// Puts back the line that `next` has just given.
    pub fn put_back(&mut self) {
        self.start = self.previous;
        self.number -= 1;
    }

    /// Takes lines until one holds more than blanks and a comment, and gives its number and its data.
    pub fn next_data(&mut self) -> Result<Option<(u64, Cow<'_, str>)>, ReadError> {
        while let Some(line) = self.next()? {
            let len = without_comment(line).len();
            if !is_blank(&line[..len]) {
                return Ok(Some((
                    self.number,
                    text(&self.buffer[self.previous..][..len]),
                )));
            }
        }
        Ok(None)
    }

    fn refill(&mut self) -> Result<(), ReadError> {
        self.buffer.drain(..self.start);
        self.start = 0;
        if self.buffer.len() > LONGEST_LINE {
            return Err(ReadError::at(
                self.number + 1,
                "the line is longer than the limit of 16 MiB",
            ));
        }
        match self
            .source
            .by_ref()
            .take(CHUNK as u64)
            .read_to_end(&mut self.buffer)
        {
            Ok(len) => self.exhausted = len < CHUNK,
            Err(error) if self.gzipped && is_damage(&error) => {
                let line =
                    self.number + 1 + memchr::memchr_iter(b'\n', &self.buffer).count() as u64;
                return Err(ReadError::at(
                    line,
                    format!("the gzip data is damaged or cut short ({error})"),
                ));
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}

fn is_damage(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::InvalidInput | ErrorKind::InvalidData | ErrorKind::UnexpectedEof
    )
}

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    // The strict conversion is several times as fast.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// A comment starts a field: `5%` and `1.#INF` must not be read as 5 and 1.
pub fn without_comment(line: &[u8]) -> &[u8] {
    let starts_comment =
        |&k: &usize| is_blank(&line[k.saturating_sub(1)..k]) || is_blank(&line[..k]);
    let first = memchr::memchr2(b'%', b'#', line);
    &line[..first.filter(starts_comment).unwrap_or(line.len())]
}

pub fn is_blank(bytes: &[u8]) -> bool {
    match bytes.trim_ascii_start().first() {
        Some(first) if first.is_ascii_graphic() => false,
        _ => super::fields::split(&text(bytes)).next().is_none(),
    }
}
