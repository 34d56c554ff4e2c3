//! What each operation must decode as.
//!
//! The result, `a`, `b`, `c` and `d` are in `rcx`, `rsi`, `r8`, `r9` and `r10`, in `xmm0` to `xmm4`, or in `k1` to `k5`.

use crate::ir::prim::Compare::{Eq, Ge, Gt, Le, Lt, Ne};
use crate::ir::prim::Rmw;
use crate::ir::prim::Type::{F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
use crate::native::code::Op::*;
use crate::native::code::{Kind, Label};
use crate::native::testing::Case;

const HERE: Label = Label(3);

/// Those that are the same in both instruction sets.
#[rustfmt::skip]
pub fn common() -> Vec<Case> {
    let [d, q, sd, sq, single, double] = [U32, U64, I32, I64, F32, F64].map(Kind::scalar);
    let [u8s, i8s, f8] = [U32, I32, F32].map(|ty| Kind::of(ty, 8));
    let [u4, i4, f4] = [U32, I32, F32].map(|ty| Kind::of(ty, 4));
    let ([q4, d4], d2) = ([U64, F64].map(|ty| Kind::of(ty, 4)), Kind::of(F64, 2));
    vec![
        (Move, q, "g=g", 0, "mov rcx, rsi"),
        (Move, q, "g=F", 0, "mov rcx, rdi"),
        (Move, q, "g=i", 0xffff_ffff, "mov ecx, 4294967295"),
        (Move, q, "g=i", -2, "mov rcx, 18446744073709551614"),
        (Move, q, "g=i", 1 << 32, "mov rcx, 4294967296"),
        (Move, q, "g=f", 8, "mov rcx, [rdi+8]"),
        (Move, q, "f=g", 1 << 30, "mov [rdi+1073741824], rsi"),
        (Move, d, "g=v", 0, "vmovd ecx, xmm1"),
        (Move, double, "v=g", 0, "vmovq xmm0, rsi"),
        (Move, single, "v=v", 0, "vmovaps xmm0, xmm1"),
        (Move, f8, "v=d", 32, "vmovups ymm0, [96]"),
        (Move, single, "f=v", 16, "vmovups [rdi+16], xmm1"),
        (Data, q, "g=", 128, "lea rcx, [192]"),

        (Add, q, "g=gg", 0, "lea rcx, [rsi+r8]"),
        (Add, d, "g=go", 0, "add ecx, esi"),
        (Add, q, "g=gf", 8, "mov rcx, rsi; add rcx, [rdi+8]"),
        (Add, q, "g=o", 128, "add rcx, 128"),
        (Sub, q, "g=g", 5, "lea rcx, [rsi-5]"),
        (Sub, q, "g=go", 0, "mov rax, rsi; sub rax, rcx; mov rcx, rax"),
        (Sub, d, "g=oo", 0, "sub ecx, ecx"),
        (And, d, "g=g", -2, "mov ecx, esi; and ecx, 4294967294"),
        (Or, q, "g=og", 0, "or rcx, r8"),
        (Xor, q, "g=go", 0, "xor rcx, rsi"),
        (AndNot, q, "g=gg", 0, "andn rcx, r8, rsi"),
        (Mul, q, "g=g", 12, "imul rcx, rsi, 12"),
        (Mul, d, "g=go", 0, "imul ecx, esi"),
        (MulHigh, q, "g=gg", 0, "mov rax, rsi; mul r8; mov rcx, rdx"),
        (Div, d, "g=gg", 0, "mov eax, esi; mov edx, 0; div r8d; mov ecx, eax"),
        (Div, sd, "g=go", 0, "mov eax, esi; cdq; idiv ecx; mov ecx, eax"),
        (Rem, sq, "g=gf", 8, "mov rax, rsi; cqo; idiv qword ptr [rdi+8]; mov rcx, rdx"),
        (Shl, q, "g=g", 3, "mov rcx, rsi; shl rcx, 3"),
        (Shr, d, "g=o", 3, "shr ecx, 3"),
        (Shr, sq, "g=o", 63, "sar rcx, 63"),
        (Shl, d, "g=gg", 0, "shlx ecx, esi, r8d"),
        (Shr, q, "g=gg", 0, "shrx rcx, rsi, r8"),
        (Shr, sd, "g=go", 0, "sarx ecx, esi, ecx"),
        (CountOnes, d, "g=g", 0, "popcnt ecx, esi"),
        (LeadingZeros, q, "g=g", 0, "lzcnt rcx, rsi"),
        (TrailingZeros, q, "g=g", 0, "tzcnt rcx, rsi"),

        (Compare(Le), q, "g=gg", 0, "mov eax, 0; cmp rsi, r8; setbe al; mov ecx, eax"),
        (Compare(Lt), single, "g=vv", 0, "mov eax, 0; vucomiss xmm2, xmm1; seta al; mov ecx, eax"),
        (Choose(Eq, U32), q, "g=gggg", 0, "cmp esi, r8d; mov rcx, r10; cmove rcx, r9"),
        (Choose(Lt, I64), d, "g=g-og", 0, "test rsi, rsi; cmovge ecx, r10d"),
        (Choose(Ge, F64), single, "v=vvvv", 0, "vucomisd xmm1, xmm2; vmovaps xmm0, xmm4; jb 14; vmovaps xmm0, xmm3"),
        (Branch(Lt, true, HERE), q, "=gg", 0, "cmp rsi, r8; jb 0"),
        (Branch(Gt, true, HERE), d, "=g", 9, "cmp esi, 9; ja 0"),
        (Branch(Ge, true, HERE), q, "=gf", 8, "cmp rsi, [rdi+8]; jae 0"),
        (Branch(Le, true, HERE), sd, "=gg", 0, "cmp esi, r8d; jle 0"),
        (Branch(Gt, false, HERE), sq, "=gg", 0, "cmp rsi, r8; jle 0"),
        (Branch(Ne, true, HERE), d, "=g", 0, "test esi, esi; jne 0"),
        (Branch(Le, false, HERE), double, "=vv", 0, "vucomisd xmm2, xmm1; jb 0"),
        (Convert(I32), q, "g=g", 0, "movsxd rcx, esi"),
        (Convert(U32), q, "g=o", 0, "mov ecx, ecx"),
        (Convert(F32), double, "v=v", 0, "vcvtss2sd xmm0, xmm1, xmm1"),
        (Convert(F64), single, "v=v", 0, "vcvtsd2ss xmm0, xmm1, xmm1"),
        (Convert(F32), sq, "g=v", 0, "vcvttss2si rcx, xmm1"),
        (Convert(F64), sd, "g=v", 0, "vcvttsd2si ecx, xmm1"),

        (Sub, single, "v=vo", 0, "vsubss xmm0, xmm1, xmm0"),
        (Div, d4, "v=vd", 0, "vdivpd ymm0, ymm1, [64]"),
        (Min, f8, "v=vv", 0, "vminps ymm0, ymm1, ymm2"),
        (Max, double, "v=vf", 16, "vmaxsd xmm0, xmm1, [rdi+16]"),
        (AndNot, double, "v=vv", 0, "vandnpd xmm0, xmm2, xmm1"),
        (Sqrt, single, "v=v", 0, "vsqrtss xmm0, xmm1, xmm1"),
        (RoundEven, f8, "v=v", 0, "vroundps ymm0, ymm1, 8"),
        (Floor, d4, "v=v", 0, "vroundpd ymm0, ymm1, 9"),
        (Ceil, single, "v=v", 0, "vroundss xmm0, xmm1, xmm1, 10"),
        (Trunc, double, "v=v", 0, "vroundsd xmm0, xmm1, xmm1, 11"),
        (Fused, f8, "v=vvv", 0, "vmovaps ymm0, ymm3; vfmadd231ps ymm0, ymm1, ymm2"),
        (Fused, f8, "v=vfo", 32, "vfmadd231ps ymm0, ymm1, [rdi+32]"),
        (Fused, d4, "v=ovv", 0, "vfmadd213pd ymm0, ymm2, ymm3"),
        (Fused, single, "v=vof", 16, "vfmadd213ss xmm0, xmm1, [rdi+16]"),
        (Fused, double, "v=ofv", 16, "vfmadd132sd xmm0, xmm3, [rdi+16]"),
        (Fused, f4, "v=vvf", 16, "vmovaps xmm0, xmm1; vfmadd213ps xmm0, xmm2, [rdi+16]"),
        (Sub, q4, "v=vv", 0, "vpsubq ymm0, ymm1, ymm2"),
        (MulHalves, q4, "v=vv", 0, "vpmuludq ymm0, ymm1, ymm2"),
        (AndNot, u8s, "v=vv", 0, "vpandn ymm0, ymm2, ymm1"),
        (Min, i8s, "v=vv", 0, "vpminsd ymm0, ymm1, ymm2"),
        (Max, u4, "v=vv", 0, "vpmaxud xmm0, xmm1, xmm2"),
        (Shl, q4, "v=v", 5, "vpsllq ymm0, ymm1, 5"),
        (Shr, i8s, "v=v", 5, "vpsrad ymm0, ymm1, 5"),
        (Shr, u8s, "v=v", 5, "vpsrld ymm0, ymm1, 5"),
        (Shr, i4, "v=vv", 0, "vpsravd xmm0, xmm1, xmm2"),
        (Convert(F32), d4, "v=v", 0, "vcvtps2pd ymm0, xmm1"),
        (Convert(F64), f4, "v=v", 0, "vcvtpd2ps xmm0, ymm1"),
        (Convert(F64), i4, "v=v", 0, "vcvttpd2dq xmm0, ymm1"),
        (Convert(I32), q4, "v=v", 0, "vpmovsxdq ymm0, xmm1"),
        (Splat, d4, "v=v", 0, "vpbroadcastq ymm0, xmm1"),
        (Half(false), f4, "v=v", 0, "vmovaps xmm0, xmm1"),
        (Half(true), f4, "v=v", 0, "vextractf128 xmm0, ymm1, 1"),
        (Join, f8, "v=vo", 0, "vinsertf128 ymm0, ymm1, xmm0, 1"),
        (Interleave(false), f8, "v=vv", 0, "vunpcklps ymm0, ymm1, ymm2"),
        (Interleave(true), d4, "v=vv", 0, "vunpckhpd ymm0, ymm1, ymm2"),
        (Alternate, f4, "v=vo", 0, "vshufps xmm0, xmm1, xmm0, 216"),
        (Alternate, d4, "v=vv", 0, "vshufps ymm0, ymm1, ymm2, 228; vpermpd ymm0, ymm0, 216"),

        (Load(I8), sd, "g=--gg*2", -1, "movsx ecx, byte ptr [r9+r10*2-1]"),
        (Load(U16), d, "g=--g", 0, "movzx ecx, word ptr [r9]"),
        (Load(U64), q, "g=--og*8", 0, "mov rcx, [rcx+r10*8]"),
        (Load(F32), single, "v=--F", 64, "vmovss xmm0, [rdi+64]"),
        (Load(U8), u8s, "v=--g", 0, "vpmovzxbd ymm0, [r9]"),
        (Load(I16), i8s, "v=--g", 0, "vpmovsxwd ymm0, [r9]"),
        (Load(U64), q4, "v=--g", 32, "vmovupd ymm0, [r9+32]"),
        (LoadSplat, f8, "v=--g", 0, "vpbroadcastd ymm0, [r9]"),
        (LoadBlock(0), f8, "v=--g", 0, "vmovups xmm0, [r9]"),
        (LoadBlock(1), f8, "v=v-g", 0, "vinsertf128 ymm0, ymm1, [r9], 1"),
        (LoadLane(F32, 0), f4, "v=--g", 0, "vmovd xmm0, [r9]"),
        (LoadLane(I8, 2), i4, "v=v-g", 0, "movsx eax, byte ptr [r9]; vpinsrd xmm0, xmm1, eax, 2"),
        (LoadLane(F64, 1), d2, "v=v-g", 0, "vmovhps xmm0, xmm1, [r9]"),
        (Prefetch, q, "=--g", 3072, "prefetcht0 [r9+3072]"),
        (Store(U8), d, "=g-g", 0, "mov [r9], sil"),
        (Store(I16), sd, "=g-g", 0, "mov [r9], si"),
        (Store(U32), d, "=g-g", 0, "mov [r9], esi"),
        (Store(F64), double, "=v-g", 0, "vmovsd [r9], xmm1"),
        (Stream, f8, "=v-g", 0, "vmovntps [r9], ymm1"),
        (StoreBlock(0), d4, "=v-g", 0, "vmovups [r9], xmm1"),
        (StoreBlock(1), d4, "=v-g", 0, "vextractf128 [r9], ymm1, 1"),
        (StoreLane(U8, 3), u4, "=v-g", 0, "vpextrb [r9], xmm1, 12"),
        (StoreLane(I16, 1), i4, "=v-g", 0, "vpextrw [r9], xmm1, 2"),
        (StoreLane(F32, 0), f4, "=v-g", 0, "vmovss [r9], xmm1"),
        (StoreLane(F32, 2), f4, "=v-g", 0, "vpextrd [r9], xmm1, 2"),
        (StoreLane(F64, 1), d2, "=v-g", 0, "vmovhps [r9], xmm1"),
        (Atomic(Rmw::Add), d, "g=g-g", 0, "mov eax, esi; lock xadd [r9], eax; mov ecx, eax"),
        (Atomic(Rmw::Swap), q, "g=g-o", 0, "mov rax, rsi; xchg [rcx], rax; mov rcx, rax"),
        (Atomic(Rmw::CompareExchange), q, "g=ggg", 0, "mov rax, r8; lock cmpxchg [r9], rsi; mov rcx, rax"),
    ]
}

#[rustfmt::skip]
pub fn avx2() -> Vec<Case> {
    let ([u8s, i8s, f8], u4) = ([U32, I32, F32].map(|ty| Kind::of(ty, 8)), Kind::of(U32, 4));
    let [q4, d4] = [I64, F64].map(|ty| Kind::of(ty, 4));
    vec![
        (Convert(I64), Kind::scalar(F32), "v=g", 0, "vpxor xmm15, xmm15, xmm15; vcvtsi2ss xmm0, xmm15, rsi"),
        (Convert(I64), u4, "v=o", 0, "vextractf128 xmm15, ymm0, 1; vshufps xmm0, xmm0, xmm15, 136"),
        (Splat, u8s, "v=g", 0, "vmovd xmm0, esi; vpbroadcastd ymm0, xmm0"),
        (Compare(Le), f8, "v=vd", 0, "vcmpps ymm0, ymm1, [64], 2"),
        (Compare(Ne), d4, "v=vv", 0, "vcmppd ymm0, ymm1, ymm2, 4"),
        (Compare(Lt), i8s, "v=vv", 0, "vpcmpgtd ymm0, ymm2, ymm1"),
        (Compare(Eq), q4, "v=vv", 0, "vpcmpeqq ymm0, ymm2, ymm1"),
        (Select, d4, "v=vvv", 0, "vblendvpd ymm0, ymm3, ymm2, ymm1"),
        (Select, f8, "v=odv", 0, "vblendvps ymm0, ymm3, [64], ymm0"),
        (MaskBits, d4.condition(), "g=v", 0, "vmovmskpd ecx, ymm1"),
        (MaskBits, u4.condition(), "g=v", 0, "vmovmskps ecx, xmm1"),
        (BranchIfAny(true, HERE), f8.condition(), "=va", 0, "vtestps ymm1, ymm1; jne 0"),
        (BranchIfAny(false, HERE), u4.condition(), "=vv", 0, "vorps xmm15, xmm1, xmm2; vtestps xmm15, xmm15; je 0"),
        (Load(F64), d4, "v=-vg", 0, "vmaskmovpd ymm0, ymm2, [r9]"),
        (Store(U32), u8s, "=vvg", 0, "vmaskmovps [r9], ymm2, ymm1"),
        (Store(U16), u8s, "=v-g", 0, "vextractf128 xmm15, ymm1, 1; vpackusdw xmm15, xmm1, xmm15; vmovups [r9], xmm15"),
        (Store(U8), u4, "=v-g", 0, "vpackusdw xmm15, xmm1, xmm1; vpackuswb xmm15, xmm15, xmm15; vmovd [r9], xmm15"),
    ]
}

#[rustfmt::skip]
pub fn avx512() -> Vec<Case> {
    let [u16s, i16s, f16] = [U32, I32, F32].map(|ty| Kind::of(ty, 16));
    let [u8s, q8, sq8, d8] = [U32, U64, I64, F64].map(|ty| Kind::of(ty, 8));
    let (m16, m8) = (f16.condition(), u8s.condition());
    vec![
        (Move, m16, "k=k", 0, "kmovw k1, k2"),
        (Move, m16, "k=g", 0, "kmovw k1, esi"),
        (Move, Kind::TRUTH, "g=k", 0, "kmovw ecx, k2"),
        (Move, m16, "k=d", 8, "kmovw k1, [72]"),
        (Move, m16, "f=k", 8, "kmovw [rdi+8], k2"),
        (Move, f16, "v=f", 8128, "vmovups zmm0, [rdi+8128]"),
        (Convert(I32), Kind::scalar(F64), "v=g", 0, "vpxord xmm31, xmm31, xmm31; vcvtsi2sd xmm0, xmm31, esi"),
        (Convert(U64), u8s, "v=v", 0, "vpmovqd ymm0, zmm1"),
        (Convert(U32), d8, "v=v", 0, "vcvtudq2pd zmm0, ymm1"),
        (Convert(F64), q8, "v=v", 0, "vcvttpd2uqq zmm0, zmm1"),
        (Splat, q8, "v=g", 0, "vpbroadcastq zmm0, rsi"),
        (Mul, q8, "v=vf", 64, "vpmullq zmm0, zmm1, [rdi+64]"),
        (Shr, sq8, "v=v", 63, "vpsraq zmm0, zmm1, 63"),
        (LeadingZeros, u16s, "v=v", 0, "vplzcntd zmm0, zmm1"),
        (Floor, f16, "v=v", 0, "vrndscaleps zmm0, zmm1, 9"),
        (Half(true), u8s, "v=v", 0, "vextractf64x4 ymm0, zmm1, 1"),
        (Alternate, f16, "v=vv", 0, "vshufps zmm0, zmm1, zmm2, 216; vpermpd zmm0, zmm0, 216; vshuff64x2 zmm0, zmm0, zmm0, 216"),
        (Join, f16, "v=vv", 0, "vinsertf64x4 zmm0, zmm1, ymm2, 1"),
        (Compare(Lt), Kind::of(F32, 4), "k=vv", 0, "vcmpps k1, xmm1, xmm2, 1"),
        (Compare(Le), i16s, "k=vdk", 0, "vpcmpd k1{k4}, zmm1, [64], 2"),
        (Compare(Ne), q8, "k=vvo", 0, "vpcmpuq k1{k1}, zmm1, zmm2, 4"),
        (Select, d8, "v=kvv", 0, "vblendmpd zmm0{k2}, zmm3, zmm2"),
        (And, m16, "k=kk", 0, "kandw k1, k2, k3"),
        (AndNot, m16, "k=kk", 0, "kandnw k1, k3, k2"),
        (Or, m8, "k=ko", 0, "korw k1, k2, k1"),
        (Xor, m8, "k=kk", 0, "kxorw k1, k2, k3"),
        (Join, m16, "k=kk", 0, "kunpckbw k1, k3, k2"),
        (Half(false), m8, "k=k", 0, "kmovb k1, k2"),
        (Half(true), m8, "k=k", 0, "kshiftrw k1, k2, 8"),
        (MaskBits, m16, "g=k", 0, "kmovw ecx, k2"),
        (BranchIfAny(true, HERE), m16, "=kk", 0, "kortestw k2, k3; jne 0"),
        (Load(F32), f16, "v=-kg", 64, "vmovups zmm0{k3}{z}, [r9+64]"),
        (Load(I8), i16s, "v=-kg", 16, "vpmovsxbd zmm0{k3}{z}, [r9+16]"),
        (LoadBlock(3), f16, "v=v-g", 16, "vinsertf32x4 zmm0, zmm1, [r9+16], 3"),
        (Store(F64), d8, "=vkg", 0, "vmovupd [r9]{k3}, zmm1"),
        (Store(U8), u16s, "=vkg", 16, "vpmovdb [r9+16]{k3}, zmm1"),
        (Store(I16), u8s, "=v-g", 16, "vpmovdw [r9+16], ymm1"),
        (StoreBlock(2), d8, "=v-g", 16, "vextractf32x4 [r9+16], zmm1, 2"),
    ]
}
