//! The tables of docs/scaling.md. `cargo test -p isotach-transport scaling -- --nocapture` prints them.

use std::path::Path;

use isotach_transport::Store;

use super::*;

/// What `isotach transport measure -n 2` stored on the machine of `MEASURED`.
const TRANSPORTS: &str = include_str!("data/measured.json");

/// The side of a Laplacian, and the µs of an iteration on one rank, on two over posix, and on two over tcp.
const MEASURED: [(u64, f64, [f64; 2]); 3] = [
    (16, 29.4, [41.3, 102.3]),
    (32, 177.5, [125.3, 197.8]),
    (128, 22253.6, [17886.3, 16640.1]),
];

/// A reduction sends 32 accumulators for each of at most two sums.
const REDUCTION_BYTES: u64 = 512;

/// The µs in an iteration's two reductions and its exchange, over one transport.
fn messages(model: &Model, transport: &str, side: u64, ranks: u64) -> (f64, f64) {
    let time = |bytes| {
        let estimates = rank(model, ranks, bytes, false).estimates;
        let estimate = estimates.iter().find(|e| e.transport == transport);
        1e6 * estimate.unwrap().seconds
    };
    // Towards each end, a run of rows needs a layer, or as much of one as it is long, and a line.
    let halo = (side.pow(2)).min(side.pow(3) / ranks + side);
    let neighbours = (ranks - 1).min(2) as f64;
    let rounds = f64::from(ranks.ilog2());
    (
        2.0 * rounds * time(REDUCTION_BYTES),
        neighbours * time(8 * halo),
    )
}

fn assert_documented(rows: &[String]) {
    let table = rows.join("\n");
    println!("{table}\n");
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/scaling.md");
    let page = std::fs::read_to_string(path).unwrap().replace('\r', "");
    assert!(page.contains(&table), "the page is out of date");
}

#[test]
fn the_prediction_for_a_cluster() {
    let mut model = model(RECENT);
    model.set(&["rc.per_endpoint=0.32ns"]).unwrap();
    let (side, (measured_side, alone, _)) = (512u64, MEASURED[2]);
    let rows = [1, 4, 16, 64, 128, 256, 1024, 4096].map(|ranks| {
        let work = alone * (side / measured_side).pow(3) as f64 / ranks as f64;
        let choice = rank(&model, ranks, REDUCTION_BYTES, false).choice;
        let (reductions, halo) = messages(&model, &choice, side, ranks);
        let (total, tcp) = (work + reductions + halo, messages(&model, "tcp", side, ranks));
        let [fast, slow] = [total, work + tcp.0 + tcp.1].map(|total| 100.0 * work / total);
        format!(
            "| {ranks} | `{choice}` | {work:.0} | {reductions:.0} | {halo:.0} | {total:.0} | {fast:.0}% | {slow:.0}% |"
        )
    });
    assert_documented(&rows);
}

#[test]
fn the_prediction_beside_what_was_measured() {
    let store = Store::read(TRANSPORTS.as_bytes()).unwrap();
    let model = store.get(false).unwrap().model();
    let rows = MEASURED.map(|(side, alone, measured)| {
        let cells = ["posix", "tcp"].into_iter().zip(measured);
        let cells = cells.map(|(transport, measured)| {
            let (reductions, halo) = messages(&model, transport, side, 2);
            format!(" {:.0} | {measured:.0} |", alone / 2.0 + reductions + halo)
        });
        format!("| {side}³ | {alone:.0} |{}", String::from_iter(cells))
    });
    assert_documented(&rows);
}
