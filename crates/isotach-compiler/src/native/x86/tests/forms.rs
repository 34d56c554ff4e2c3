//! Each form, with registers, masks and addresses of every sort.
//!
//! A form's text is as in Intel's manual. Each operand's first letter says which field holds it: `R`
//! is ModRM's register, `V` the prefix's, and `M` ModRM's other operand, or `A` and `N` if that can
//! be only an address or only a register. A second letter is for one that is not a whole vector: `h` for
//! half, `x` and `y` for 16 and 32 bytes, `k` for a mask, `c` for what a comparison gives, and `b`, `w`, `d` and `q` for a general
//! register, or `g` if that has either 32 bits or 64. `I` is an immediate byte, and `Iv` a vector that one names.
//!
//! The text starts with the lengths of its vectors and with `K` or `Z` if it takes a mask or can also
//! zero. A `|` leads to the name that it has under EVEX.

use iced_x86::{IntelFormatter, MemorySizeOptions};

use super::super::encoder::{Encoder, Extras, Operand};
use super::super::forms::*;
use super::{decode, formatter, listing};
use crate::native::testing::assert_none;

macro_rules! named {
    ($($name:ident $text:expr,)*) => { &[$((stringify!($name), $name, $text)),*] };
}

/// A `?` in these stands for `ps`, `pd`, `ss` and `sd`. The second text is for the last two.
const FLOATS: &[(&str, Floats, &[&str])] = named! {
    VLOAD &["xyzZ vmovu? R M", "x vmov? R A"],
    VSTORE &["xyzK vmovu? M R", "x vmov? A R"],
    VSQRT &["xyzZ vsqrt? R M", "x vsqrt? R V M"],
    VADD &["xyzZ vadd? R V M", "x vadd? R V M"],
    VMUL &["xyzZ vmul? R V M", "x vmul? R V M"],
    VSUB &["xyzZ vsub? R V M", "x vsub? R V M"],
    VMIN &["xyzZ vmin? R V M", "x vmin? R V M"],
    VDIV &["xyzZ vdiv? R V M", "x vdiv? R V M"],
    VMAX &["xyzZ vmax? R V M", "x vmax? R V M"],
    VROUND &["xyzZ vround?|vrndscale? R M I", "x vround?|vrndscale? R V M I"],
    VFMADD132 &["xyzZ vfmadd132? R V M", "x vfmadd132? R V M"],
    VFMADD213 &["xyzZ vfmadd213? R V M", "x vfmadd213? R V M"],
    VFMADD231 &["xyzZ vfmadd231? R V M", "x vfmadd231? R V M"],
    VUNPCKL &["xyzZ vunpckl? R V M"],
    VUNPCKH &["xyzZ vunpckh? R V M"],
    VAND &["xyzZ vand? R V M"],
    VANDN &["xyzZ vandn? R V M"],
    VOR &["xyzZ vor? R V M"],
    VXOR &["xyzZ vxor? R V M"],
    VCMP &["xyzK vcmp? Rc V M I"],
};

