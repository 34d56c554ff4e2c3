//! `.npy` and `.npz` files, to and from NumPy.

use std::fmt::Debug;

use isotach::ErrorKind::InvalidData;
use isotach::Layout::{ColumnMajor, RowMajor};
use isotach::prelude::*;
use isotach_io::{Storable, npy, npz};
use isotach_testing::test_needing;
use num_complex::Complex;

use crate::{Folder, assert_refused, counting, laid_out, stream};

#[test_needing(numpy)]
fn every_type_comes_and_goes_in_either_order_of_bytes_and_of_axes() -> Result<()> {
    const CASES: &str = r#"
def cases():
    for code in "b1 i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16".split():
        a = np.arange(24).reshape(2, 3, 4) * (1 - 2j if code[0] == "c" else 1)
        for end, mark in [("little", "<"), ("big", ">")]:
            for order in "CF":
                yield f"{code}-{end}-{order}", a.astype(mark + code, order=order)
"#;
    fn pass<T: Storable + PartialEq + Debug>(
        folder: &Folder,
        code: &str,
        element: fn(u8) -> T,
    ) -> Result<()> {
        let stream = stream("cpu");
        for (case, layout) in [("C", RowMajor), ("F", ColumnMajor)] {
            for name in ["little", "big"].map(|end| format!("{code}-{end}-{case}")) {
                let loaded = npy::load::<T, 3>(&stream, folder.path(format!("{name}.npy")))?;
                assert_eq!((loaded.shape(), loaded.layout()), ([2, 3, 4], layout));
                let elements = laid_out(&stream, &loaded, RowMajor).to_vec()?;
                assert_eq!(elements, Vec::from_iter((0..24).map(element)), "{name}");
                npy::save(folder.path(format!("{name}.back")), &loaded)?;
            }
        }
        Ok(())
    }
    let folder = Folder::new();
    folder.python(&format!("{CASES}for name, a in cases(): np.save(name, a)"));
    macro_rules! numbers {
        ($($code:literal $number:ty),*) => { $(pass(&folder, $code, |k| k as $number)?;)* };
    }
    numbers!("i1" i8, "i2" i16, "i4" i32, "i8" i64, "i8" isize, "f4" f32, "f8" f64);
    numbers!("u1" u8, "u2" u16, "u4" u32, "u8" u64, "u8" usize);
    pass(&folder, "b1", |k| k != 0)?;
    pass(&folder, "c8", |k| Complex::new(1.0, -2.0) * f32::from(k))?;
    pass(&folder, "c16", |k| Complex::new(1.0, -2.0) * f64::from(k))?;
    folder.python(&format!(
        r#"{CASES}
for name, a in cases():
    b = np.load(name + ".back")
    assert b.dtype == a.dtype.newbyteorder("=") and np.array_equal(a, b), name
    assert b.flags.f_contiguous == a.flags.f_contiguous, name"#
    ));
    Ok(())
}

fn parts_reach_numpy_on(device: &str) -> Result<()> {
    let (folder, stream) = (Folder::new(), stream(device));
    for (name, layout) in [("C", RowMajor), ("F", ColumnMajor)] {
        let path = |what: &str| folder.path(format!("{what}{name}.npy"));
        let mut a = counting(&stream, [4, 5, 6], layout);
        npy::save(path("box"), &a.slice([1..3, 0..5, 2..5])?)?;
        npy::save(path("none"), &a.slice_mut(2..2)?)?;
        npy::save(path("tiles"), &a.tiles_mut([2, 5, 3])?)?;
        npy::save(path("row"), &a.row(2)?)?;
        npy::save(path("turned"), &a.permuted([2, 1, 0])?)?;
        npy::save(path("column"), &a.permuted([1, 2, 0])?.row(3)?.row(4)?)?;
        // Several pieces.
        npy::save(path("large"), &counting(&stream, [2, 600_000], layout))?;
        let large = npy::load::<f64, 2>(&stream, path("large"))?;
        assert!(large.to_vec()? == counting(&stream, [2, 600_000], layout).to_vec()?);
    }
    npy::save(folder.path("host.npy"), &vec![[1u8, 2], [3, 4]])?;
    npy::save(folder.path("one.npy"), &counting(&stream, [], RowMajor))?;
    folder.python(
        r#"
from numpy.testing import assert_array_equal as same
a = np.arange(120.0).reshape(4, 5, 6)
for order in "CF":
    same(np.load(f"box{order}.npy"), a[1:3, :, 2:5], strict=True)
    same(np.load(f"none{order}.npy"), a[2:2], strict=True)
    same(np.load(f"tiles{order}.npy"), a.reshape(2, 2, 1, 5, 2, 3).transpose(0, 2, 4, 1, 3, 5), strict=True)
    same(np.load(f"row{order}.npy"), a[2], strict=True)
    same(np.load(f"turned{order}.npy"), a.T, strict=True)
    same(np.load(f"column{order}.npy"), a[:, 3, 4], strict=True)
    same(np.load(f"large{order}.npy", mmap_mode="r"), np.arange(1.2e6).reshape(2, -1))
same(np.load("host.npy"), np.uint8([[1, 2], [3, 4]]), strict=True)
same(np.load("one.npy"), np.array(0.0), strict=True)"#,
    );
    Ok(())
}

