//! Checks the back end's code against yaxpeax's decoder.

mod cases;

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

use super::encoder::logical_immediate;
use super::{Arm, Writer, forms};
use crate::Isa;
use crate::ir::prim::Type;
use crate::native::code::{Class, Kind, Label, Op};
use crate::native::testing::{Case, assert_none, every_operation, placed};
use crate::native::{Assembler, Location, Placed, Target};

/// Which registers the result and the inputs are given, and their numbers in the processor.
const GENERAL: [[(u8, u8); 5]; 2] = [
    [(0, 1), (1, 2), (3, 4), (7, 8), (10, 11)],
    [(20, 28), (19, 27), (14, 22), (11, 19), (15, 23)],
];
const VECTORS: [[(u8, u8); 5]; 2] = [
    [(0, 0), (1, 1), (2, 2), (4, 4), (23, 8)],
    [(22, 30), (21, 29), (30, 15), (15, 23), (8, 16)],
];

/// An instruction's text, with its numbers in decimal.
fn decode(word: u32) -> String {
    let bytes = word.to_le_bytes();
    let text = match InstDecoder::default().decode(&mut U8Reader::new(&bytes)) {
        Ok(instruction) => instruction.to_string(),
        Err(error) => panic!("{word:#010x} is no instruction: {error}"),
    };
    let mut pieces = text.split("0x");
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |text, piece| {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        let number = u64::from_str_radix(&piece[..piece.len() - rest.len()], 16).unwrap();
        format!("{text}{number}{rest}")
    })
}

fn words_of(bytes: &[u8]) -> Vec<u32> {
    let words = bytes.as_chunks().0.iter();
    words.map(|&word| u32::from_le_bytes(word)).collect()
}

fn listing(words: &[u32]) -> String {
    let lines: Vec<_> = words.iter().map(|&word| decode(word)).collect();
    lines.join("; ")
}

/// A case with low registers.
fn low(op: Op, kind: Kind, operands: &'static str, immediate: i64) -> Placed {
    placed(&(op, kind, operands, immediate, ""), |_, k| k as u8)
}

/// Encodes a case with one of the choices of registers, and gives what it must be.
fn encode(writer: &mut Writer, case: &Case, choice: usize) -> String {
    let of = |class| [GENERAL, VECTORS][class as usize][choice];
    let instruction = placed(case, |class, k| of(class)[k].0);
    if let Some(label) = instruction.op.target() {
        writer.bind(label, false);
        let condition = writer.test(&instruction);
        writer.jump(Some(condition), label);
    } else {
        writer.encode(&instruction);
    }
    let mut expected = case.4.to_owned();
    let [a, b, c, d] = instruction.ins;
    for (name, location) in ["O", "A", "B", "C", "D"]
        .into_iter()
        .zip([instruction.out, a, b, c, d])
    {
        if let Location::Register(class, own) = location {
            let (_, number) = of(class).into_iter().find(|pair| pair.0 == own).unwrap();
            expected = expected.replace(name, &number.to_string());
        }
    }
    expected
}

