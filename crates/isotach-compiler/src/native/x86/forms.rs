//! The encodings of the x86-64 instructions that the back end uses.

/// The prefix that is part of an opcode.
pub const PLAIN: u8 = 0;
pub const P66: u8 = 1;
pub const PF3: u8 = 2;
pub const PF2: u8 = 3;

/// The opcode maps.
pub const ONE_BYTE: u8 = 0;
pub const M0F: u8 = 1;
pub const M38: u8 = 2;
pub const M3A: u8 = 3;

/// How much memory an EVEX instruction reaches, which is the unit of its short displacements.
#[derive(Clone, Copy, Debug)]
pub enum Reach {
    /// The vector's length over this.
    Part(u8),
    /// So many bytes.
    Bytes(u8),
}

/// An instruction with a VEX or an EVEX prefix.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub map: u8,
    pub prefix: u8,
    pub opcode: u8,
    /// Its W bit under each prefix, if it can have that prefix.
    pub vex: Option<bool>,
    pub evex: Option<bool>,
    pub reach: Reach,
}

const W0: Option<bool> = Some(false);
const W1: Option<bool> = Some(true);
const NO: Option<bool> = None;
const FULL: Reach = Reach::Part(1);
const HALF: Reach = Reach::Part(2);
const QUARTER: Reach = Reach::Part(4);
const B1: Reach = Reach::Bytes(1);
const B2: Reach = Reach::Bytes(2);
const B4: Reach = Reach::Bytes(4);
const B8: Reach = Reach::Bytes(8);
const B16: Reach = Reach::Bytes(16);
const B32: Reach = Reach::Bytes(32);

/// Declares constants, and for the tests a list of their names.
macro_rules! listed {
    ($list:ident: $ty:ty; $($name:ident = $value:expr;)*) => {
        $(pub const $name: $ty = $value;)*
        #[cfg(test)]
        pub const $list: &[&str] = &[$(stringify!($name)),*];
    };
}

macro_rules! forms {
    ($($name:ident = $prefix:ident $map:ident $opcode:literal $vex:ident $evex:ident $reach:ident;)*) => {
        listed! {
            ALL_FORMS: Form;
            $($name = Form { map: $map, prefix: $prefix, opcode: $opcode, vex: $vex, evex: $evex, reach: $reach };)*
        }
    };
}

/// The four forms of an operation on floats: `ps`, `pd`, `ss` and `sd`.
pub type Floats = [Form; 4];

const fn floats(opcode: u8) -> Floats {
    let packed = Form {
        map: M0F,
        prefix: PLAIN,
        opcode,
        vex: W0,
        evex: W0,
        reach: FULL,
    };
    [
        packed,
        Form {
            prefix: P66,
            evex: W1,
            ..packed
        },
        Form {
            prefix: PF3,
            reach: B4,
            ..packed
        },
        Form {
            prefix: PF2,
            evex: W1,
            reach: B8,
            ..packed
        },
    ]
}

/// The same for those that tell the types apart by opcode and W.
const fn floats_in(map: u8, opcodes: [u8; 4], vex_of_doubles: Option<bool>) -> Floats {
    let packed = Form {
        map,
        prefix: P66,
        opcode: opcodes[0],
        vex: W0,
        evex: W0,
        reach: FULL,
    };
    let double = Form {
        vex: vex_of_doubles,
        evex: W1,
        ..packed
    };
    [
        packed,
        Form {
            opcode: opcodes[1],
            ..double
        },
        Form {
            opcode: opcodes[2],
            reach: B4,
            ..packed
        },
        Form {
            opcode: opcodes[3],
            reach: B8,
            ..double
        },
    ]
}

const fn fused(opcode: u8) -> Floats {
    floats_in(M38, [opcode, opcode, opcode + 1, opcode + 1], W1)
}

listed! {
    ALL_FLOATS: Floats;
    VLOAD = floats(0x10);
    VSTORE = floats(0x11);
    VSQRT = floats(0x51);
    VADD = floats(0x58);
    VMUL = floats(0x59);
    VSUB = floats(0x5c);
    VMIN = floats(0x5d);
    VDIV = floats(0x5e);
    VMAX = floats(0x5f);
    VROUND = floats_in(M3A, [0x08, 0x09, 0x0a, 0x0b], W0);
    VFMADD132 = fused(0x98);
    VFMADD213 = fused(0xa8);
    VFMADD231 = fused(0xb8);
    // These have only their first two forms.
    VUNPCKL = floats(0x14);
    VUNPCKH = floats(0x15);
    VAND = floats(0x54);
    VANDN = floats(0x55);
    VOR = floats(0x56);
    VXOR = floats(0x57);
    VCMP = floats(0xc2);
}