#[test_needing(numpy)]
fn parts_reach_numpy() -> Result<()> {
    parts_reach_numpy_on("cpu")
}

#[test_needing(numpy, opencl)]
fn parts_reach_numpy_from_a_gpu() -> Result<()> {
    parts_reach_numpy_on("opencl")
}

#[test_needing(numpy)]
fn an_elements_own_axes_are_the_last() -> Result<()> {
    let (folder, stream) = (Folder::new(), stream("cpu"));
    let script = "a = np.arange(120, dtype='>i4').reshape(4, 5, 2, 3)";
    folder.python(&format!(
        "{script}\nnp.save('C', a)\nnp.save('F', np.asfortranarray(a))"
    ));
    for name in ["C.npy", "F.npy"] {
        let loaded = npy::load::<[[i32; 3]; 2], 2>(&stream, folder.path(name))?;
        let elements = laid_out(&stream, &loaded, RowMajor).to_vec()?;
        let numbers = elements.as_flattened().as_flattened();
        assert_eq!(numbers, Vec::from_iter(0..120));
        assert_eq!(npy::shape(folder.path(name))?, [4, 5, 2, 3]);
        npy::save(folder.path(name), &loaded)?;
    }
    folder.python(&format!(
        "{script}\nassert all(np.array_equal(np.load(name), a) for name in ['C.npy', 'F.npy'])"
    ));
    Ok(())
}

#[test_needing(numpy)]
fn numpys_other_versions_and_types_are_read_or_named() -> Result<()> {
    let (folder, stream) = (Folder::new(), stream("cpu"));
    folder.python(
        r#"
for major in [1, 2, 3]:
    with open(f"{major}.npy", "wb") as file:
        np.lib.format.write_array(file, np.array([0x7ff0000000000123, 1 << 63], "u8").view("f8"), version=(major, 0))
np.save("bytes", np.uint8([0, 1, 7]).view(bool))
np.save("half", np.zeros(2, "f2"))
np.save("objects", np.array([{}, 1]))
np.save("records", np.zeros(2, [("x", "f8"), ("é", "i4", 3)]))"#,
    );
    let load = |name: &str| npy::load::<f64, 1>(&stream, folder.path(format!("{name}.npy")));
    for name in ["1", "2", "3"] {
        let bits = Vec::from_iter(load(name)?.to_vec()?.into_iter().map(f64::to_bits));
        assert_eq!(bits, [0x7ff0_0000_0000_0123, 1 << 63]);
    }
    let truths = npy::load::<bool, 1>(&stream, folder.path("bytes.npy"))?;
    assert_eq!(truths.to_vec()?, [false, true, true]);
    assert_refused(load("half"), InvalidData, "f2\", which buffers do not have");
    assert_refused(load("objects"), InvalidData, "the type \"|O\"");
    assert_refused(load("records"), InvalidData, "records with named fields");
    Ok(())
}

#[test_needing(numpy)]
fn a_header_may_be_spelled_in_any_way_that_numpy_reads() -> Result<()> {
    let (folder, stream) = (Folder::new(), stream("cpu"));
    folder.python(
        r#"
import warnings
warnings.simplefilter("ignore")
def write(name, header, a):
    with open(name, "wb") as file:
        file.write(b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header.encode() + a.tobytes())
    assert np.array_equal(np.load(name), a)
a = np.array([[1.0, 2.0]])
write("0", "{u'descr': u'=f8', u'fortran_order': False, u'shape': ( 1L , 2L ) }", a)
write("1", '{"shape":(1,2,),\n\t"fortran_order" : True ,"descr":"float64",\n}', a)
write("2", "{'descr': '>d', 'fortran_order': False, 'shape': (1, 2, ), }", a.astype(">d"))
for k, letter in enumerate("?bhiqBHIQfdFD"):
    write(f"{k}-{np.dtype(letter).name}", str(dict(descr=letter, fortran_order=False, shape=(1, 2))), a.astype(letter))"#,
    );
    for name in folder.names() {
        let loaded = npy::load::<f64, 2>(&stream, folder.path(&name));
        match name.split_once('-') {
            None | Some((_, "float64")) => assert_eq!(loaded?.to_vec()?, [1.0, 2.0]),
            Some((_, held)) => assert_refused(loaded, InvalidData, &format!("holds {held},")),
        }
    }
    Ok(())
}