/// A routine with a loop, a subroutine and data, which changes some of the caller's registers.
fn small_routine(writer: &mut Writer) -> (String, &'static str) {
    let (head, subroutine, vector) = (Label(3), Label(4), Kind::of(Type::F32, 4));
    for own in [23, 24, 25] {
        writer.encode(&placed(&(Op::Move, vector, "v=d", 0, ""), |_, _| own));
    }
    writer.encode(&placed(&(Op::Move, Kind::WORD, "g=i", 5, ""), |_, _| 20));
    writer.encode(&low(Op::Store(Type::F32), vector, "=v-g", 0));
    writer.encode(&low(Op::Store(Type::F32), vector, "=v-g", 16));
    writer.bind(head, true);
    writer.encode(&low(Op::Load(Type::F32), vector, "v=--g", 992));
    writer.encode(&Placed {
        out: Location::Register(Class::Vector, 22),
        ..low(Op::Load(Type::F32), vector, "v=--g", 1008)
    });
    writer.encode(&low(Op::Call(subroutine), Kind::WORD, "=", 0));
    writer.jump(Some(0), Label::FAILED);
    writer.jump(None, head);
    writer.bind(subroutine, false);
    writer.encode(&low(Op::Return, Kind::WORD, "=", 0));
    let image = writer.finish(&[1, 2, 3]);
    assert_eq!((image.entry, image.length), (112, 132));
    assert_eq!(image.bytes[192..], [1, 2, 3]);
    let expected = "ldr q8, [x12]; ldr q9, [x12]; ldr q10, [x12]; mov w28, #5; stp q1, q1, [x4]; nop; nop; nop; \
        ldp q0, q30, [x4, #992]; bl $+12; b.eq $+52; b $-12; ret; \
        mov w0, #0; ldp d10, d31, [sp], #16; ldp d8, d9, [sp], #16; ldp x28, x30, [sp], #16; ret; \
        mov w0, #1; ldp d10, d31, [sp], #16; ldp d8, d9, [sp], #16; ldp x28, x30, [sp], #16; ret; \
        mov w0, #2; ldp d10, d31, [sp], #16; ldp d8, d9, [sp], #16; ldp x28, x30, [sp], #16; ret; \
        stp x28, x30, [sp, #-16]!; stp d8, d9, [sp, #-16]!; stp d10, d31, [sp, #-16]!; adr x12, $+68; b $-128";
    (listing(&words_of(&image.bytes[..image.length])), expected)
}

#[test]
fn every_form_decodes_as_what_it_is_meant_for() {
    let (mut differences, mut writer) = (Vec::new(), Writer::new());
    let (found, expected) = small_routine(&mut writer);
    assert_eq!(found, expected);
    let mut used = writer.encoder.used;
    for case in cases::all() {
        for choice in 0..2 {
            let mut writer = Writer::new();
            let expected = encode(&mut writer, &case, choice);
            let found = listing(&writer.encoder.words);
            if found != expected {
                differences.push(format!("{:?}: `{found}`, not `{expected}`", case.0));
                break;
            }
            used.append(&mut writer.encoder.used);
        }
    }
    assert_none(differences);
    let unused = forms::ALL.iter().filter(|(_, form)| !used.contains(form));
    assert_none(
        unused
            .map(|(name, _)| format!("{name} has no case"))
            .collect(),
    );
}

/// Runs the decoded instructions that compute numbers, and gives the addresses that the others reach.
fn evaluate(words: &[u32], registers: &mut [u64; 32]) -> Vec<u64> {
    let mut addresses = Vec::new();
    for text in words.iter().map(|&word| decode(word)) {
        let value = |operand: &str| match operand.split_at(1) {
            ("#", number) => number.parse::<i128>().unwrap() as u64,
            (_, "zr") => 0,
            (_, register) => registers[register.parse::<usize>().unwrap()],
        };
        // An operand that may be missing, and may be shifted.
        let last = |operands: &[&str]| match *operands {
            [] => 0,
            [operand] => value(operand),
            [operand, shift] => value(operand) << value(shift.strip_prefix("lsl ").unwrap()),
            _ => panic!("`{text}` has too many operands"),
        };
        if let Some((_, address)) = text.split_once(", [") {
            let operands: Vec<_> = address.trim_end_matches(']').split(", ").collect();
            let address = value(operands[0]).wrapping_add(last(&operands[1..]));
            addresses.push(address);
            addresses.extend(text.starts_with("ldp").then(|| address.wrapping_add(16)));
            continue;
        }
        let (name, operands) = text.split_once(' ').unwrap();
        let operands: Vec<_> = operands.split(", ").collect();
        let result = match name {
            "mov" => last(&operands[1..]),
            "movk" => {
                let field = last(&[&["#65535"], &operands[2..]].concat());
                value(operands[0]) & !field | last(&operands[1..])
            }
            "orr" => value(operands[1]) | last(&operands[2..]),
            "add" => value(operands[1]).wrapping_add(last(&operands[2..])),
            "sub" => value(operands[1]).wrapping_sub(last(&operands[2..])),
            _ => panic!("`{text}` may change the flags"),
        };
        let (size, register) = operands[0].split_at(1);
        registers[register.parse::<usize>().unwrap()] = if size == "w" {
            result as u32 as u64
        } else {
            result
        };
    }
    addresses
}

