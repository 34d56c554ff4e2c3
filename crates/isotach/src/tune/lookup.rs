//! Which rows are for a device's launches, and which of them wins.

use std::cmp::Reverse;

use super::table::{Row, Table, is_any};

/// What the table calls a device.
pub struct Identity<'a> {
    /// The name that opens it, such as `cuda:1`.
    pub name: &'a str,
    /// The hardware's own name.
    pub model: &'a str,
    /// Whatever else decides which shapes win, such as `avx2`.
    pub traits: &'a [String],
}

/// A table's file, as one device sees it.
#[derive(Default)]
pub struct Lookup {
    /// The device's name in measured rows, and then the shorter ones that a person may write.
    pub names: Vec<String>,
    pub file: Table,
}

/// A row for the device, and where it is.
pub struct Found<'a> {
    pub table: &'a Table,
    pub row: &'a Row,
    is_in_file: bool,
    /// The place among the device's names of the one that it has.
    looseness: usize,
}

impl Lookup {
    pub fn new(
        Identity {
            name,
            model,
            traits,
        }: &Identity,
        file: Table,
    ) -> Self {
        let (backend, number) = name.split_once(':').unwrap_or((name, "0"));
        let is_gap = |c: char| c.is_whitespace() || c.is_control() || ",;\"\u{fffd}".contains(c);
        let model = Vec::from_iter(model.split(is_gap).filter(|word| !word.is_empty())).join(" ");
        let short = format!("{backend}/{model}");
        let full = (traits.iter()).fold(short.clone(), |name, fact| format!("{name}/{fact}"));
        let numbered = format!("{backend}:{number}");
        let names = vec![full, short, model, numbered, backend.into(), "*".into()];
        Self { names, file }
    }

    /// The rows for the group `name` of `kernels`, the strongest first.
    ///
    /// A save sorts the file, so the order of rows decides only among those that it leaves in order.
    pub fn launch<'a>(
        &'a self,
        embedded: &'a [Table],
        name: &str,
        kernels: &[&str],
        size: u32,
    ) -> Vec<Found<'a>> {
        let looseness = |row: &Row| match &*row.kernel {
            kernel if kernel == name => Some(0),
            _ if row.hash.is_some() => None,
            "*" => Some(usize::MAX),
            kernel => Some(1 + kernels.iter().position(|&member| member == kernel)?),
        };
        let is_for = |row: &Row| looseness(row).is_some() && row.size_log2.unwrap_or(size) == size;
        let mut rows = self.rows(embedded, is_for);
        rows.sort_by_key(|found| {
            let (kernel, row) = (looseness(found.row), found.row);
            let precision = (
                kernel == Some(0),
                row.kernel != "*",
                row.size_log2.is_some(),
            );
            (
                Reverse((found.is_in_file, precision)),
                found.looseness,
                kernel,
            )
        });
        rows
    }

    /// The row that gives a cost of the machine. One written by hand goes before the measured one.
    pub fn cost<'a>(&'a self, embedded: &'a [Table], name: &str, afresh: bool) -> Option<&'a Row> {
        let rows = self.rows(embedded, |row| {
            row.kernel == name && row.best_ns > Some(0.0)
        });
        let is_measured = |found: &Found| found.looseness == 0;
        let rows = rows.iter().filter(|found| !(afresh && is_measured(found)));
        let weakness = |found: &&Found| (is_measured(found), !found.is_in_file, found.looseness);
        rows.min_by_key(weakness).map(|found| found.row)
    }

    /// The last first.
    fn rows<'a>(&'a self, embedded: &'a [Table], is_for: impl Fn(&Row) -> bool) -> Vec<Found<'a>> {
        let mut rows = Vec::new();
        let embedded = embedded.iter().map(|table| (table, false));
        for (table, is_in_file) in embedded.chain([(&self.file, true)]).rev() {
            for row in table.rows.iter().rev().filter(|row| is_for(row)) {
                let device = if is_any(&row.device) {
                    "*"
                } else {
                    &row.device
                };
                let is_named = |name: &String| device.eq_ignore_ascii_case(name);
                match (self.names.iter().position(is_named), row.later_version) {
                    (None, _) => {}
                    (_, Some(version)) => table.warn(
                        row.line,
                        &format!("version {version} needs a later Isotach; the row is ignored"),
                    ),
                    (Some(looseness), None) => rows.push(Found {
                        table,
                        row,
                        is_in_file,
                        looseness,
                    }),
                }
            }
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(rows: &str) -> Table {
        Table::parse(
            format!("kernel,device,size_log2,best_ns\n{rows}").as_bytes(),
            "",
        )
    }

    fn lookup(file: Table) -> Lookup {
        let (name, model, traits) = ("cuda:1", "Some, GPU", &["sm90".to_owned()]);
        Lookup::new(
            &Identity {
                name,
                model,
                traits,
            },
            file,
        )
    }

    /// The `best_ns` of the row that wins for the group `a+b` at 2¹⁰ items.
    fn winner(embedded: &[Table], file: Table) -> Option<f64> {
        lookup(file)
            .launch(embedded, "a+b", &["a", "b"], 10)
            .first()?
            .row
            .best_ns
    }

    #[test]
    fn a_save_never_changes_which_row_wins() {
        let keys = ["a+b", "a", "b", "*"].map(|kernel| {
            let devices = ["cuda", "CUDA", "cuda:1", "Some GPU", "*", ""];
            devices.map(|device| ["10", "*", ""].map(|size| format!("{kernel},{device},{size}")))
        });
        let keys = keys.as_flattened().as_flattened();
        let pairs = keys.iter().flat_map(|a| keys.iter().map(move |b| (a, b)));
        for (first, second) in pairs.step_by(5) {
            let written = table(&format!("{first},1\n{second},2\n"));
            let saved = Table::parse(&written.bytes(), "");
            let before = winner(&[], written).unwrap();
            assert_eq!(winner(&[], saved), Some(before), "{first} and {second}");
        }
    }

    #[test]
    fn the_file_overrules_a_more_precise_embedded_row() {
        let embedded = &[table("a+b,cuda:1,10,1\n")];
        assert_eq!(winner(embedded, table("*,cuda,,2\n")), Some(2.0));
        assert_eq!(winner(embedded, table("*,cuda:0,,2\n")), Some(1.0));
    }

    #[test]
    fn the_most_precise_cost_by_hand_wins() {
        let measured = "(byte),cuda/Some GPU/sm90,20,1\n";
        let by_hand = format!("(byte),cuda:1,20,2\n(byte),,20,3\n{measured}");
        for (rows, afresh, expected) in [
            (measured, false, Some(1.0)),
            (measured, true, None),
            (&by_hand, false, Some(2.0)),
            (&by_hand, true, Some(2.0)),
        ] {
            let lookup = lookup(table(rows));
            let time = lookup
                .cost(&[], "(byte)", afresh)
                .and_then(|row| row.best_ns);
            assert_eq!(time, expected, "{rows}");
        }
    }
}