const FORMS: &[(&str, Form, &str)] = named! {
    VMOVAPS "xyzZ vmovaps R M",
    VMOVNTPS "xyz vmovntps A R",
    VMOVD_FROM "x vmovd R Md",
    VMOVQ_FROM "x vmovq R Mq",
    VMOVD_TO "x vmovd Md R",
    VMOVQ_TO "x vmovq Mq R",
    VMOVMSKPS "xy vmovmskps Rd N",
    VMOVMSKPD "xy vmovmskpd Rd N",
    VMASKMOVPS_LOAD "xy vmaskmovps R V A",
    VMASKMOVPD_LOAD "xy vmaskmovpd R V A",
    VMASKMOVPS_STORE "xy vmaskmovps A V R",
    VMASKMOVPD_STORE "xy vmaskmovpd A V R",
    VPBROADCASTD "xyzZ vpbroadcastd R Mx",
    VPBROADCASTQ "xyzZ vpbroadcastq R Mx",
    VPBROADCASTD_GENERAL "xyzZ vpbroadcastd R Nd",
    VPBROADCASTQ_GENERAL "xyzZ vpbroadcastq R Nq",
    VPINSRD "x vpinsrd R V Md I",
    VMOVHPS "x vmovhps R V A",
    VMOVHPS_STORE "x vmovhps A R",
    VPEXTRB "x vpextrb Md R I",
    VPEXTRW "x vpextrw Md R I",
    VPEXTRD "x vpextrd Md R I",
    VINSERTF128 "yzZ vinsertf128|vinsertf32x4 R V Mx I",
    VEXTRACTF128 "yzK vextractf128|vextractf32x4 Mx R I",
    VINSERTF64X4 "zZ vinsertf64x4 R V My I",
    VEXTRACTF64X4 "zK vextractf64x4 My R I",
    VSHUFPS "xyzZ vshufps R V M I",
    VPERMPD "yzZ vpermpd R M I",
    VSHUFF64X2 "yzZ vshuff64x2 R V M I",
    VPACKUSDW "xy vpackusdw R V M",
    VPACKUSWB "xy vpackuswb R V M",
    VBLENDVPS "xy vblendvps R V M Iv",
    VBLENDVPD "xy vblendvpd R V M Iv",
    VBLENDMPS "xyzZ vblendmps R V M",
    VBLENDMPD "xyzZ vblendmpd R V M",
    VTESTPS "xy vtestps R M",
    VUCOMISS "x vucomiss R M",
    VUCOMISD "x vucomisd R M",
    VPADDD "xyzZ vpaddd R V M",
    VPADDQ "xyzZ vpaddq R V M",
    VPSUBD "xyzZ vpsubd R V M",
    VPSUBQ "xyzZ vpsubq R V M",
    VPMULLD "xyzZ vpmulld R V M",
    VPMULLQ "xyzZ vpmullq R V M",
    VPMULUDQ "xyzZ vpmuludq R V M",
    VPAND "xyzZ vpand|vpandd R V M",
    VPANDN "xyzZ vpandn|vpandnd R V M",
    VPOR "xyzZ vpor|vpord R V M",
    VPXOR "xyzZ vpxor|vpxord R V M",
    VPSLLVD "xyzZ vpsllvd R V M",
    VPSLLVQ "xyzZ vpsllvq R V M",
    VPSRLVD "xyzZ vpsrlvd R V M",
    VPSRLVQ "xyzZ vpsrlvq R V M",
    VPSRAVD "xyzZ vpsravd R V M",
    VPSRAVQ "xyzZ vpsravq R V M",
    VPSHIFTD "xyzZ vpslld/6 V N I",
    VPSHIFTD "xyzZ vpsrad/4 V N I",
    VPSHIFTD "xyzZ vpsrld/2 V N I",
    VPSHIFTQ "xyzZ vpsllq/6 V N I",
    VPSHIFTQ "xyzZ vpsrlq/2 V N I",
    VPSRAQ "xyzZ vpsraq/4 V M I",
    VPMINSD "xyzZ vpminsd R V M",
    VPMINSQ "xyzZ vpminsq R V M",
    VPMINUD "xyzZ vpminud R V M",
    VPMINUQ "xyzZ vpminuq R V M",
    VPMAXSD "xyzZ vpmaxsd R V M",
    VPMAXSQ "xyzZ vpmaxsq R V M",
    VPMAXUD "xyzZ vpmaxud R V M",
    VPMAXUQ "xyzZ vpmaxuq R V M",
    VPLZCNTD "xyzZ vplzcntd R M",
    VPLZCNTQ "xyzZ vplzcntq R M",
    VPCMPEQD "xy vpcmpeqd R V M",
    VPCMPEQQ "xy vpcmpeqq R V M",
    VPCMPGTD "xy vpcmpgtd R V M",
    VPCMPGTQ "xy vpcmpgtq R V M",
    VPCMPD "xyzK vpcmpd Rk V M I",
    VPCMPQ "xyzK vpcmpq Rk V M I",
    VPCMPUD "xyzK vpcmpud Rk V M I",
    VPCMPUQ "xyzK vpcmpuq Rk V M I",
    VPMOVSXBD "xyzZ vpmovsxbd R Mx",
    VPMOVSXWD "xyzZ vpmovsxwd R Mh",
    VPMOVSXDQ "xyzZ vpmovsxdq R Mh",
    VPMOVZXBD "xyzZ vpmovzxbd R Mx",
    VPMOVZXWD "xyzZ vpmovzxwd R Mh",
    VPMOVZXDQ "xyzZ vpmovzxdq R Mh",
    VPMOVDB "xyzK vpmovdb Mx R",
    VPMOVDW "xyzK vpmovdw Mh R",
    VPMOVQD "xyzK vpmovqd Mh R",
    VCVTPS2PD "xyzZ vcvtps2pd R Mh",
    VCVTPD2PS "xyzZ vcvtpd2ps Rh M",
    VCVTSS2SD "x vcvtss2sd R V M",
    VCVTSD2SS "x vcvtsd2ss R V M",
    VCVTDQ2PS "xyzZ vcvtdq2ps R M",
    VCVTDQ2PD "xyzZ vcvtdq2pd R Mh",
    VCVTUDQ2PS "xyzZ vcvtudq2ps R M",
    VCVTUDQ2PD "xyzZ vcvtudq2pd R Mh",
    VCVTQQ2PS "xyzZ vcvtqq2ps Rh M",
    VCVTQQ2PD "xyzZ vcvtqq2pd R M",
    VCVTUQQ2PS "xyzZ vcvtuqq2ps Rh M",
    VCVTUQQ2PD "xyzZ vcvtuqq2pd R M",
    VCVTTPS2DQ "xyzZ vcvttps2dq R M",
    VCVTTPS2UDQ "xyzZ vcvttps2udq R M",
    VCVTTPD2DQ "xyzZ vcvttpd2dq Rh M",
    VCVTTPD2UDQ "xyzZ vcvttpd2udq Rh M",
    VCVTTPD2QQ "xyzZ vcvttpd2qq R M",
    VCVTTPD2UQQ "xyzZ vcvttpd2uqq R M",
    VCVTSI2SS "x vcvtsi2ss R V Ng",
    VCVTSI2SD "x vcvtsi2sd R V Ng",
    VCVTTSS2SI "x vcvttss2si Rg M",
    VCVTTSD2SI "x vcvttsd2si Rg M",
    ANDN "x andn Rg Vg Mg",
    SHLX "x shlx Rg Mg Vg",
    SARX "x sarx Rg Mg Vg",
    SHRX "x shrx Rg Mg Vg",
    KMOVW "x kmovw Rk Mk",
    KMOVB "x kmovb Rk Mk",
    KMOVW_STORE "x kmovw A Rk",
    KMOVW_FROM "x kmovw Rk Nd",
    KMOVW_TO "x kmovw Rd Nk",
    KORTESTW "x kortestw Rk Nk",
    KSHIFTRW "x kshiftrw Rk Nk I",
    KANDW "y kandw Rk Vk Nk",
    KANDNW "y kandnw Rk Vk Nk",
    KORW "y korw Rk Vk Nk",
    KXORW "y kxorw Rk Vk Nk",
    KUNPCKBW "y kunpckbw Rk Vk Nk",
};

