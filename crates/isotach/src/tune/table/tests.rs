use super::*;
use crate::tune::shape::{Parameter, Shape};

/// Every kind of row in version 1, as it was released. Every later release must read this whole.
const FIRST_VERSION: &str = "\
version,kernel,hash,device,size_log2,threads,form,tile,streaming,group_size,groups_per_unit,team_size,reduction,default_ns,best_ns
1,(byte),,cpu/Some CPU/avx2/2 threads,20,,,,,,,,,,31457
1,(fork),,cpu/Some CPU/avx512/8 threads,,,,,,,,,,,820
1,*,,,,,,,no,,,,,,
1,dot,h00000000000000ab,cuda/Some GPU,20,,,,,128,8,,shuffle,9000,7000
1,saxpy,,cpu,9,1,scalar,,,,,,,,
1,saxpy+dot,h0123456789abcdef,cpu/Some CPU/avx2/2 threads,10,2,lanes,32,yes,,,,,1500,1200
1,step+...,h00000000000000ef,cpu/Some CPU/baseline/8 threads/debug,14,4,team-lanes,0,,,,,,50,40
1,yax,h0123456789abcdef,opencl/Some GPU,6,,,,,,,64,local,800,
";

fn parse(text: impl AsRef<[u8]>) -> Table {
    Table::parse(text.as_ref(), "")
}

/// What the rows of an undamaged table mean.
fn meaning(text: impl AsRef<[u8]>) -> Vec<String> {
    let table = parse(&text);
    assert_eq!(table.damage, [""; 0], "{}", text.as_ref().escape_ascii());
    let times = |row: &Row| [row.default_ns, row.best_ns];
    let describe = |row: &Row| format!("{:?} {} {:?}", row.key(), row.shape, times(row));
    table.rows.iter().map(describe).collect()
}

fn each_line(change: impl Fn(Vec<&str>) -> String) -> String {
    let lines = FIRST_VERSION.lines().map(|line| line.split(',').collect());
    lines.map(change).collect()
}

#[test]
fn the_first_version_opens_whole() {
    let expected = [
        r#"("(byte)", "cpu/some cpu/avx2/2 threads", Some(20), None) default [None, Some(31457.0)]"#,
        r#"("(fork)", "cpu/some cpu/avx512/8 threads", None, None) default [None, Some(820.0)]"#,
        r#"("*", "*", None, None) streaming=no [None, None]"#,
        r#"("dot", "cuda/some gpu", Some(20), Some("h00000000000000ab")) group_size=128 groups_per_unit=8 reduction=shuffle [Some(9000.0), Some(7000.0)]"#,
        r#"("saxpy", "cpu", Some(9), None) threads=1 form=scalar [None, None]"#,
        r#"("saxpy+dot", "cpu/some cpu/avx2/2 threads", Some(10), Some("h0123456789abcdef")) threads=2 form=lanes tile=32 streaming=yes [Some(1500.0), Some(1200.0)]"#,
        r#"("step+...", "cpu/some cpu/baseline/8 threads/debug", Some(14), Some("h00000000000000ef")) threads=4 form=team-lanes tile=0 [Some(50.0), Some(40.0)]"#,
        r#"("yax", "opencl/some gpu", Some(6), Some("h0123456789abcdef")) team_size=64 reduction=local [Some(800.0), None]"#,
    ];
    assert_eq!(meaning(FIRST_VERSION), expected);
    assert_eq!(parse(FIRST_VERSION).bytes(), FIRST_VERSION.as_bytes());
}