forms! {
    VMOVAPS = PLAIN M0F 0x28 W0 W0 FULL;
    VMOVNTPS = PLAIN M0F 0x2b W0 W0 FULL;
    VMOVD_FROM = P66 M0F 0x6e W0 W0 B4;
    VMOVQ_FROM = P66 M0F 0x6e W1 W1 B8;
    VMOVD_TO = P66 M0F 0x7e W0 W0 B4;
    VMOVQ_TO = P66 M0F 0x7e W1 W1 B8;
    VMOVMSKPS = PLAIN M0F 0x50 W0 NO FULL;
    VMOVMSKPD = P66 M0F 0x50 W0 NO FULL;
    VMASKMOVPS_LOAD = P66 M38 0x2c W0 NO FULL;
    VMASKMOVPD_LOAD = P66 M38 0x2d W0 NO FULL;
    VMASKMOVPS_STORE = P66 M38 0x2e W0 NO FULL;
    VMASKMOVPD_STORE = P66 M38 0x2f W0 NO FULL;
    VPBROADCASTD = P66 M38 0x58 W0 W0 B4;
    VPBROADCASTQ = P66 M38 0x59 W0 W1 B8;
    VPBROADCASTD_GENERAL = P66 M38 0x7c NO W0 B4;
    VPBROADCASTQ_GENERAL = P66 M38 0x7c NO W1 B8;

    VPINSRD = P66 M3A 0x22 W0 W0 B4;
    VMOVHPS = PLAIN M0F 0x16 W0 W0 B8;
    VMOVHPS_STORE = PLAIN M0F 0x17 W0 W0 B8;
    VPEXTRB = P66 M3A 0x14 W0 W0 B1;
    VPEXTRW = P66 M3A 0x15 W0 W0 B2;
    VPEXTRD = P66 M3A 0x16 W0 W0 B4;
    VINSERTF128 = P66 M3A 0x18 W0 W0 B16;
    VEXTRACTF128 = P66 M3A 0x19 W0 W0 B16;
    VINSERTF64X4 = P66 M3A 0x1a NO W1 B32;
    VEXTRACTF64X4 = P66 M3A 0x1b NO W1 B32;
    VSHUFPS = PLAIN M0F 0xc6 W0 W0 FULL;
    VPERMPD = P66 M3A 0x01 W1 W1 FULL;
    VSHUFF64X2 = P66 M3A 0x23 NO W1 FULL;
    VPACKUSDW = P66 M38 0x2b W0 NO FULL;
    VPACKUSWB = P66 M0F 0x67 W0 NO FULL;
    VBLENDVPS = P66 M3A 0x4a W0 NO FULL;
    VBLENDVPD = P66 M3A 0x4b W0 NO FULL;
    VBLENDMPS = P66 M38 0x65 NO W0 FULL;
    VBLENDMPD = P66 M38 0x65 NO W1 FULL;
    VTESTPS = P66 M38 0x0e W0 NO FULL;
    VUCOMISS = PLAIN M0F 0x2e W0 W0 B4;
    VUCOMISD = P66 M0F 0x2e W0 W1 B8;

    VPADDD = P66 M0F 0xfe W0 W0 FULL;
    VPADDQ = P66 M0F 0xd4 W0 W1 FULL;
    VPSUBD = P66 M0F 0xfa W0 W0 FULL;
    VPSUBQ = P66 M0F 0xfb W0 W1 FULL;
    VPMULLD = P66 M38 0x40 W0 W0 FULL;
    VPMULLQ = P66 M38 0x40 NO W1 FULL;
    VPMULUDQ = P66 M0F 0xf4 W0 W1 FULL;
    VPAND = P66 M0F 0xdb W0 W0 FULL;
    VPANDN = P66 M0F 0xdf W0 W0 FULL;
    VPOR = P66 M0F 0xeb W0 W0 FULL;
    VPXOR = P66 M0F 0xef W0 W0 FULL;
    VPSLLVD = P66 M38 0x47 W0 W0 FULL;
    VPSLLVQ = P66 M38 0x47 W1 W1 FULL;
    VPSRLVD = P66 M38 0x45 W0 W0 FULL;
    VPSRLVQ = P66 M38 0x45 W1 W1 FULL;
    VPSRAVD = P66 M38 0x46 W0 W0 FULL;
    VPSRAVQ = P66 M38 0x46 NO W1 FULL;
    // The shifts by an immediate, which are told apart in the place of a register.
    VPSHIFTD = P66 M0F 0x72 W0 W0 FULL;
    VPSHIFTQ = P66 M0F 0x73 W0 W1 FULL;
    VPSRAQ = P66 M0F 0x72 NO W1 FULL;
    VPMINSD = P66 M38 0x39 W0 W0 FULL;
    VPMINSQ = P66 M38 0x39 NO W1 FULL;
    VPMINUD = P66 M38 0x3b W0 W0 FULL;
    VPMINUQ = P66 M38 0x3b NO W1 FULL;
    VPMAXSD = P66 M38 0x3d W0 W0 FULL;
    VPMAXSQ = P66 M38 0x3d NO W1 FULL;
    VPMAXUD = P66 M38 0x3f W0 W0 FULL;
    VPMAXUQ = P66 M38 0x3f NO W1 FULL;
    VPLZCNTD = P66 M38 0x44 NO W0 FULL;
    VPLZCNTQ = P66 M38 0x44 NO W1 FULL;
    VPCMPEQD = P66 M0F 0x76 W0 NO FULL;
    VPCMPEQQ = P66 M38 0x29 W0 NO FULL;
    VPCMPGTD = P66 M0F 0x66 W0 NO FULL;
    VPCMPGTQ = P66 M38 0x37 W0 NO FULL;
    VPCMPD = P66 M3A 0x1f NO W0 FULL;
    VPCMPQ = P66 M3A 0x1f NO W1 FULL;
    VPCMPUD = P66 M3A 0x1e NO W0 FULL;
    VPCMPUQ = P66 M3A 0x1e NO W1 FULL;

    VPMOVSXBD = P66 M38 0x21 W0 W0 QUARTER;
    VPMOVSXWD = P66 M38 0x23 W0 W0 HALF;
    VPMOVSXDQ = P66 M38 0x25 W0 W0 HALF;
    VPMOVZXBD = P66 M38 0x31 W0 W0 QUARTER;
    VPMOVZXWD = P66 M38 0x33 W0 W0 HALF;
    VPMOVZXDQ = P66 M38 0x35 W0 W0 HALF;
    VPMOVDB = PF3 M38 0x31 NO W0 QUARTER;
    VPMOVDW = PF3 M38 0x33 NO W0 HALF;
    VPMOVQD = PF3 M38 0x35 NO W0 HALF;
    VCVTPS2PD = PLAIN M0F 0x5a W0 W0 HALF;
    VCVTPD2PS = P66 M0F 0x5a W0 W1 FULL;
    VCVTSS2SD = PF3 M0F 0x5a W0 W0 B4;
    VCVTSD2SS = PF2 M0F 0x5a W0 W1 B8;
    VCVTDQ2PS = PLAIN M0F 0x5b W0 W0 FULL;
    VCVTDQ2PD = PF3 M0F 0xe6 W0 W0 HALF;
    VCVTUDQ2PS = PF2 M0F 0x7a NO W0 FULL;
    VCVTUDQ2PD = PF3 M0F 0x7a NO W0 HALF;
    VCVTQQ2PS = PLAIN M0F 0x5b NO W1 FULL;
    VCVTQQ2PD = PF3 M0F 0xe6 NO W1 FULL;
    VCVTUQQ2PS = PF2 M0F 0x7a NO W1 FULL;
    VCVTUQQ2PD = PF3 M0F 0x7a NO W1 FULL;
    VCVTTPS2DQ = PF3 M0F 0x5b W0 W0 FULL;
    VCVTTPS2UDQ = PLAIN M0F 0x78 NO W0 FULL;
    VCVTTPD2DQ = P66 M0F 0xe6 W0 W1 FULL;
    VCVTTPD2UDQ = PLAIN M0F 0x78 NO W1 FULL;
    VCVTTPD2QQ = P66 M0F 0x7a NO W1 FULL;
    VCVTTPD2UQQ = P66 M0F 0x78 NO W1 FULL;
    // These take their W from the width of the integer, which is never in memory under EVEX.
    VCVTSI2SS = PF3 M0F 0x2a W0 W0 B4;
    VCVTSI2SD = PF2 M0F 0x2a W0 W0 B4;
    VCVTTSS2SI = PF3 M0F 0x2c W0 W0 B4;
    VCVTTSD2SI = PF2 M0F 0x2c W0 W0 B8;
    ANDN = PLAIN M38 0xf2 W0 NO B4;
    SHLX = P66 M38 0xf7 W0 NO B4;
    SARX = PF3 M38 0xf7 W0 NO B4;
    SHRX = PF2 M38 0xf7 W0 NO B4;

    KMOVW = PLAIN M0F 0x90 W0 NO B2;
    KMOVB = P66 M0F 0x90 W0 NO B1;
    KMOVW_STORE = PLAIN M0F 0x91 W0 NO B2;
    KMOVW_FROM = PLAIN M0F 0x92 W0 NO B4;
    KMOVW_TO = PLAIN M0F 0x93 W0 NO B4;
    KORTESTW = PLAIN M0F 0x98 W0 NO B2;
    KSHIFTRW = P66 M3A 0x30 W1 NO B2;
    // These are encoded with the length of 32 bytes.
    KANDW = PLAIN M0F 0x41 W0 NO B2;
    KANDNW = PLAIN M0F 0x42 W0 NO B2;
    KORW = PLAIN M0F 0x45 W0 NO B2;
    KXORW = PLAIN M0F 0x47 W0 NO B2;
    KUNPCKBW = P66 M0F 0x4b W0 NO B2;
}