/// These start with what is added to the opcode. `Id` is an immediate of four bytes.
const LEGACY: &[(&str, Legacy, &str)] = named! {
    MOV "0 mov Rg Mg",
    MOV_STORE "0 mov Mg Rg",
    MOV_STORE16 "0 mov Mw Rw",
    MOV_STORE8 "0 mov Mb Rb",
    MOV_IMMEDIATE "0 mov/0 Mg Id",
    MOVZX8 "0 movzx Rg Mb",
    MOVZX16 "0 movzx Rg Mw",
    MOVSX8 "0 movsx Rg Mb",
    MOVSX16 "0 movsx Rg Mw",
    MOVSXD "0 movsxd Rg Md",
    LEA "0 lea Rg A",
    TEST "0 test Mg Rg",
    IMUL "0 imul Rg Mg",
    IMUL_IMMEDIATE "0 imul Rg Mg Id",
    POPCNT "0 popcnt Rg Mg",
    TZCNT "0 tzcnt Rg Mg",
    LZCNT "0 lzcnt Rg Mg",
    XCHG "0 xchg A Rg",
    LOCK_XADD "0 lock_xadd A Rg",
    LOCK_CMPXCHG "0 lock_cmpxchg A Rg",
    CMOV "2 cmovb Rg Mg",
    CMOV "15 cmovg Rg Mg",
    SET "4 sete/0 Mb",
    SET "14 setle/0 Mb",
    ARITHMETIC "0 add Rg Mg",
    ARITHMETIC "56 cmp Rg Mg",
    ARITHMETIC_BYTE "0 and/4 Mg I",
    ARITHMETIC_IMMEDIATE "0 sub/5 Mg Id",
    SHIFT "0 sar/7 Mg I",
    MULTIPLY_OR_DIVIDE "0 div/6 Mg",
    PREFETCH "0 prefetcht0/1 A",
};

