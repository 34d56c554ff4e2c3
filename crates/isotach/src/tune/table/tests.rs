use super::*;

/// Version 1, as it was released. Every later release must read this whole.
const FIRST_VERSION: &str = "\
version,kernel,hash,device,size_log2,threads,form,tile,streaming,group_size,groups_per_unit,team_size,reduction,default_ns,best_ns
1,(byte),,cpu/Some CPU/avx2/2 threads,20,,,,,,,,,,31457
1,dot,h00000000000000ab,cuda/Some GPU,20,,,,,128,8,,shuffle,9000,7000
1,saxpy,,cpu,9,1,scalar,,,,,,,,
1,saxpy,h0123456789abcdef,cpu/Some CPU/avx2/2 threads,10,2,lanes,32,yes,,,,,1500,1200
1,yax,h0123456789abcdef,opencl/Some GPU,6,,,,,,,64,local,800,
";

/// The other kinds of row in version 1, which every later release must read too.
const FIRST_VERSION_OTHER_ROWS: &str = "\
version,kernel,hash,device,size_log2,threads,form,tile,streaming,group_size,groups_per_unit,team_size,reduction,default_ns,best_ns
1,(fork),,cpu/Some CPU/avx512/8 threads,,,,,,,,,,,820
1,(submission),,cuda/Some GPU,,,,,,,,,,,5100
1,*,,,,,,,no,,,,,,
1,saxpy+dot,h00000000000000cd,cpu/Some CPU/avx512/8 threads,22,,,4096,,,,,,700,600
1,step+...,h00000000000000ef,cpu/Some CPU/baseline/8 threads/debug,14,4,team-lanes,0,,,,,,50,40
";

fn shapes(text: impl AsRef<[u8]>) -> Vec<String> {
    let table = Table::parse(text.as_ref(), "test");
    assert_eq!(table.damage, []);
    let describe = |row: &Row| {
        let shape = table.shape(row, |_, _| Ok(true));
        let key = (
            &row.kernel,
            row.hash.as_deref().unwrap_or(""),
            &row.device,
            row.size_log2,
        );
        format!("{key:?} {shape} {:?} {:?}", row.default_ns, row.best_ns)
    };
    table.rows.iter().map(describe).collect()
}

fn written(table: &Table) -> String {
    String::from_utf8(table.bytes()).unwrap()
}

fn rewritten(text: &str) -> String {
    written(&Table::parse(text.as_bytes(), ""))
}

fn each_line(change: impl Fn(Vec<&str>) -> String) -> String {
    let lines = FIRST_VERSION.lines();
    lines
        .map(|line| change(line.split(',').collect()))
        .collect()
}

#[test]
fn the_first_version_opens_whole() {
    let others = [
        r#"("(fork)", "", "cpu/Some CPU/avx512/8 threads", None) default None Some(820.0)"#,
        r#"("(submission)", "", "cuda/Some GPU", None) default None Some(5100.0)"#,
        r#"("*", "", "", None) streaming=no None None"#,
        r#"("saxpy+dot", "h00000000000000cd", "cpu/Some CPU/avx512/8 threads", Some(22)) tile=4096 Some(700.0) Some(600.0)"#,
        r#"("step+...", "h00000000000000ef", "cpu/Some CPU/baseline/8 threads/debug", Some(14)) threads=4 form=team-lanes tile=0 Some(50.0) Some(40.0)"#,
    ];
    assert_eq!(shapes(FIRST_VERSION_OTHER_ROWS), others);
    let read = shapes(FIRST_VERSION);
    assert!(
        read[1].ends_with(
            "group_size=128 groups_per_unit=8 reduction=shuffle Some(9000.0) Some(7000.0)"
        )
    );
    assert!(read[3].contains("Some(10)) threads=2 form=lanes tile=32 streaming=yes"));
    for text in [FIRST_VERSION, FIRST_VERSION_OTHER_ROWS] {
        assert_eq!(shapes(rewritten(text)), shapes(text));
    }
}

