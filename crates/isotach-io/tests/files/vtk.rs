//! Grids, particles and series, as VTK's own readers see them.

use std::fs;

use isotach::ErrorKind::{InvalidArgument, InvalidData, Io};
use isotach::Layout::{ColumnMajor, RowMajor};
use isotach::prelude::*;
use isotach_io::vtk::{Grid, Particles, Series};
use isotach_testing::test_needing;
use num_complex::Complex;

use crate::{Folder, assert_refused, counting, stream};

const READER: &str = r#"
from numpy.testing import assert_array_equal as same
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader
def read(name):
    reader = vtkXMLGenericDataObjectReader()
    reader.SetFileName(name)
    reader.Update()
    return reader.GetOutput()
def fields(data):
    return {data.GetArrayName(k): vtk_to_numpy(data.GetArray(k)) for k in range(data.GetNumberOfArrays())}
"#;

#[test_needing(vtk)]
fn a_grids_values_are_where_their_indices_say() -> Result<()> {
    let (folder, stream) = (Folder::new(), stream("cpu"));
    let [c, f] = [RowMajor, ColumnMajor].map(|layout| counting(&stream, [4, 5, 6], layout));
    let odd = "T <&amp;\"'> é温\t\n\r </AppendedData> <AppendedData _";
    (Grid::new([4, 5, 6]).origin([-1.0, 1e-7, 0.1]))
        .spacing([0.5, 2.0, 1e20])
        .field(odd, &c)
        .field("f", &f)
        .vector("pair", [&c, &f])
        .save(folder.path("points.vti"))?;
    let colours = Vec::from_iter((0..6u8).map(|k| [k, 10 + k, 20 + k]));
    let truths = [true, false, false, false, true, true];
    Grid::of_cells([2, 3])
        .field(
            "part",
            counting(&stream, [4, 5], RowMajor).slice([1..3, 1..4])?,
        )
        .field("colour", stream.upload_nd(&colours, [2, 3], RowMajor)?)
        .field("wet", stream.upload_nd(&truths, [2, 3], ColumnMajor)?)
        .save(folder.path("cells.vti"))?;
    (Grid::new([2]).field("wave", [Complex::new(1f32, 2.0), Complex::new(3.0, 4.0)]))
        .field("count", vec![-5i16, 6])
        .save(folder.path("line.vti"))?;
    let large = counting(&stream, [600, 1000], RowMajor);
    (Grid::new([600, 1000]).field("u", &large)).save(folder.path("large.vti"))?;
    folder.python(&format!(
        r#"{READER}
grid, odd = read("points.vti"), {odd:?}
assert (grid.GetDimensions(), grid.GetOrigin(), grid.GetSpacing()) == ((4, 5, 6), (-1, 1e-7, 0.1), (0.5, 2, 1e20))
found = fields(grid.GetPointData())
assert list(found) == [odd, "f", "pair"], list(found)
assert grid.GetPointData().GetScalars().GetName() == odd
for index, value in np.ndenumerate(np.arange(120.0).reshape(4, 5, 6)):
    point = grid.ComputePointId(index)
    assert [found[odd][point], found["f"][point], *found["pair"][point]] == [value] * 4 + [0]
grid = read("cells.vti")
found = fields(grid.GetCellData())
assert (grid.GetNumberOfCells(), grid.GetBounds()) == (6, (0, 2, 0, 3, 0, 0))
same(found["part"], [6, 11, 7, 12, 8, 13])
same(found["colour"], np.uint8([[k, 10 + k, 20 + k] for k in [0, 3, 1, 4, 2, 5]]), strict=True)
same(found["wet"], [1, 0, 0, 0, 1, 1])
found = fields(read("line.vti").GetPointData())
same(found["wave"], np.float32([[1, 2], [3, 4]]), strict=True)
same(found["count"], np.int16([-5, 6]), strict=True)
same(fields(read("large.vti").GetPointData())["u"], np.arange(6e5).reshape(600, 1000).T.ravel())"#
    ));
    Ok(())
}

#[test_needing(vtk)]
fn a_series_of_particles_goes_on_after_a_restart() -> Result<()> {
    let (folder, stream) = (Folder::new(), stream("cpu"));
    let (path, x) = (folder.path("a & b.pvd"), counting(&stream, [3], RowMajor));
    let step = |tag: u64| {
        (Particles::from_coordinates([&x]).field("tag", [tag; 3])).vector("v", [&x, &x, &x])
    };
    let mut series = Series::resume(&path)?;
    for (tag, time) in [0.0, 0.1, 0.2, 0.3].into_iter().enumerate() {
        series.add(time, &step(tag as u64))?;
    }
    assert_refused(series.add(0.3, &step(0)), InvalidArgument, "is not after");
    assert_refused(series.add(f64::NAN, &step(0)), InvalidArgument, "finite");
    Series::resume(&path)?.add(0.2, &step(9))?;
    Particles::new([[1f32, 2.0], [3.0, 4.0]]).save(folder.path("flat.vtp"))?;
    (Particles::new(x.slice(0..0)?).field("x", x.slice(0..0)?)).save(folder.path("none.vtp"))?;
    folder.python(&format!(
        r#"{READER}
from xml.etree import ElementTree
root = ElementTree.parse("a & b.pvd").getroot()
steps = root.findall("Collection/DataSet")
assert root.get("type") == "Collection" and [float(step.get("timestep")) for step in steps] == [0, 0.1, 0.2]
for step, tag in zip(steps, [0, 1, 9]):
    data = read(step.get("file"))
    same(vtk_to_numpy(data.GetPoints().GetData()), [[k, 0, 0] for k in range(3)])
    assert [data.GetCell(k).GetPointId(0) for k in range(data.GetNumberOfVerts())] == [0, 1, 2]
    same(fields(data.GetPointData())["tag"], np.uint64([tag] * 3), strict=True)
    same(vtk_to_numpy(data.GetPointData().GetVectors()), [[k] * 3 for k in range(3)])
same(vtk_to_numpy(read("flat.vtp").GetPoints().GetData()), np.float32([[1, 2, 0], [3, 4, 0]]), strict=True)
assert read("none.vtp").GetNumberOfPoints() == 0"#
    ));
    Ok(())
}