/// The registers of the fields `R`, `V` and `M`, each modulo the number that there are.
const REGISTERS: [[u8; 3]; 9] = [
    [0, 0, 0],
    [1, 2, 3],
    [7, 4, 6],
    [9, 5, 4],
    [6, 15, 12],
    [17, 1, 5],
    [4, 24, 7],
    [5, 6, 18],
    [31, 30, 29],
];
const BYTE: u8 = 0x70;
const NUMBER: i32 = 0x0102_0304;
/// Where the data of one instruction starts.
const DATA: i32 = 64;

fn general(size: char, number: u8) -> String {
    let old = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].get(number as usize);
    match (old, size) {
        (Some(name), 'b') => format!("{}l", name.trim_end_matches('x')),
        (Some(name), 'w') => name.to_string(),
        (Some(name), 'd') => format!("e{name}"),
        (Some(name), _) => format!("r{name}"),
        (None, 'q') => format!("r{number}"),
        (None, _) => format!("r{number}{size}"),
    }
}

/// Addresses with the bases that are special, and with offsets at the edges of each unit's short ones.
fn addresses() -> Vec<(Operand, String)> {
    let mut all = vec![(Operand::Data(192), format!("[{}]", DATA + 192))];
    let mut add = |base, index: Option<u8>, scale, offset| {
        let mut text = format!("[{}", general('q', base));
        text.extend(index.map(|index| format!("+{}", general('q', index))));
        text.extend((scale > 1).then(|| format!("*{scale}")));
        text.extend((offset != 0).then(|| format!("{offset:+}")));
        all.push((
            Operand::Memory {
                base,
                index,
                scale,
                offset,
            },
            text + "]",
        ));
    };
    for (base, index, scale) in [(0, 12, 1), (4, 5, 2), (5, 13, 4), (12, 1, 8), (13, 15, 1)] {
        add(base, None, 1, 0);
        add(base, Some(index), scale, 0);
        add(base, Some(index), scale, 64);
    }
    for unit in [1, 4, 16, 64] {
        [1, 127, 128, -128, -129]
            .into_iter()
            .for_each(|count| add(12, None, 1, count * unit));
    }
    add(7, None, 1, 1 << 30);
    all
}

/// One way to use a form.
#[derive(Clone, Copy)]
struct Use<'a> {
    length: u8,
    is_wide: bool,
    is_evex: bool,
    registers: [u8; 3],
    address: Option<&'a (Operand, String)>,
    extras: Extras,
}

/// The fields of an instruction, and its text.
struct Filled {
    register: u8,
    second: u8,
    operand: Operand,
    immediate: Vec<u8>,
    text: String,
}

