//! Checks the back end's code against iced's decoder.

mod cases;
mod forms;

use iced_x86::CpuidFeature::{self, *};
use iced_x86::{Decoder, EncodingKind, Formatter, Instruction, IntelFormatter, MemorySizeOptions};

use super::X86;
use crate::Isa;
use crate::native::code::{Kind, Label, Op};
use crate::native::testing::{Case, assert_none, every_operation, placed};
use crate::native::{Assembler, Target};

/// What every x86-64 processor has or ignores, and what [`Isa::is_available`] asks for beyond that.
#[rustfmt::skip]
const WITH_AVX2: &[CpuidFeature] = &[
    INTEL8086, INTEL186, INTEL386, INTEL486, X64, CMOV, SSE, MULTIBYTENOP, CET_IBT,
    AVX, AVX2, FMA, BMI1, BMI2, LZCNT, POPCNT,
];
const WITH_AVX512: &[CpuidFeature] = &[AVX512F, AVX512VL, AVX512DQ, AVX512BW, AVX512CD];

/// Decodes code that starts at address 0, all of which must be in an instruction set.
fn decode(bytes: &[u8], has_avx512: bool) -> Vec<Instruction> {
    let instructions: Vec<_> = Decoder::new(64, bytes, 0).into_iter().collect();
    for instruction in &instructions {
        assert!(
            !instruction.is_invalid(),
            "{:02x?} is no instruction",
            &bytes[instruction.ip() as usize..][..instruction.len()]
        );
        assert!(
            has_avx512 || instruction.encoding() != EncodingKind::EVEX,
            "`{instruction}` has an EVEX prefix"
        );
        for feature in instruction.cpuid_features() {
            assert!(
                WITH_AVX2.contains(feature) || has_avx512 && WITH_AVX512.contains(feature),
                "`{instruction}` needs {feature:?}"
            );
        }
    }
    instructions
}

/// Gives numbers in decimal, and a reference to the data as its distance from the code's start.
fn formatter(sizes: MemorySizeOptions) -> IntelFormatter {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_number_base(iced_x86::NumberBase::Decimal);
    options.set_space_after_operand_separator(true);
    options.set_memory_size_options(sizes);
    options.set_show_branch_size(false);
    options.set_use_pseudo_ops(false);
    formatter
}

fn listing(formatter: &mut IntelFormatter, instructions: &[Instruction]) -> String {
    let mut text = String::new();
    for instruction in instructions {
        text += if text.is_empty() { "" } else { "; " };
        formatter.format(instruction, &mut text);
    }
    text
}

/// The result is in `rcx`, `xmm0` or `k1`, and the inputs in the next registers that can be allocated.
fn encode(assembler: &mut dyn Assembler, case: &Case) {
    let instruction = placed(case, |_, k| k as u8);
    if let Some(label) = instruction.op.target() {
        assembler.bind(label, false);
        let condition = assembler.test(&instruction);
        assembler.jump(Some(condition), label);
    } else {
        assembler.encode(&instruction);
    }
}

#[test]
fn every_operation_decodes_as_what_it_is_meant_for() {
    let (mut differences, mut formatter) = (Vec::new(), formatter(MemorySizeOptions::Default));
    for (has_avx512, cases) in [
        (false, cases::common()),
        (true, cases::common()),
        (false, cases::avx2()),
        (true, cases::avx512()),
    ] {
        for case in cases {
            let mut assembler = X86 { has_avx512 }.assembler();
            encode(&mut *assembler, &case);
            let image = assembler.finish(&[]);
            let text = listing(
                &mut formatter,
                &decode(&image.bytes[..image.length], has_avx512),
            );
            let (found, _) = text.split_once("; mov eax, 0; vzeroupper").unwrap();
            if found != case.4 {
                differences.push(format!("{:?}: `{found}`, not `{}`", case.0, case.4));
            }
        }
    }
    assert_none(differences);
}

#[test]
fn a_routine_saves_the_callers_registers_and_finds_its_labels_and_data() {
    let (mut assembler, head, subroutine) =
        (X86 { has_avx512: false }.assembler(), Label(3), Label(4));
    let mut encode = |op, operands, own| {
        assembler.encode(&placed(&(op, Kind::WORD, operands, 8, ""), |_, _| own))
    };
    encode(Op::Move, "g=d", 8);
    encode(Op::Call(subroutine), "=", 0);
    assembler.bind(head, true);
    assembler.jump(Some(4), Label::FAILED);
    assembler.jump(None, head);
    assembler.bind(subroutine, false);
    assembler.encode(&placed(&(Op::Return, Kind::WORD, "=", 0, ""), |_, _| 0));
    let image = assembler.finish(&[1, 2, 3]);
    let mut instructions = decode(&image.bytes[..image.length], false);
    instructions.retain(|instruction| instruction.mnemonic() != iced_x86::Mnemonic::Nop);
    assert_eq!(
        listing(&mut formatter(MemorySizeOptions::Default), &instructions),
        "mov r12, [136]; call 40; je 67; jmp 32; ret; \
         mov eax, 0; pop r12; pop rbp; pop rbx; vzeroupper; ret; \
         mov eax, 1; pop r12; pop rbp; pop rbx; vzeroupper; ret; \
         mov eax, 2; pop r12; pop rbp; pop rbx; vzeroupper; ret; \
         endbr64; push rbx; push rbp; push r12; jmp 0"
    );
    assert_eq!((image.entry, &image.bytes[128..]), (80, &[1, 2, 3][..]));
}

#[test]
fn a_jump_back_is_short_just_where_that_reaches() {
    for (condition, name) in [(None, "jmp"), (Some(5), "jne")] {
        for count in 120..132 {
            let mut encoder = super::Encoder::new();
            encoder.put(&[0x90]);
            encoder.bind(Label(3));
            encoder.put(&vec![0x90; count]);
            encoder.jump(condition, Label(3));
            let length = encoder.bytes.len();
            let jump = decode(&encoder.finish(&[])[..length], false).split_off(count + 1);
            assert_eq!(
                listing(&mut formatter(MemorySizeOptions::Never), &jump),
                format!("{name} 1")
            );
            assert_eq!(jump[0].len() == 2, count <= 126);
        }
    }
}

#[test]
fn padding_of_any_length_does_nothing() {
    for start in 1..32 {
        let mut encoder = super::Encoder::new();
        encoder.put(&vec![0x90; start]);
        encoder.align(32);
        assert_eq!(encoder.bytes.len(), 32);
        assert!(
            decode(&encoder.bytes, false)
                .iter()
                .all(|it| it.mnemonic() == iced_x86::Mnemonic::Nop)
        );
    }
}

#[test]
fn compiled_code_needs_only_what_its_instruction_set_asks_for() {
    for (isa, has_avx512) in [(Isa::Avx2, false), (Isa::Avx512, true)] {
        let mut has_evex = false;
        for image in every_operation(isa) {
            let instructions = decode(&image.bytes[..image.length], has_avx512);
            has_evex |= instructions
                .iter()
                .any(|it| it.encoding() == EncodingKind::EVEX);
        }
        assert_eq!(has_evex, has_avx512);
    }
}