#[test]
fn any_number_can_be_put_in_a_register() {
    let pieces = [0u64, 1, 0x7ff0, 0x8000, 0xabcd, 0xffff];
    for k in 0..pieces.len().pow(4) {
        let bits = (0..4).fold(0, |bits, place| {
            bits << 16 | pieces[k / pieces.len().pow(place) % pieces.len()]
        });
        let (mut writer, mut registers) = (Writer::new(), [0x5555_5555_5555_5555; 32]);
        writer.encode(&low(Op::Move, Kind::WORD, "g=i", bits as i64));
        evaluate(&writer.encoder.words, &mut registers);
        assert_eq!(registers[1], bits, "{}", listing(&writer.encoder.words));
    }
}

#[test]
fn a_logical_instruction_takes_just_the_repeated_runs_of_ones() {
    for (ty, letter) in [(Type::U32, 'w'), (Type::U64, 'x')] {
        let (width, mut all) = (8 * ty.size(), std::collections::HashSet::new());
        for period in [2, 4, 8, 16, 32, 64]
            .into_iter()
            .filter(|&period| period <= width)
        {
            for (ones, start) in
                (1..period).flat_map(|ones| (0..period).map(move |start| (ones, start)))
            {
                let set = (0..width).filter(|bit| (bit + start) % period < ones);
                all.insert(set.fold(0u64, |bits, bit| bits | 1 << bit));
            }
        }
        for &bits in &all {
            let mut writer = Writer::new();
            writer.encode(&low(Op::And, Kind::scalar(ty), "g=g", bits as i64));
            assert_eq!(
                listing(&writer.encoder.words),
                format!("and {letter}1, {letter}2, #{bits}")
            );
            for near in (0..width).map(|bit| bits ^ 1 << bit) {
                assert_eq!(
                    logical_immediate(near, width == 64).is_some(),
                    all.contains(&near),
                    "{near:#x}"
                );
            }
        }
    }
}

#[test]
fn every_access_reaches_its_address() {
    let (vector, byte) = (Kind::of(Type::F32, 4), Kind::scalar(Type::U8));
    let accesses = [
        (Op::Load(Type::F32), vector, "v=--g"),
        (Op::Load(Type::F32), vector, "v=--gg*4"),
        (Op::Load(Type::U8), byte, "g=--gg"),
        (Op::Load(Type::U64), Kind::WORD, "g=--gg*8"),
        (Op::Store(Type::U64), Kind::WORD, "=g-Fg*2"),
        (Op::Store(Type::U16), byte, "=g-g"),
        (Op::LoadSplat, vector, "v=--gg*4"),
        (Op::StoreLane(Type::F32, 3), vector, "=v-g"),
        (Op::Move, vector, "v=f"),
        (Op::Move, Kind::WORD, "f=g"),
        (Op::Move, Kind::WORD, "g=d"),
    ];
    let edges = [
        0,
        256,
        1024,
        4096,
        8192,
        32768,
        65536,
        0x12_3450,
        1 << 24,
        1 << 30,
    ];
    let offsets = edges.into_iter().flat_map(|edge| [edge, -edge]);
    let offsets =
        offsets.flat_map(|edge| [0, 16, -16, -8, -1, 1, 4, 8, 32].map(|more| edge + more));
    // They share one routine, so that they find each other's sums.
    let (mut writer, mut expected) = (Writer::new(), Vec::new());
    let mut registers: [u64; 32] = std::array::from_fn(|k| 0x0123_4567_89ab * (k as u64 + 1));
    let mut now = registers;
    for (turn, offset) in offsets.enumerate() {
        for k in (0..=turn % accesses.len()).rev() {
            let (op, kind, operands) = accesses[k];
            for offset in [offset, offset + 16] {
                let mut instruction = low(op, kind, operands, offset);
                if let Location::Register(Class::Vector, own) = &mut instruction.out {
                    *own = u8::from(offset & 16 != 0);
                }
                writer.encode(&instruction);
                let base = match instruction.ins[2] {
                    Location::Register(..) => now[4],
                    _ if operands == "g=d" => now[12],
                    _ => now[0],
                };
                let scale =
                    u64::from(instruction.scale) * u64::from(instruction.ins[3] != Location::None);
                expected.push((base + now[5] * scale).wrapping_add_signed(offset));
            }
        }
        if turn % 3 == 0 {
            let changed = 3 + turn % 2;
            writer.encode(&placed(&(Op::Add, Kind::WORD, "g=o", 100, ""), |_, _| {
                changed as u8
            }));
            now[changed + 1] += 100;
        }
    }
    assert_eq!(evaluate(&writer.encoder.words, &mut registers), expected);
    assert_eq!(registers[16], now[16], "the spare register has changed");
}