/// Fills in a form's name and operands, if it can be used so.
fn fill(name: &str, operands: &[&str], way: Use) -> Option<Filled> {
    let (names, extension) = name.split_once('/').unwrap_or((name, "0"));
    let (vex, evex) = names.split_once('|').unwrap_or((names, names));
    let (mut numbers, mut immediate, mut texts) =
        ([extension.parse().unwrap(), 0, 0], Vec::new(), Vec::new());
    for operand in operands {
        let (field, size) = (operand.as_bytes()[0], operand.chars().nth(1));
        let mut register = |field: usize| {
            let vector = |bytes: u8| ["xmm", "ymm", "zmm"][usize::from(bytes / 32)];
            let (prefix, count) = match size {
                // A comparison gives a mask under EVEX, and otherwise a vector.
                Some('c') if way.is_evex => ("k", 8),
                Some('k') => ("k", 8),
                None | Some('c') => (vector(way.length), 32),
                Some('h') => (vector(way.length / 2), 32),
                Some('x') => ("xmm", 32),
                Some('y') => ("ymm", 32),
                Some(size) => {
                    numbers[field] = way.registers[field] % 16;
                    let either = if way.is_wide { 'q' } else { 'd' };
                    return general(if size == 'g' { either } else { size }, numbers[field]);
                }
            };
            numbers[field] = way.registers[field] % if way.is_evex { count } else { count.min(16) };
            format!("{prefix}{}", numbers[field])
        };
        texts.push(match (field, way.address) {
            (b'R', _) => register(0),
            (b'V', _) => register(1),
            (b'M' | b'N', None) => register(2),
            (b'M' | b'A', Some((_, text))) => text.clone(),
            (b'I', _) if size == Some('d') => {
                immediate.extend(NUMBER.to_le_bytes());
                NUMBER.to_string()
            }
            (b'I', _) => {
                immediate.push(BYTE);
                match size {
                    Some(_) => format!("{}mm7", if way.length == 16 { 'x' } else { 'y' }),
                    None => BYTE.to_string(),
                }
            }
            _ => return None,
        });
    }
    if way.extras.mask != 0 {
        texts[0] += &format!(
            "{{k{}}}{}",
            way.extras.mask,
            if way.extras.zeroes { "{z}" } else { "" }
        );
    }
    let name = if way.is_evex { evex } else { vex }.replace('_', " ");
    Some(Filled {
        register: numbers[0],
        second: numbers[1],
        operand: way
            .address
            .map_or(Operand::Register(numbers[2]), |address| address.0),
        immediate,
        text: format!("{name} {}", texts.join(", ")),
    })
}

struct Checker {
    formatter: IntelFormatter,
    addresses: Vec<(Operand, String)>,
    differences: Vec<String>,
}

impl Checker {
    fn new() -> Self {
        Self {
            formatter: formatter(MemorySizeOptions::Never),
            addresses: addresses(),
            differences: Vec::new(),
        }
    }

    /// Checks an instruction with each choice of registers and at each address.
    fn check(&mut self, words: &[&str], way: Use, encode: impl Fn(&mut Encoder, &Filled)) {
        let addresses = self
            .addresses
            .iter()
            .map(Some)
            .zip(REGISTERS.into_iter().cycle());
        let mut count = 0;
        for (address, registers) in REGISTERS
            .map(|registers| (None, registers))
            .into_iter()
            .chain(addresses)
        {
            let Some(filled) = fill(
                words[1],
                &words[2..],
                Use {
                    registers,
                    address,
                    ..way
                },
            ) else {
                continue;
            };
            let mut encoder = Encoder::new();
            encode(&mut encoder, &filled);
            let length = encoder.bytes.len();
            let decoded = decode(
                &encoder.finish(&[])[..length],
                way.is_evex || words[1].starts_with('k'),
            );
            let found = listing(&mut self.formatter, &decoded);
            count += 1;
            // The formatter leaves out an operand of `imul` that repeats.
            let repeats = |text: &str| {
                text.replacen(
                    ", ",
                    &format!(", {}, ", text.split([' ', ',']).nth(1).unwrap()),
                    1,
                )
            };
            if found != filled.text && !(words[1] == "imul" && repeats(&found) == filled.text) {
                return self
                    .differences
                    .push(format!("`{found}`, not `{}`", filled.text));
            }
        }
        assert!(count >= REGISTERS.len(), "{words:?} is never encoded");
    }

