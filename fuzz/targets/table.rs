//! The tuning table's reader. What it writes must read back whole.

#![no_main]

mod allocator;

/// The table is private to the library, so its files are compiled here.
#[allow(dead_code, unused_imports)]
#[path = "../../crates/isotach/src/tune"]
mod tune {
    pub mod shape;
    pub mod table;
}

mod host {
    pub mod warning {
        pub fn warn(_: impl AsRef<str>) {}
    }
}

use tune::table::Table;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let table = Table::parse(bytes, "");
    let text = table.bytes();
    let again = Table::parse(&text, "");
    assert_eq!(
        (again.rows.len(), &again.damage[..]),
        (table.rows.len(), &[][..]),
        "{}",
        text.escape_ascii()
    );
    for row in table.into_rows() {
        row.accepted(&|_, _| Ok(true));
    }
});
