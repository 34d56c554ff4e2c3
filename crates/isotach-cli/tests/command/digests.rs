//! The same bits, however a solve is run.

use std::path::Path;

use isotach_testing::test_needing;

use crate::{isotach, isotach_in, real_matrices};

/// Each instruction set that this processor has, each thread count, and the reference device.
fn assert_one_digest(folder: &Path, problem: &str) -> String {
    let mut ways = vec![(String::new(), "--device reference".to_owned())];
    ways.extend(
        [1, 2, 3, 7].map(|threads| (String::new(), format!("--device cpu --threads {threads}"))),
    );
    for isa in ["baseline", "avx2", "avx512"] {
        let setting = format!("ISOTACH_ISA={isa}");
        if isa == "baseline" || isotach(&format!("{setting} devices")).status == 0 {
            ways.push((setting, "--device cpu".into()));
        }
    }
    let digest = |(setting, flags): &(String, String)| {
        let json = isotach_in(folder, &format!("{setting} solve {problem} {flags} --json")).json();
        json["digest"].as_str().unwrap().to_owned()
    };
    let expected = digest(&ways[0]);
    for way in &ways[1..] {
        assert_eq!(digest(way), expected, "{problem} with {way:?}");
    }
    expected
}

/// A debug build takes only the first iterations of long solves.
fn shortened(problem: &str, iterations: usize) -> String {
    if cfg!(debug_assertions) {
        format!("{problem} --max-iterations {iterations}")
    } else {
        problem.into()
    }
}

#[test]
fn debug_and_release_builds_agree() {
    assert_eq!(
        assert_one_digest(Path::new("."), "--laplacian 11"),
        "9495e52d1332da59"
    );
}

#[test]
fn a_grid_with_work_for_every_thread_has_one_digest() {
    assert_one_digest(Path::new("."), &shortened("--laplacian 47", 4));
}

#[test_needing(real_matrices)]
fn real_matrices_have_one_digest_each() {
    let (folder, table) = real_matrices();
    for row in table.iter().filter(|row| row[4] == "converges") {
        assert_one_digest(&folder, &shortened(&row[0], 40));
    }
}