impl Form {
    /// The same for integers of 64 bits if `is_wide`, and otherwise of 32.
    pub fn sized(self, is_wide: bool) -> Self {
        Self {
            vex: Some(is_wide),
            evex: self.evex.map(|_| is_wide),
            ..self
        }
    }
}

/// An instruction with no such prefix.
#[derive(Clone, Copy)]
pub struct Legacy {
    /// A byte before its REX prefix, or 0.
    pub prefix: u8,
    pub map: u8,
    pub opcode: u8,
    /// Whether it names a register of 8 bits, which takes a REX prefix.
    pub has_byte: bool,
}

macro_rules! legacy {
    ($($name:ident = $prefix:literal $map:ident $opcode:literal $has_byte:literal;)*) => {
        listed! {
            ALL_LEGACY: Legacy;
            $($name = Legacy { prefix: $prefix, map: $map, opcode: $opcode, has_byte: $has_byte };)*
        }
    };
}

legacy! {
    MOV = 0 ONE_BYTE 0x8b false;
    MOV_STORE = 0 ONE_BYTE 0x89 false;
    MOV_STORE16 = 0x66 ONE_BYTE 0x89 false;
    MOV_STORE8 = 0 ONE_BYTE 0x88 true;
    MOV_IMMEDIATE = 0 ONE_BYTE 0xc7 false;
    MOVZX8 = 0 M0F 0xb6 true;
    MOVZX16 = 0 M0F 0xb7 false;
    MOVSX8 = 0 M0F 0xbe true;
    MOVSX16 = 0 M0F 0xbf false;
    MOVSXD = 0 ONE_BYTE 0x63 false;
    LEA = 0 ONE_BYTE 0x8d false;
    TEST = 0 ONE_BYTE 0x85 false;
    IMUL = 0 M0F 0xaf false;
    IMUL_IMMEDIATE = 0 ONE_BYTE 0x69 false;
    POPCNT = 0xf3 M0F 0xb8 false;
    TZCNT = 0xf3 M0F 0xbc false;
    LZCNT = 0xf3 M0F 0xbd false;
    XCHG = 0 ONE_BYTE 0x87 false;
    LOCK_XADD = 0xf0 M0F 0xc1 false;
    LOCK_CMPXCHG = 0xf0 M0F 0xb1 false;
    // A condition is added to these opcodes.
    CMOV = 0 M0F 0x40 false;
    SET = 0 M0F 0x90 true;
    // Eight times an `Arithmetic` is added to this one.
    ARITHMETIC = 0 ONE_BYTE 0x03 false;
    // These are told apart in the place of a register.
    ARITHMETIC_BYTE = 0 ONE_BYTE 0x83 false;
    ARITHMETIC_IMMEDIATE = 0 ONE_BYTE 0x81 false;
    SHIFT = 0 ONE_BYTE 0xc1 false;
    MULTIPLY_OR_DIVIDE = 0 ONE_BYTE 0xf7 false;
    PREFETCH = 0 M0F 0x18 false;
}

impl Legacy {
    /// The instruction so many opcodes further on.
    pub fn plus(self, more: u8) -> Self {
        Self {
            opcode: self.opcode + more,
            ..self
        }
    }
}

/// The operations that share the encodings of `add`.
#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}