#[test_needing(numpy)]
fn archives_come_and_go() -> Result<()> {
    let (folder, stream) = (Folder::new(), stream("cpu"));
    let (u, odd) = (counting(&stream, [30, 40], ColumnMajor), "θ <'\"> a/b.npy");
    let archive = npz::Archive::new()
        .array("u", &u)
        .array(odd, u.slice(1..2)?)
        .scalar("step", 7i64);
    archive.save(folder.path("plain.npz"))?;
    archive.compressed().save(folder.path("small.npz"))?;
    folder.python(
        r#"
import os, zipfile
assert os.path.getsize("small.npz") < os.path.getsize("plain.npz") / 2
u, odd = np.arange(1200.0).reshape(30, 40), "θ <'\"> a/b.npy"
for name, save in [("plain.npz", np.savez), ("small.npz", np.savez_compressed)]:
    with np.load(name) as file:
        assert file.files == ["u", odd, "step"] and file.zip.testzip() is None
        assert np.array_equal(file["u"], u) and np.array_equal(file[odd], u[1:2])
        assert file["step"].shape == () and file["step"] == 7
    save(name, u=u.astype(">f8"), step=8, **{odd: u[:0]})
    with zipfile.ZipFile(name, "a") as file:
        file.writestr("notes.txt", "not an array")"#,
    );
    for name in ["plain.npz", "small.npz"] {
        let file = npz::open(folder.path(name))?;
        assert_eq!(Vec::from_iter(file.names()), ["step", "u", odd]);
        let expected = counting(&stream, [30, 40], RowMajor).to_vec()?;
        assert_eq!(file.load::<f64, 2>(&stream, "u")?.to_vec()?, expected);
        assert_eq!(file.load::<f64, 2>(&stream, odd)?.shape(), [0, 40]);
        assert_eq!(file.scalar::<i64>("step")?, 8);
        let missing = "no array \"v\"; its arrays are [\"step\", \"u\", ";
        assert_refused(file.scalar::<f64>("v"), InvalidData, missing);
    }
    Ok(())
}

#[test_needing(numpy)]
fn archives_of_other_tools_are_read_as_numpy_reads_them() -> Result<()> {
    let (folder, stream) = (Folder::new(), stream("cpu"));
    folder.python(
        r#"
import io, zipfile
def npy(value):
    file = io.BytesIO()
    np.save(file, value)
    return file.getvalue()
class Pipe(io.BytesIO):
    def seek(self, *_): raise OSError
members = {"bare": 1, "both.npy": 0, "both": 2, "/t:0\\.npy": 3, ".npy": 4}
for method in [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]:
    # Sizes follow the data, and every record is in its 64-bit form.
    sink, zipfile.ZIP64_LIMIT = Pipe(), 9
    with zipfile.ZipFile(sink, "w", method) as file:
        file.comment = b"a remark"
        file.writestr("folder/", b"")
        for name, value in members.items():
            with file.open(name, "w", force_zip64=True) as member:
                member.write(npy(value))
    with open(f"{method}.npz", "wb") as file:
        file.write(sink.getvalue() + bytes(100))
    with np.load(f"{method}.npz") as file:
        assert [file[name] for name in ["", "/t:0\\", "bare", "both"]] == [4, 3, 1, 2]
np.savez("none.npz")"#,
    );
    for name in ["0.npz", "8.npz"] {
        let file = npz::open(folder.path(name))?;
        let value = |name| (name, file.scalar::<i64>(name).unwrap());
        let expected = [("", 4), ("/t:0\\", 3), ("bare", 1), ("both", 2)];
        assert_eq!(Vec::from_iter(file.names().map(value)), expected);
        assert_eq!(file.load::<i64, 0>(&stream, "bare")?.to_vec()?, [1]);
    }
    assert_eq!(npz::open(folder.path("none.npz"))?.names().count(), 0);
    Ok(())
}