    fn check_vector(&mut self, form: Form, text: &str) {
        let words: Vec<_> = text.split(' ').collect();
        let is_sized = words[2..].iter().any(|operand| operand.ends_with('g'));
        let lengths = [('x', 16), ('y', 32), ('z', 64)]
            .into_iter()
            .filter(|pair| words[0].contains(pair.0));
        for (_, length) in lengths {
            let masked = |mask, zeroes| Extras {
                mask,
                zeroes,
                ..Extras::NONE
            };
            let ways = [
                (form.vex.is_some() && length < 64, false, Extras::NONE),
                (form.evex.is_some() || length == 64, true, Extras::NONE),
                (words[0].contains(['K', 'Z']), true, masked(7, false)),
                (words[0].contains('Z'), true, masked(1, true)),
            ];
            for (_, is_evex, extras) in ways.into_iter().filter(|way| way.0) {
                for is_wide in [false, true].into_iter().take(1 + usize::from(is_sized)) {
                    let form = if is_sized { form.sized(is_wide) } else { form };
                    let way = Use {
                        length,
                        is_wide,
                        is_evex,
                        registers: [0; 3],
                        address: None,
                        extras,
                    };
                    self.check(&words, way, |encoder, filled| {
                        let Filled {
                            register,
                            second,
                            operand,
                            ..
                        } = *filled;
                        // It is asked for only where nothing else tells the encoder that it is needed.
                        let is_high =
                            register.max(second) > 15 || matches!(operand, Operand::Register(16..));
                        let is_evex = is_evex
                            && !is_high
                            && length < 64
                            && extras.mask == 0
                            && form.vex.is_some();
                        let extras = Extras {
                            is_evex,
                            immediate: filled.immediate.first().copied(),
                            ..extras
                        };
                        encoder.vector(form, length, register, second, operand, extras);
                    });
                }
            }
        }
    }

    /// Fails if anything has differed, or if a form has no text.
    fn finish<F, T>(mut self, all: &[&str], checked: &[(&str, F, T)]) {
        let missing = all
            .iter()
            .filter(|&&name| checked.iter().all(|row| row.0 != name));
        self.differences
            .extend(missing.map(|name| format!("{name} has no text")));
        assert_none(self.differences);
    }
}

#[test]
fn every_form_for_floats_decodes_as_its_text() {
    let mut checker = Checker::new();
    for (_, forms, texts) in FLOATS {
        for (k, ending) in ["ps", "pd", "ss", "sd"]
            .into_iter()
            .enumerate()
            .take(2 * texts.len())
        {
            checker.check_vector(forms[k], &texts[k / 2].replace('?', ending));
        }
    }
    checker.finish(ALL_FLOATS, FLOATS);
}

#[test]
fn every_other_form_with_a_vector_prefix_decodes_as_its_text() {
    let mut checker = Checker::new();
    FORMS
        .iter()
        .for_each(|&(_, form, text)| checker.check_vector(form, text));
    checker.finish(ALL_FORMS, FORMS);
}

#[test]
fn every_legacy_form_decodes_as_its_text() {
    let mut checker = Checker::new();
    for (_, form, text) in LEGACY {
        let words: Vec<_> = text.split(' ').collect();
        let is_sized = words[2..].iter().any(|operand| operand.ends_with('g'));
        for is_wide in [false, true].into_iter().take(1 + usize::from(is_sized)) {
            let way = Use {
                length: 16,
                is_wide,
                is_evex: false,
                registers: [0; 3],
                address: None,
                extras: Extras::NONE,
            };
            checker.check(&words, way, |encoder, filled| {
                let form = form.plus(words[0].parse().unwrap());
                encoder.legacy(
                    form,
                    is_wide,
                    filled.register,
                    filled.operand,
                    &filled.immediate,
                );
            });
        }
    }
    checker.finish(ALL_LEGACY, LEGACY);
}
