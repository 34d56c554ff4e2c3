use crate::isotach;

/// The rows of a CSV, as `(peer,workload,size` and the checksum.
fn rows(arguments: &str) -> Vec<(String, f64)> {
    let run = isotach(&format!("bench --csv {arguments}"));
    let mut lines = run.stdout.lines();
    assert_eq!(
        (run.status, lines.next()),
        (0, Some("peer,workload,size,seconds,checksum")),
        "{}",
        run.stderr
    );
    let row = |line: &str| {
        let fields: Vec<_> = line.split(',').collect();
        assert!(fields[3].parse::<f64>().unwrap() > 0.0);
        (fields[..3].join(","), fields[4].parse().unwrap())
    };
    lines.map(row).collect()
}

#[test]
fn checksums_are_those_of_the_peers() {
    let mut cases = vec![
        ("empty", "4096", 3.355033500000e7, 0.0),
        ("saxpy", "1024", 3.016625829786e3, 1e-6),
        ("triad", "1024", 8.040985928655e3, 1e-10),
        ("dot", "1024", 2.494528948874e2, 1e-10),
        ("scan", "16384", 1.405637914338e14, 1e-12),
        ("stencil", "512x512", 5.199957347234e5, 1e-10),
        ("spmv", "16x16x16", 1.112463006502e5, 1e-10),
        ("cg", "32x32", 8.465920413055e4, 1e-10),
        ("heat", "24x512x512", 5.237525528328e5, 1e-10),
    ];
    if !cfg!(debug_assertions) {
        cases.extend([
            ("yax", "1048576x4", 5.866615518421e5, 1e-10),
            ("nbody", "4096", 8.364109714353e7, 1e-6),
            ("mandelbrot", "1024x1024", 1.994013260000e8, 1e-4),
            ("blackscholes", "1048576", 1.431033671952e8, 1e-6),
            ("wave", "24x4000x4000", 3.210139085228e7, 1e-6),
            ("maxwell", "24x3000x3000", 1.812227510674e7, 1e-10),
            ("jacobi", "24x200x200x200", 7.867782268964e7, 1e-10),
        ]);
    }
    for (workload, size, expected, tolerance) in cases {
        let [(label, checksum)] = &rows(&format!("{workload} --size {size}"))[..] else {
            panic!("one row is expected")
        };
        assert_eq!(label, &format!("isotach,{workload},{size}"));
        assert!(
            (checksum / expected - 1.0f64).abs() <= tolerance,
            "{label}: {checksum}"
        );
    }
}

#[test]
fn every_buffer_reaches_the_kernel() {
    assert_eq!(
        rows("arguments"),
        [
            ("isotach,arguments,2".into(), 1.0),
            ("isotach,arguments,32".into(), 31.0)
        ]
    );
}

#[test]
#[cfg_attr(debug_assertions, ignore = "too slow without --release")]
fn baselines_compute_the_same() {
    let fits = rows("trackfit");
    assert_eq!(fits[1], ("rayon,trackfit,16384".into(), fits[0].1));
    let rows = rows("chain steps");
    let peers: Vec<_> = rows
        .iter()
        .map(|row| row.0.split(',').next().unwrap())
        .collect();
    assert_eq!(
        peers,
        ["isotach", "isotach-fused", "isotach", "isotach-waiting"]
    );
    assert_eq!((rows[0].1, rows[2].1), (rows[1].1, rows[3].1));
}

#[test]
fn sweeps_go_on_and_off_powers_of_two() {
    assert_eq!(isotach("bench --sweep --list").stdout, "triad\ndot\nyax\n");
    let labels: Vec<_> = rows("--sweep --size 257 --size 171 --size 17x16")
        .into_iter()
        .map(|row| row.0)
        .collect();
    assert_eq!(
        labels,
        ["isotach,triad,171", "isotach,dot,257", "isotach,yax,17x16"]
    );
}
