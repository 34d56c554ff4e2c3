//! Files that are wrong, and writes that fail.

use std::fs;

use isotach::ErrorKind::{InvalidArgument, InvalidData, Io, OutOfMemory, OutOfRange};
use isotach::prelude::*;
use isotach_io::{npy, npz};

use crate::{Folder, assert_refused, counting, stream};

/// A file with this header, and so many bytes of elements.
fn file(header: &str, bytes: usize) -> Vec<u8> {
    let len = (header.len() as u16).to_le_bytes();
    [
        b"\x93NUMPY\x01\x00",
        &len[..],
        header.as_bytes(),
        &vec![0; bytes],
    ]
    .concat()
}

fn shaped(shape: &str, bytes: usize) -> Vec<u8> {
    let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}, }}\n");
    file(&header, bytes)
}

fn zipped(contents: &[u8]) -> Vec<u8> {
    let mut zip = rawzip::ZipArchiveWriter::new(Vec::new());
    let (mut entry, checksum) = zip.new_file("u.npy").start().unwrap();
    let mut writer = checksum.wrap(&mut entry);
    std::io::Write::write_all(&mut writer, contents).unwrap();
    let sums = writer.finish().unwrap().1;
    entry.finish(sums).unwrap();
    zip.finish().unwrap()
}

#[test]
fn a_wrong_file_is_refused_with_its_cause() -> Result<()> {
    let (folder, stream) = (Folder::new(), stream("cpu"));
    let path = folder.path("u");
    let floats = "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 1)}";
    for (bytes, words) in [
        (Vec::new(), "it is empty"),
        (b"1.0, 2.0\n".to_vec(), "not a .npy file"),
        (b"PK\x03\x04".to_vec(), "read it with `npz::open`"),
        (b"\x93NUMPY\x04\x00".to_vec(), "version 4.0"),
        (
            b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(),
            "claims 4294967295 bytes",
        ),
        (
            file(floats, 4),
            "holds float32, and was loaded as f64; load it as f32",
        ),
        (file(&"[".repeat(9000), 0), "header is damaged"),
        (
            shaped("(6,)", 48),
            "shape (6,), and was loaded with rank 2; load it with rank 1",
        ),
        (shaped("(2, 3)", 47), "takes 48 bytes, and 47 follow"),
        (shaped("(2, 3)", 49), "longer than the 48 bytes"),
        (shaped("(2, -3)", 48), "header is damaged"),
        (shaped("(2, 3 0)", 480), "header is damaged"),
        (shaped("(2, 3.0)", 48), "header is damaged"),
        (
            shaped("(1000000, 1000000)", 48),
            "takes 8000000000000 bytes, and 48 follow",
        ),
        (
            shaped("(4294967296, 4294967296)", 0),
            "more than any file holds",
        ),
        (
            shaped("(0, 4611686018427387904)", 0),
            "more than any file holds",
        ),
    ] {
        fs::write(&path, &bytes).unwrap();
        assert_refused(npy::load::<f64, 2>(&stream, &path), InvalidData, words);
        fs::write(&path, zipped(&bytes)).unwrap();
        let loaded = npz::open(&path)?.load::<f64, 2>(&stream, "u");
        assert_refused(loaded, InvalidData, words);
    }
    fs::write(&path, shaped("(2L, 3L)", 48)).unwrap();
    assert_eq!(npy::load::<f64, 2>(&stream, &path)?.shape(), [2, 3]);
    let pairs = npy::load::<[f64; 2], 1>(&stream, &path);
    assert_refused(pairs, InvalidData, "must end in the elements' shape, (2,)");
    assert_refused(npz::open(&path), InvalidData, "is not a .npz file");
    assert_refused(
        npy::shape(folder.path("absent")),
        Io,
        "absent: No such file",
    );
    assert_refused(npy::shape(folder.path("")), Io, "cannot read");
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_pipe_is_read_without_trusting_its_header() -> Result<()> {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let load = |bytes: Vec<u8>| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(&bytes).unwrap();
        drop(writer);
        npy::load::<f64, 1>(&stream("cpu"), format!("/dev/fd/{}", reader.as_raw_fd()))
    };
    assert_eq!(load(shaped("(2,)", 16))?.to_vec()?, [0.0; 2]);
    assert_refused(load(shaped("(1000000,)", 16)), InvalidData, "16 follow");
    let vast = shaped("(1000000000000000,)", 16);
    assert_refused(load(vast), OutOfMemory, "claims 8000000000000000 bytes");
    Ok(())
}

#[test]
fn no_cut_or_change_panics_or_gets_past_an_archives_checksum() -> Result<()> {
    let (folder, stream) = (Folder::new(), stream("cpu"));
    let (path, u) = (
        folder.path("u"),
        counting(&stream, [3, 4], Layout::RowMajor),
    );
    let mut random = fastrand::Rng::with_seed(7);
    for kind in ["npy", "npz", "compressed"] {
        let archive = npz::Archive::new().array("u", &u);
        match kind {
            "npy" => npy::save(&path, &u)?,
            "npz" => archive.save(&path)?,
            _ => archive.compressed().save(&path)?,
        }
        let load = |bytes: &[u8]| {
            fs::write(&path, bytes).unwrap();
            match kind {
                "npy" => npy::load::<f64, 2>(&stream, &path),
                _ => npz::open(&path)?.load(&stream, "u"),
            }
        };
        let sound = fs::read(&path).unwrap();
        for place in 0..sound.len() {
            assert_refused(load(&sound[..place]), InvalidData, "cannot read");
            for byte in [0xff, b'9', random.u8(..)] {
                let mut changed = sound.clone();
                changed[place] = byte;
                match load(&changed) {
                    Ok(loaded) if kind == "npy" => assert_eq!(loaded.shape(), [3, 4]),
                    Ok(loaded) => assert_eq!(loaded.to_vec()?, u.to_vec()?),
                    Err(error) => assert_eq!(error.kind(), InvalidData, "{error}"),
                }
            }
        }
    }
    Ok(())
}

#[kernel]
fn shift(i: usize, x: &[f64], y: &mut [f64]) {
    y[i] = x[i + x[i] as usize];
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() -> Result<()> {
    let (folder, stream) = (Folder::new(), stream("cpu"));
    let (path, x) = (
        folder.path("state"),
        counting(&stream, [8], Layout::RowMajor),
    );
    fs::write(&path, "old").unwrap();
    let mut spoiled = stream.zeros(8)?;
    shift(&stream, 8, &x, &mut spoiled)?;
    assert_refused(npy::save(&path, &spoiled), OutOfRange, "`shift`");
    let with = |name: &str, y| {
        let archive = npz::Archive::new().array("x", &x);
        archive.array(name, y).save(&path)
    };
    assert_refused(with("y", &spoiled), OutOfRange, "array \"y\": ");
    assert_refused(with("x", &x), InvalidArgument, "\"x\" is given twice");
    assert_refused(with("", &x), InvalidArgument, "a name is empty");
    for name in ["../y", "a\\b", "a\0b"] {
        assert_refused(with(name, &x), InvalidArgument, "cannot keep this name");
    }
    let nowhere = npy::save(folder.path("absent/x.npy"), &x);
    assert_refused(nowhere, Io, "its folder does not exist");
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(folder.names(), ["state"]);
    Ok(())
}