#[test]
fn no_sum_or_pair_reaches_past_a_label_or_a_call() {
    let load = |offset, own| Placed {
        out: Location::Register(Class::Vector, own),
        ..low(
            Op::Load(Type::F32),
            Kind::of(Type::F32, 4),
            "v=--gg*4",
            offset,
        )
    };
    let mut writer = Writer::new();
    writer.encode(&load(0, 0));
    writer.bind(Label(3), false);
    writer.encode(&load(16, 1));
    writer.encode(&low(Op::Call(Label(3)), Kind::WORD, "=", 0));
    writer.encode(&load(32, 2));
    writer.encode(&load(48, 2));
    writer.encode(&low(Op::Move, Kind::of(Type::F32, 4), "v=f", 0));
    writer.bind(Label(4), false);
    writer.encode(&placed(
        &(Op::Move, Kind::of(Type::F32, 4), "v=f", 16, ""),
        |_, _| 1,
    ));
    assert_eq!(
        listing(&writer.encoder.words),
        "add x13, x4, x5, lsl #2; ldr q0, [x13]; add x14, x4, x5, lsl #2; ldr q1, [x14, #16]; bl $+0; \
         add x15, x4, x5, lsl #2; ldr q2, [x15, #32]; ldr q2, [x15, #48]; ldr q0, [x0]; ldr q1, [x0, #16]"
    );
}

#[test]
fn branches_reach_across_megabytes() {
    const BLOCKS: u32 = 30;
    let (mut writer, filler) = (Writer::new(), low(Op::Add, Kind::WORD, "g=gg", 0));
    let mut branches = Vec::new();
    for block in 0..BLOCKS {
        writer.bind(Label(3 + block), false);
        writer.encode(&low(Op::Move, Kind::WORD, "g=i", block.into()));
        for to in 0..BLOCKS {
            branches.push((writer.encoder.words.len(), to));
            writer.jump(Some(0), Label(3 + to));
        }
        (0..30_000).for_each(|_| writer.encode(&filler));
    }
    let words = words_of(&writer.finish(&[]).bytes);
    for (mut at, to) in branches {
        // Runs on from there, with the flags saying "equal".
        while let Some((name, distance)) = decode(words[at]).split_once(" $") {
            let distance = if name == "b.ne" {
                4
            } else {
                distance.parse().unwrap()
            };
            at = at.strict_add_signed(distance / 4);
        }
        assert_eq!(decode(words[at]), format!("mov w1, #{to}"));
    }
    let filler = decode(words[1 + BLOCKS as usize]);
    let (mut at, mut count) = (0, 0);
    while decode(words[at]) != "ret" {
        // Runs it all with the flags saying "not equal", and counts the additions.
        let run = words[at..]
            .iter()
            .take_while(|&&word| word == words[at])
            .count();
        match decode(words[at]).split_once(" $") {
            Some(("b" | "b.ne", distance)) => at += distance.parse::<usize>().unwrap() / 4,
            _ if decode(words[at]) == filler => (at, count) = (at + run, count + run),
            _ => at += 1,
        }
    }
    assert_eq!(count, 30_000 * BLOCKS as usize);
}

#[test]
fn the_platforms_registers_are_never_allocated_or_named() {
    for own in 0..=Arm.registers(Class::General) as u8 {
        let number = super::number(Location::Register(Class::General, own));
        assert!(![0, 18, 29, 30, 31].contains(&number));
    }
    for image in every_operation(Isa::Neon) {
        let text = listing(&words_of(&image.bytes[..image.length]));
        assert!(
            ["x18", "w18", "x29", "w29"]
                .iter()
                .all(|name| !text.contains(name))
        );
    }
}