#[test]
fn a_spreadsheet_changes_nothing() {
    let quoted = each_line(|cells| format!("\"{}\"\r\n;;;\r\n\r\n", cells.join("\";\"")));
    let utf16 = each_line(|cells| cells.join("\t") + "\r\n");
    let utf16 = "\u{feff}".encode_utf16().chain(utf16.encode_utf16());
    let variants = [
        format!("\u{feff}{quoted}").into_bytes(),
        format!("sep=;\n{}", each_line(|cells| cells.join(";") + ";;\r")).into_bytes(),
        utf16.flat_map(u16::to_le_bytes).collect(),
        each_line(|cells| cells.into_iter().rev().collect::<Vec<_>>().join(" , ") + "\n")
            .into_bytes(),
        FIRST_VERSION
            .replace("yes", "TRUE")
            .replace(",1500,", ",\"1,500\",")
            .into_bytes(),
        FIRST_VERSION
            .replace("size_log2,threads", "Size Log2,THREADS")
            .replace(",128,", ",128.0,")
            .into_bytes(),
        format!("Our shapes,,\n\n{FIRST_VERSION}").into_bytes(),
        FIRST_VERSION.replace(",cpu,", ", \"cpu\" ,").into_bytes(),
        format!("# notes, \"unquoted\n{}", FIRST_VERSION.trim_end()).into_bytes(),
    ];
    for variant in variants {
        assert_eq!(
            shapes(&variant),
            shapes(FIRST_VERSION),
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
}

#[test]
fn damage_costs_only_its_own_line() {
    for (line, why) in [
        ("1,saxpy,,cpu", "4 cells"),
        ("1,\"saxpy,,cpu,9,1,,,,,,,,,", "quotes"),
        ("1,saxpy,,cpu,9,many,,,,,,,,,", "threads is `many`"),
        ("1,saxpy,,cpu,64,,,,,,,,,,", "size_log2"),
        ("x,saxpy,,cpu,9,,,,,,,,,,", "version"),
        ("1,,,cpu,9,,,,,,,,,,", "no kernel"),
        ("1,saxpy,,cpu,9,,,,,,,,,,,7", "16 cells"),
    ] {
        let text = FIRST_VERSION.replace("1,dot", &format!("{line}\n1,dot"));
        let table = Table::parse(text.as_bytes(), "");
        assert!(
            matches!(&table.damage[..], [(3, said)] if said.contains(why)),
            "{:?}",
            table.damage
        );
        assert_eq!(written(&table), FIRST_VERSION);
    }
}

#[test]
fn a_file_cut_anywhere_never_gives_other_parameters() {
    let whole = Table::parse(FIRST_VERSION.as_bytes(), "");
    for end in 0..FIRST_VERSION.len() {
        let cut = Table::parse(&FIRST_VERSION.as_bytes()[..end], "");
        assert!(
            cut.rows
                .iter()
                .zip(&whole.rows)
                .all(|(a, b)| a.values().eq(b.values())),
            "{end}"
        );
    }
}

#[test]
fn what_is_not_understood_is_kept() {
    let text = "# ours\nnote;kernel;device;version;threads\n\"two\nlines, \"\"quoted\"\"\";dot;cpu;1;1\n;dot;cpu;2;many\n";
    let mut table = Table::parse(text.as_bytes(), "");
    let (kernel, device) = ("dot".to_owned(), "cpu".to_owned());
    let key = Row {
        kernel,
        device,
        ..Row::default()
    };
    table.put(key.measured(Shape::default().with(Parameter::Threads, 2), [None; 2]));
    let text = written(&table);
    let rows = "best_ns,note\n2,dot,,cpu,,many,,,,,,,,,,\n1,dot,,cpu,,2,,,,,,,,,,\"two\nlines, \"\"quoted\"\"\"\n";
    assert!(
        text.starts_with("# ours\nversion,") && text.ends_with(rows),
        "{text}"
    );
    assert_eq!(rewritten(&text), text);
}

#[test]
fn latin_1_is_kept_in_a_note_and_is_named_in_a_key() {
    let table = Table::parse(
        b"# caf\xe9\nkernel,device,note\na,cpu,\xe9t\xe9\n\xe9,cpu,\n",
        "",
    );
    let bytes = table.bytes();
    assert!(bytes.starts_with(b"# caf\xe9\n") && bytes.ends_with(b",\xe9t\xe9\n"));
    assert!(matches!(&table.damage[..], [(4, why)] if why.ends_with("UTF-8")));
}

#[test]
fn no_text_is_written_as_a_formula() {
    let text = rewritten("#;=1\nkernel;device;=A1\na;cpu;=1+1\nb;cpu;-2.5\nc;cpu;\"x;@y\"\n");
    let ends = ["\"#;=1\"", ",'=A1", ",'=1+1", ",-2.5", ",\"x;@y\""];
    assert!(
        text.lines()
            .zip(ends)
            .all(|(line, end)| line.ends_with(end)),
        "{text}"
    );
    assert_eq!((text.lines().count(), &rewritten(&text)), (5, &text));
}

#[test]
fn numbers_are_read_as_spreadsheets_show_them() {
    for cell in "1024|1024.0|1024,00|1,024|1.024|1 024|1.024E+03|1.024,00".split('|') {
        assert_eq!(row::whole_number(cell), Some(1024), "{cell}");
    }
    for cell in "|-1|1.5|0.500|two|1,2,3|inf|NaN|1e99|.".split('|') {
        assert_eq!(row::whole_number(cell), None, "{cell}");
    }
}

#[test]
fn a_comment_is_kept_to_the_letter() {
    let text = format!("#1,saxpy,,cpu,9,1,,,,,,,,,\n# see \"notes\"\n{FIRST_VERSION}");
    assert_eq!(rewritten(&text), text);
}

#[test]
fn a_column_is_known_without_its_gaps_and_a_misspelled_one_is_noticed() {
    assert!(shapes("Kernel,Device,GroupSize\nfit,cuda,64\n")[0].contains("group_size=64"));
    let text = "kernel,device,tile,thread\na,cpu,,2\nb,cpu,32,2\nc,cpu,,leave it\n";
    let table = Table::parse(text.as_bytes(), "");
    let noticed = table.rows.iter().map(|row| table.misspelled(row).is_some());
    assert!(noticed.eq([true, false, false]));
}

#[test]
fn quotes_join_only_so_many_lines_and_commas_make_only_so_many_cells() {
    // Unbounded, each of these lines would start a row that runs to the end of the file.
    for (breaks, is_read) in [(31, true), (32, false)] {
        let chain = format!("{}a\"\n", "a\",\"\n".repeat(breaks)).into_bytes();
        assert_eq!(Reader::new(b',', &chain).row(&chain).is_some(), is_read);
    }

    let commas = format!("saxpy,cpu{}\n", ",".repeat(20_000));
    let row = Reader::new(b',', commas.as_bytes()).row(commas.as_bytes());
    assert_eq!(row.unwrap().0.len(), MOST_COLUMNS);
    let commas = commas.trim_end();
    let text = format!("kernel,device\n{commas}\n{commas}7\n");
    let table = Table::parse(text.as_bytes(), "");
    assert_eq!((table.rows.len(), table.damage[0].0), (1, 3));
}

/// The target in fuzz/ searches further.
#[test]
fn what_is_read_of_a_mutated_table_is_written_back_whole() {
    let pieces = [
        "", ",", ";", "\"", "\n", "\r", "#", " ", "é", "kernel", "device", "1e9", ".",
    ];
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    let mut damaged = 0;
    for _ in 0..500 {
        let mut bytes = FIRST_VERSION.as_bytes().to_vec();
        for _ in 0..=below(4) {
            let at = below(bytes.len() - 3);
            bytes.splice(at..at + below(3), pieces[below(pieces.len())].bytes());
        }
        let table = Table::parse(&bytes, "");
        damaged += usize::from(!table.damage.is_empty());
        let again = Table::parse(&table.bytes(), "");
        assert_eq!((again.rows.len(), again.damage), (table.rows.len(), vec![]));
    }
    assert!((100..490).contains(&damaged), "{damaged}");
}

#[test]
fn a_stray_quote_swallows_no_row_whatever_quotes_follow() {
    for stray in ["a,cpu,1,\"oops", "\"# old shapes"] {
        for note in ["\"fine\"", "\"fine, this\"", "\"\""] {
            let text = format!("kernel,device,threads,note\n{stray}\nb,cpu,2,\nc,cpu,1,{note}\n");
            let table = Table::parse(text.as_bytes(), "");
            let kernels = Vec::from_iter(table.rows.iter().map(|row| &row.kernel));
            assert_eq!(kernels, ["b", "c"], "{text}");
            assert_eq!(table.damage.len(), 1);
        }
    }
}

#[test]
fn comments_titles_and_spaces_before_quotes_mislead_nothing() {
    let expected = shapes("kernel,device,threads\nfit,cpu,1\n");
    for text in [
        "# by size, kernel, device\nkernel;device;threads\nfit;cpu;1\n",
        "Shapes by device, kernel, and size\nkernel;device;threads\nfit;cpu;1\n",
        "kernel, device, threads, note\nfit, cpu, 1, \"slow, but\n\"\"right\"\"\" \n",
    ] {
        assert_eq!(shapes(text), expected, "{text}");
    }
}

#[test]
fn a_comment_is_written_without_a_formula() {
    let text = rewritten("# note,=1+1\nkernel,device\n");
    assert!(text.starts_with("\"# note,=1+1\"\n"), "{text}");
    assert_eq!(rewritten(&text), text);
}
