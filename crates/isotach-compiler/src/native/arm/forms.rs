//! The encodings of the instructions that the back end uses, all of which are in ARMv8.0.

/// An instruction, with zeros for its registers and for whatever else varies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form(pub u32);

/// Makes an instruction on general registers work on 64 bits.
pub const WIDE: u32 = 1 << 31;
/// Makes a vector instruction work on 16 bytes, and not 8.
pub const FULL: u32 = 1 << 30;
/// Makes an instruction on floats or on lanes work on numbers of 64 bits, and not 32.
pub const DOUBLE: u32 = 1 << 22;

/// Turn a load or a store with an offset in bytes into one whose offset counts in its own size, or
/// into one with an index.
pub const SCALED: u32 = 1 << 24;
pub const INDEXED: u32 = 0x0020_6800;

macro_rules! forms {
    ($($name:ident = $bits:literal;)*) => {
        $(pub const $name: Form = Form($bits);)*
        #[cfg(test)]
        pub const ALL: &[(&str, Form)] = &[$((stringify!($name), $name)),*];
    };
}

forms! {
    // These take `WIDE`.
    ADD = 0x0b00_0000;
    SUB = 0x4b00_0000;
    SUBS = 0x6b00_0000;
    AND = 0x0a00_0000;
    BIC = 0x0a20_0000;
    ORR = 0x2a00_0000;
    EOR = 0x4a00_0000;
    ADD_IMMEDIATE = 0x1100_0000;
    SUB_IMMEDIATE = 0x5100_0000;
    ADDS_IMMEDIATE = 0x3100_0000;
    SUBS_IMMEDIATE = 0x7100_0000;
    AND_IMMEDIATE = 0x1200_0000;
    ORR_IMMEDIATE = 0x3200_0000;
    EOR_IMMEDIATE = 0x5200_0000;
    MOVN = 0x1280_0000;
    MOVZ = 0x5280_0000;
    MOVK = 0x7280_0000;
    SBFM = 0x1300_0000;
    UBFM = 0x5300_0000;
    MUL = 0x1b00_7c00;
    MSUB = 0x1b00_8000;
    UMULH = 0x1bc0_7c00;
    UDIV = 0x1ac0_0800;
    SDIV = 0x1ac0_0c00;
    LSLV = 0x1ac0_2000;
    LSRV = 0x1ac0_2400;
    ASRV = 0x1ac0_2800;
    RBIT = 0x5ac0_0000;
    CLZ = 0x5ac0_1000;
    CSEL = 0x1a80_0000;
    CSINC = 0x1a80_0400;

    ADR = 0x1000_0000;
    B = 0x1400_0000;
    BL = 0x9400_0000;
    B_IF = 0x5400_0000;
    CBNZ = 0x3500_0000;
    RET = 0xd65f_03c0;
    NOP = 0xd503_201f;

    // These take the logarithm of their size in the top two bits.
    LDR = 0x3840_0000;
    LDR_SIGNED = 0x38c0_0000;
    STR = 0x3800_0000;
    LDR_FLOAT = 0x3c40_0000;
    STR_FLOAT = 0x3c00_0000;
    PRFM = 0x3880_0000;
    LDXR = 0x085f_7c00;
    STXR = 0x0800_7c00;

    LDR_VECTOR = 0x3cc0_0000;
    STR_VECTOR = 0x3c80_0000;
    LDP_VECTORS = 0xad40_0000;
    STP_VECTORS = 0xad00_0000;
    LD1_LANE = 0x0d40_0000;
    ST1_LANE = 0x0d00_0000;
    LD1R = 0x0d40_c000;
    // Each of these moves two registers of 64 bits to or from the top of the stack.
    PUSH = 0xa9bf_03e0;
    POP = 0xa8c1_03e0;
    PUSH_FLOATS = 0x6dbf_03e0;
    POP_FLOATS = 0x6cc1_03e0;

    // These are for scalar floats, and take `DOUBLE`.
    FADD = 0x1e20_2800;
    FSUB = 0x1e20_3800;
    FMUL = 0x1e20_0800;
    FDIV = 0x1e20_1800;
    FMAXNM = 0x1e20_6800;
    FMINNM = 0x1e20_7800;
    FMADD = 0x1f00_0000;
    FSQRT = 0x1e21_c000;
    FRINTN = 0x1e24_4000;
    FRINTP = 0x1e24_c000;
    FRINTM = 0x1e25_4000;
    FRINTZ = 0x1e25_c000;
    FCMP = 0x1e20_2000;
    FCSEL = 0x1e20_0c00;
    // These take `WIDE` as well, for their integer.
    SCVTF = 0x1e22_0000;
    UCVTF = 0x1e23_0000;
    FCVTZS = 0x1e38_0000;
    FCVTZU = 0x1e39_0000;
    FMOV_TO_GENERAL = 0x1e26_0000;
    FMOV_FROM_GENERAL = 0x1e27_0000;

    FCVT_UP = 0x1e22_c000;
    FCVT_DOWN = 0x1e62_4000;

    // These are for vectors, and take `FULL` and `DOUBLE`.
    V_FADD = 0x0e20_d400;
    V_FSUB = 0x0ea0_d400;
    V_FMUL = 0x2e20_dc00;
    V_FDIV = 0x2e20_fc00;
    V_FMAXNM = 0x0e20_c400;
    V_FMINNM = 0x0ea0_c400;
    V_FMLA = 0x0e20_cc00;
    V_FSQRT = 0x2ea1_f800;
    V_FRINTN = 0x0e21_8800;
    V_FRINTP = 0x0ea1_8800;
    V_FRINTM = 0x0e21_9800;
    V_FRINTZ = 0x0ea1_9800;
    V_FCMEQ = 0x0e20_e400;
    V_FCMGE = 0x2e20_e400;
    V_FCMGT = 0x2ea0_e400;
    V_SCVTF = 0x0e21_d800;
    V_UCVTF = 0x2e21_d800;
    V_FCVTZS = 0x0ea1_b800;
    V_FCVTZU = 0x2ea1_b800;
    V_ADD = 0x0ea0_8400;
    V_SUB = 0x2ea0_8400;
    V_NEG = 0x2ea0_b800;
    V_SSHL = 0x0ea0_4400;
    V_USHL = 0x2ea0_4400;
    V_CMEQ = 0x2ea0_8c00;
    V_CMGT = 0x0ea0_3400;
    V_CMGE = 0x0ea0_3c00;
    V_CMHI = 0x2ea0_3400;
    V_CMHS = 0x2ea0_3c00;
    V_ZIP1 = 0x0e80_3800;
    V_ZIP2 = 0x0e80_7800;
    // These have no lanes of 64 bits.
    V_MUL = 0x0ea0_9c00;
    V_SMAX = 0x0ea0_6400;
    V_SMIN = 0x0ea0_6c00;
    V_UMAX = 0x2ea0_6400;
    V_UMIN = 0x2ea0_6c00;
    V_UMAXP = 0x2ea0_a400;
    V_CLZ = 0x2ea0_4800;

    // These work on bytes, and take `FULL`.
    V_AND = 0x0e20_1c00;
    V_BIC = 0x0e60_1c00;
    V_ORR = 0x0ea0_1c00;
    V_EOR = 0x2e20_1c00;
    V_BSL = 0x2e60_1c00;
    V_BIT = 0x2ea0_1c00;
    V_BIF = 0x2ee0_1c00;
    V_NOT = 0x2e20_5800;
    V_CNT = 0x0e20_5800;
    V_ADDV = 0x0e31_b800;

    // These take the logarithm of the narrower lanes' size at bit 22.
    V_UADDLP = 0x2e20_2800;
    V_XTN = 0x0e21_2800;
    // These are between lanes of 32 bits and of 64.
    V_SQXTN = 0x0ea1_4800;
    V_UQXTN = 0x2ea1_4800;
    V_UMULL = 0x2ea0_c000;
    V_FCVTL = 0x0e61_7800;
    V_FCVTN = 0x0e61_6800;

    // These take one number at bit 16 for the lanes' size and for a count or a lane.
    V_SHL = 0x0f00_5400;
    V_SSHR = 0x0f00_0400;
    V_USHR = 0x2f00_0400;
    V_USRA = 0x2f00_1400;
    V_SSHLL = 0x0f00_a400;
    V_USHLL = 0x2f00_a400;
    V_DUP_LANE = 0x0e00_0400;
    V_DUP_GENERAL = 0x0e00_0c00;
    V_INS_GENERAL = 0x4e00_1c00;
}