#[test]
fn a_list_that_was_edited_is_kept_and_a_damaged_one_is_left_alone() -> Result<()> {
    let folder = Folder::new();
    let (path, grid) = (folder.path("run.pvd"), Grid::new([1]).field("u", [1.0]));
    let list = "<VTKFile type='Collection'>\r\n<Collection><!-- mine -->\r\n\
                <DataSet timestep=' 1E0' part='3' file='./run_000001.vti'></DataSet></Collection></VTKFile>";
    let utf16 = "\u{feff}".encode_utf16().chain(list.encode_utf16());
    fs::write(&path, Vec::from_iter(utf16.flat_map(u16::to_le_bytes))).unwrap();
    Series::resume(&path)?.add(2.0, &grid)?;
    let written = fs::read_to_string(&path).unwrap();
    let steps = written
        .lines()
        .filter_map(|line| line.trim().strip_prefix("<DataSet "));
    let expected = [
        r#"timestep=" 1E0" part="3" file="./run_000001.vti"/>"#,
        r#"timestep="2.0" file="run_000002.vti"/>"#,
    ];
    assert_eq!(Vec::from_iter(steps), expected);

    let refuse = |text: &str, words| {
        fs::write(&path, text).unwrap();
        assert_refused(Series::resume(&path), InvalidData, words);
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    };
    refuse(&list.replace("1E0", "1,5"), "line 3: the timestep \" 1,5\"");
    refuse(&list.replace("Collection>", "ImageData>"), "\"ImageData\"");
    (0..list.len()).for_each(|end| refuse(&list[..end], "line "));
    Ok(())
}

#[test]
fn a_step_that_fails_costs_no_other() -> Result<()> {
    let folder = Folder::new();
    let (path, grid) = (folder.path("run.pvd"), |u| Grid::new([1]).field("u", u));
    let contents = || Vec::from_iter(folder.names().iter().map(|n| fs::read(folder.path(n)).ok()));
    let mut series = Series::create(&path)?;
    for time in [0.0, 1.0, 2.0] {
        series.add(time, &grid(vec![time]))?;
    }
    let (before, mut series) = (contents(), Series::resume(&path)?);
    assert_refused(series.add(1.0, &grid(vec![])), InvalidArgument, "shape");
    assert_eq!(contents(), before);

    // The list cannot be written, and later it can.
    fs::remove_file(&path).unwrap();
    fs::create_dir(&path).unwrap();
    for time in [1.0, 3.0] {
        assert_refused(series.add(time, &grid(vec![9.0])), Io, "is a folder");
    }
    fs::remove_dir(&path).unwrap();
    series.add(3.0, &grid(vec![3.0]))?;
    assert_eq!(contents()[1..4], before[1..]);
    let list = fs::read_to_string(&path).unwrap();
    assert_eq!(list.matches("<DataSet").count(), 4);
    Ok(())
}

#[test]
fn what_paraview_could_not_open_is_not_written() {
    let folder = Folder::new();
    let (vti, vtp, u) = (folder.path("a.vti"), folder.path("a.vtp"), [1.0, 2.0]);
    let grid = || Grid::new([2]).field("u", u);
    for (result, words) in [
        (grid().save(folder.path("a.vtk")), "must end in .vti"),
        (grid().field("u", u).save(&vti), "\"u\" is given twice"),
        (
            grid().field("a\u{1}", u).save(&vti),
            "which XML cannot hold",
        ),
        (
            grid().field("v", [1]).save(&vti),
            "\"v\" has the shape [1], but the grid has [2]",
        ),
        (grid().spacing([0.0]).save(&vti), "the spacing above 0"),
        (grid().origin([f64::NAN]).save(&vti), "must be finite"),
        (Grid::new([0]).save(&vti), "each extent must be from 1"),
        (Particles::new([[0.0; 4]]).save(&vtp), "has 4 coordinates"),
        (
            Particles::new(u).field("m", [1]).save(&vtp),
            "the positions have [2]",
        ),
        (
            Particles::from_coordinates([&u[..], &u[..1]]).save(&vtp),
            "has the shape [1]",
        ),
        (Series::create(&vti).map(drop), "must end in .pvd"),
    ] {
        assert_refused(result, InvalidArgument, words);
    }
    assert_eq!(folder.names(), [""; 0]);
}