#[test]
fn a_spreadsheet_changes_nothing() {
    let semicolons = each_line(|cells| cells.join(";") + ";;\r");
    for variant in [
        "\u{feff}".to_owned() + &each_line(|it| format!("\"{}\"\r\n;;;\r\n\r\n", it.join("\";\""))),
        each_line(|cells| Vec::from_iter(cells.into_iter().rev()).join(" , ") + "\n"),
        each_line(|cells| cells.join(",") + ", \"slow, but\n\"\"right\"\"\" \n"),
        format!("sep=;\n{semicolons}"),
        format!("# by size, kernel, device\n{semicolons}"),
        format!("Shapes by device, kernel, and size\n{semicolons}"),
        format!("Our shapes,,\n\n{FIRST_VERSION}"),
        format!("# notes, \"unquoted\n{}", FIRST_VERSION.trim_end()),
        FIRST_VERSION.replace("yes", "TRUE"),
        FIRST_VERSION.replace(",1500,", ",\"1,500\","),
        FIRST_VERSION.replace("size_log2,threads", "Size Log2,THREADS"),
        FIRST_VERSION.replace("group_size", "GroupSize"),
        FIRST_VERSION.replace(",cpu,", ", \"cpu\" ,"),
    ] {
        assert_eq!(meaning(&variant), meaning(FIRST_VERSION), "{variant}");
    }
    let tabs = "\u{feff}".to_owned() + &each_line(|cells| cells.join("\t") + "\r\n");
    let utf16 = Vec::from_iter(tabs.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(meaning(utf16), meaning(FIRST_VERSION));
}

#[test]
fn numbers_are_read_as_spreadsheets_show_them() {
    for cell in "1024|1024.0|1024,00|1,024|1.024|1 024|1.024E+03|1.024,00".split('|') {
        assert_eq!(row::whole_number(cell), Some(1024), "{cell}");
    }
    for cell in "|-1|1.5|0.500|two|1,2,3|1,00,000|inf|NaN|1e99|.".split('|') {
        assert_eq!(row::whole_number(cell), None, "{cell}");
    }
}

#[test]
fn damage_costs_only_its_own_line_whatever_quotes_follow() {
    let wide = format!("1,saxpy{}7", ",".repeat(20_000));
    for (line, why) in [
        (&b"1,saxpy,,cpu"[..], "4 cells"),
        (b"1,saxpy,,cpu,9,,,,,,,,,,,7", "16 cells"),
        (wide.as_bytes(), "257 cells"),
        (b"1,\"saxpy,,cpu,9,1,,,,,,,,,", "quotes"),
        (b"1,saxpy,,cpu,9,1,,,,,,,,,\"oops", "quotes"),
        (b"\"# old shapes", "quotes"),
        (b"1,saxpy,,cpu,9,many,,,,,,,,,", "threads is `many`"),
        (b"1,saxpy,,cpu,64,,,,,,,,,,", "size_log2"),
        (b"x,saxpy,,cpu,9,,,,,,,,,,", "version"),
        (b"1,,,cpu,9,,,,,,,,,,", "no kernel"),
        (b"1,caf\xe9,,cpu,9,,,,,,,,,,", "UTF-8"),
    ] {
        for later in ["800,", "\"800\",", "\"800,0\",", "800,\"\""] {
            let whole = FIRST_VERSION.replace("800,", later);
            let (before, after) = whole.split_at(whole.find("1,(fork)").unwrap());
            let table = parse([before.as_bytes(), line, b"\n", after.as_bytes()].concat());
            let is_named = |said: &str| said.contains("line 3: ") && said.contains(why);
            assert!(
                table.damage.len() == 1 && is_named(&table.damage[0]),
                "{why}"
            );
            assert_eq!(meaning(table.bytes()), meaning(FIRST_VERSION));
        }
    }
}

#[test]
fn a_file_cut_anywhere_never_gives_other_parameters() {
    let whole = parse(FIRST_VERSION);
    for end in 0..FIRST_VERSION.len() {
        for (row, whole) in parse(&FIRST_VERSION[..end]).rows.iter().zip(&whole.rows) {
            assert!(row.values().eq(whole.values()), "{end}");
        }
    }
}

#[test]
fn a_save_keeps_text_as_it_is_and_writes_no_formula() {
    let is_written = |file: &[u8], part: &[u8]| {
        let bytes = parse(file).bytes();
        assert_eq!(parse(&bytes).bytes(), bytes);
        bytes.windows(part.len()).any(|it| it == part)
    };
    let comments = b"#1,saxpy,,cpu,9,1,,,\n# see \"notes\"\n# caf\xe9\n";
    let file = [comments, &b"kernel,device,note\na,cpu,\xe9t\xe9"[..]].concat();
    assert!(is_written(&file, comments) && is_written(&file, b",\xe9t\xe9\n"));
    let formulas = b"#;=1\n# a,=1\nkernel;device;=A1\na;cpu;=1+1\nb;cpu;-2.5\nc;cpu;\"x;@y\"";
    for part in "\"#;=1\"\n\"# a,=1\"\n|,'=A1\n|,'=1+1\n|,-2.5\n|,\"x;@y\"\n".split('|') {
        assert!(is_written(formulas, part.as_bytes()), "{part}");
    }
}

#[test]
fn a_measurement_keeps_other_columns_and_later_versions() {
    let note = "\"two\nlines, \"\"quoted\"\"\"";
    let mut table = parse(format!(
        "note;kernel;device;version;threads\n{note};dot;cpu;1;1\n;dot;cpu;2;many"
    ));
    let shape = Shape::default().with(Parameter::Threads, 2);
    let key = ("dot".into(), "cpu".into(), None, None);
    table.put(Row::new(key, shape, [None; 2]));
    let rows = format!("best_ns,note\n2,dot,,cpu,,many,,,,,,,,,,\n1,dot,,cpu,,2,,,,,,,,,,{note}\n");
    assert!(table.bytes().ends_with(rows.as_bytes()));
    assert_eq!(parse(table.bytes()).bytes(), table.bytes());
}

#[test]
fn a_misspelled_column_is_noticed() {
    let table = parse("kernel,device,tile,thread\na,cpu,,2\nb,cpu,32,2\nc,cpu,,leave it\n");
    let noticed = table.rows.iter().map(|row| row.misspelled.as_deref());
    assert!(noticed.eq([Some("thread"), None, None]));
}

#[test]
fn a_row_may_have_32_lines_and_any_number_of_empty_cells() {
    let table = |rest: String| parse(format!("kernel,device,note\na,cpu,{rest}"));
    let note = |breaks| format!("\"{}\"", "\n".repeat(breaks));
    let tables = [note(31), note(32), ",".repeat(20_000)].map(table);
    assert_eq!(tables.map(|table| table.rows.len()), [1, 0, 1]);
}

/// The target in fuzz/ searches further.
#[test]
fn what_is_read_of_a_mutated_table_is_written_back_whole() {
    let pieces = Vec::from_iter("|,|;|\"|\n|\r|#| |é|kernel|device|1e9|.".split('|'));
    let (mut random, mut damaged) = (fastrand::Rng::with_seed(1), 0);
    let mut below = |limit: usize| random.usize(..limit);
    for _ in 0..500 {
        let mut bytes = FIRST_VERSION.as_bytes().to_vec();
        for _ in 0..=below(4) {
            let at = below(bytes.len() - 3);
            bytes.splice(at..at + below(3), pieces[below(pieces.len())].bytes());
        }
        let table = parse(bytes);
        damaged += usize::from(!table.damage.is_empty());
        assert_eq!(meaning(table.bytes()).len(), table.rows.len());
    }
    assert!((100..490).contains(&damaged), "{damaged}");
}
