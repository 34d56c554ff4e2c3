//! The frame of a VTK file: XML that describes the arrays, and then their raw bytes.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, Event};

use super::field::Field;
use crate::failure::Failure;

const BYTE_ORDER: &str = match cfg!(target_endian = "little") {
    true => "LittleEndian",
    false => "BigEndian",
};

/// A VTK file that is being written.
pub struct Document {
    xml: quick_xml::Writer<BufWriter<isotach_files::Writer>>,
    /// The elements that have started and not ended.
    open: Vec<&'static str>,
}

impl Document {
    /// Starts a file, and in it the element of its `kind`.
    pub fn create(
        path: &Path,
        kind: &'static str,
        attributes: &[(&str, &str)],
    ) -> io::Result<Self> {
        let file = BufWriter::new(isotach_files::Writer::create(path)?);
        let mut document = Self {
            xml: quick_xml::Writer::new_with_indent(file, ' ', 2),
            open: Vec::new(),
        };
        let declaration = BytesDecl::new("1.0", Some("UTF-8"), None);
        document.xml.write_event(Event::Decl(declaration))?;
        let about = [
            ("type", kind),
            ("version", "1.0"),
            ("byte_order", BYTE_ORDER),
            ("header_type", "UInt64"),
        ];
        document.start("VTKFile", &about)?;
        document.start(kind, attributes)?;
        Ok(document)
    }

    /// Writes an element with nothing in it.
    pub fn empty<'a>(
        &mut self,
        tag: &str,
        attributes: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> io::Result<()> {
        let element = BytesStart::new(tag).with_attributes(attributes);
        self.xml.write_event(Event::Empty(element))
    }

    /// Writes a dataset's one piece, whose `sections` are tags with their fields, and then closes.
    pub fn close_with_piece(
        mut self,
        attributes: &[(&str, &str)],
        sections: &[(&'static str, &[Field<'_>])],
    ) -> Result<isotach_files::Writer, Failure> {
        self.start("Piece", attributes)?;
        let mut offset = 0;
        for &(tag, fields) in sections {
            // ParaView shows these two first.
            let first = |(role, components)| {
                let field = fields.iter().find(|field| field.components == components)?;
                tag.ends_with("Data").then_some((role, field.name.as_str()))
            };
            let roles = [("Scalars", 1), ("Vectors", 3)]
                .into_iter()
                .filter_map(first);
            self.start(tag, &Vec::from_iter(roles))?;
            for field in fields {
                let about = [
                    ("type", &*field.type_name()),
                    ("Name", &field.name),
                    ("NumberOfComponents", &field.components.to_string()),
                    ("format", "appended"),
                    ("offset", &offset.to_string()),
                ];
                self.empty("DataArray", about)?;
                offset += size_of::<u64>() + field.bytes();
            }
            self.end()?;
        }
        self.end()?;
        self.end()?;

        self.start("AppendedData", &[("encoding", "raw")])?;
        let file = self.xml.get_mut();
        file.write_all(b"_")?;
        for field in sections.iter().flat_map(|section| section.1) {
            file.write_all(&(field.bytes() as u64).to_ne_bytes())?;
            (field.write)(file)?;
        }
        Ok(self.close()?)
    }

    /// Ends all elements. The file is then whole, and its `finish` puts it in its place.
    pub fn close(mut self) -> io::Result<isotach_files::Writer> {
        while !self.open.is_empty() {
            self.end()?;
        }
        let mut file = self.xml.into_inner();
        file.write_all(b"\n")?;
        Ok(file.into_inner()?)
    }

    fn start(&mut self, tag: &'static str, attributes: &[(&str, &str)]) -> io::Result<()> {
        self.open.push(tag);
        let element = BytesStart::new(tag).with_attributes(attributes.iter().copied());
        self.xml.write_event(Event::Start(element))
    }

    fn end(&mut self) -> io::Result<()> {
        let tag = self.open.pop().expect("an element is open");
        self.xml.write_event(Event::End(BytesEnd::new(tag)))
    }
}

/// Refuses a name with which ParaView would choose the wrong reader.
pub fn check_extension(path: &Path, needed: &str) -> Result<(), Failure> {
    match path.extension() {
        Some(other) if !other.eq_ignore_ascii_case(needed) => Err(Failure::argument(format!(
            "its name must end in .{needed}, which is how ParaView tells its format"
        ))),
        _ => Ok(()),
    }
}
