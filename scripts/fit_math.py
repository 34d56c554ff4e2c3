"""Derives the polynomials and constants of Isotach's math functions.

Needs mpmath and rustfmt. Rewrites single/fitted.rs and double/fitted.rs in
crates/isotach/src/lang/math.
"""

import struct
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import mpmath as mp

Number: TypeAlias = Any
Function: TypeAlias = Callable[[Number], Number]

MATH = Path(__file__).resolve().parent.parent / "crates/isotach/src/lang/math"
GRID_POINTS = 1000


@dataclass(frozen=True)
class Format:
    """A floating-point format."""

    module: str
    width: int
    precision: int
    max_exponent: int

    def round(self, x: Number) -> Number:
        """The nearest number of this format."""
        with mp.workprec(self.precision):
            return +x

    def literal(self, x: Number) -> str:
        """The shortest Rust literal for the nearest number."""
        value = float(self.round(x))
        code = "f" if self.width == 32 else "d"
        texts = (f"{value:.{digits}e}" for digits in range(17))
        bits = struct.pack(code, value)
        return repr(next(v for v in map(float, texts) if struct.pack(code, v) == bits))

    def split(self, x: Number, count: int) -> list[Number]:
        """Numbers of this format, each the nearest to what those before it leave of `x`."""
        parts: list[Number] = []
        for _ in range(count):
            parts.append(self.round(x - sum(parts)))
        return parts


@dataclass(frozen=True)
class Fit:
    """A polynomial to find: the shortest whose weighted error is within the tolerance."""

    name: str
    doc: str
    target: Function
    # Turns an error of the polynomial into a relative error of the function that uses it.
    weight: Function
    low: float
    high: float
    # In units of 2^-precision.
    tolerance: float
    # Whether to take the terms two at a time, which halves the wait for the result.
    paired: bool = False


def alternating_peaks(errors: list[Number], count: int) -> list[int]:
    """Where `count` peaks of alternating sign lie, the highest among them."""
    peaks = [0]
    for i, error in enumerate(errors):
        if (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(
    samples: list[tuple[Number, Number, Number]], terms: int
) -> tuple[list[Number], Number]:
    """The minimax coefficients, highest first, and their error, over (x, value, weight)."""
    peaks = [(2 * i + 1) * len(samples) // (2 * terms + 2) for i in range(terms + 1)]
    for _ in range(30):
        chosen = [samples[i] for i in peaks]
        rows = [
            [x**power for power in reversed(range(terms))] + [(-1) ** i / weight]
            for i, (x, _, weight) in enumerate(chosen)
        ]
        *coefficients, level = mp.lu_solve(rows, [value for _, value, _ in chosen])
        errors = [(horner(coefficients, x) - y) * weight for x, y, weight in samples]
        worst = max(map(abs, errors))
        if worst < 1.001 * abs(level):
            return coefficients, worst
        peaks = alternating_peaks(errors, terms + 1)
    raise ArithmeticError("the exchange did not converge")


def horner(coefficients: list[Number], x: Number) -> Number:
    """The polynomial's value."""
    total = mp.mpf(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


def polynomial(form: Format, fit: Fit) -> str:
    """The Rust function for a fit."""
    middle, radius = mp.mpf(fit.high + fit.low) / 2, mp.mpf(fit.high - fit.low) / 2
    angles = (mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS))
    grid = [middle - radius * mp.cos(angle) for angle in angles]
    samples = [(x, fit.target(x), abs(fit.weight(x))) for x in grid]
    for terms in range(2, 30):
        coefficients, error = remez(samples, terms)
        units = float(error * 2**form.precision)
        if units <= fit.tolerance:
            break
    else:
        raise ArithmeticError(f"no polynomial is close enough for {fit.name}")
    print(f"{form.module} {fit.name}: {terms} terms, error {units:.3g}")
    literals = [form.literal(c) for c in coefficients]
    body, variable = "", "x"
    if fit.paired:
        pairs = zip(literals[::2], literals[1::2], strict=True)
        literals = [f"fused(x, {odd}, {even})" for odd, even in pairs]
        body, variable = "    let square = x * x;\n", "square"
    first, second, *rest = literals
    steps = [f"fused({variable}, {first}, {second})"]
    steps += [f"fused(p, {variable}, {c})" for c in rest]
    body += "".join(f"    let p = {step};\n" for step in steps[:-1])
    return (
        f"/// {fit.doc}, on [{fit.low}, {fit.high}].\n#[portable]\n"
        f"pub fn {fit.name}(x: Real) -> Real {{\n{body}    {steps[-1]}\n}}\n"
    )


def odd_tail(name: str, function: Function, high: float, tolerance: float) -> Fit:
    """The fit of P in function(r) = r + r³·P(r²)."""
    return Fit(
        f"{name}_tail",
        f"`({name}(r) − r) / r³` at `x = r²`",
        lambda x: (function(mp.sqrt(x)) / mp.sqrt(x) - 1) / x,
        lambda x: x * mp.sqrt(x) / function(mp.sqrt(x)),
        0,
        high,
        tolerance,
    )


def log_ratio(x: Number) -> Number:
    """ln((2 + u) / (2 − u)) / u at x = u²."""
    return 2 * mp.atanh(mp.sqrt(x) / 2) / mp.sqrt(x)


def scaled_erfc(x: Number) -> Number:
    """(1 + 2a)·exp(a²)·erfc(a) at x = (a − 3) / (a + 3)."""
    a = 3 * (1 + x) / (1 - x)
    return (1 + 2 * a) * mp.exp(a * a) * mp.erfc(a)


def fits(form: Format) -> list[Fit]:
    """Every polynomial of a format."""
    single = form.width == 32
    direct_ln = Fit(
        "ln_tail",
        "`(ln(1 + x) − x) / x²`",
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / mp.log1p(x),
        -0.293,
        0.4143,
        0.6,
        paired=True,
    )
    ratio_ln = Fit(
        "ln_tail",
        "`(ln((1 + s) / (1 − s)) − 2s) / s³` at `x = s²`",
        lambda x: 2 * (log_ratio(4 * x) - 1) / x,
        lambda x: x / 2,
        0,
        0.02944,
        0.1,
    )
    return [
        Fit(
            "exp_tail",
            "`(exp(x) − 1 − x) / x²`",
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x**2 / mp.exp(x),
            -0.3467,
            0.3467,
            0.1,
        ),
        direct_ln if single else ratio_ln,
        Fit(
            "wide_ln_tail",
            "`(ln((2 + u) / (2 − u)) − u − u³/12) / u⁵` at `x = u²`",
            lambda x: (log_ratio(x) - 1 - x / 12) / x**2,
            # A power multiplies the logarithm's relative error by up to ln(MAX).
            lambda x: x**2 * form.max_exponent * mp.ln2,
            0,
            0.1178,
            0.2,
        ),
        odd_tail("sin", mp.sin, 0.625, 0.1),
        Fit(
            "cos_tail",
            "`(cos(r) − 1) / r²` at `x = r²`",
            lambda x: (mp.cos(mp.sqrt(x)) - 1) / x,
            lambda x: x / mp.cos(mp.sqrt(x)),
            0,
            0.625,
            0.1,
        ),
        odd_tail("asin", mp.asin, 0.25, 0.2),
        odd_tail("atan", mp.atan, 1, 0.4),
        odd_tail("sinh", mp.sinh, 1, 0.6),
        Fit(
            "cbrt_guess",
            "Roughly `cbrt(1 + x)`",
            lambda x: mp.cbrt(1 + x),
            lambda x: 1 / mp.cbrt(1 + x),
            -0.293,
            0.4143,
            # One step of Halley's method cubes the error.
            2 ** (form.precision * 2 / 3) / 3,
        ),
        Fit(
            "erf_tail",
            "`erf(r) / r − 1` at `x = r²`",
            lambda x: mp.erf(mp.sqrt(x)) / mp.sqrt(x) - 1,
            lambda x: mp.sqrt(x) / mp.erf(mp.sqrt(x)),
            0,
            1,
            0.2,
        ),
        Fit(
            "erfc_tail",
            "`(1 + 2a)·exp(a²)·erfc(a) − 1` at `x = (a − 3) / (a + 3)`",
            lambda x: scaled_erfc(x) - 1,
            lambda x: 1 / scaled_erfc(x),
            -0.715,
            0.55 if single else 0.803,
            0.25,
        ),
    ]


def constants(form: Format) -> str:
    """What rounding leaves of some constants, and the bits of 2/π."""
    text = ""
    for name, doc, value, count in [
        ("LN_2", "ln 2", mp.ln2, 2),
        ("LOG10_2", "log₁₀ 2", mp.log10(2), 2),
        ("FRAC_PI_2", "π/2", mp.pi / 2, 3),
        ("TWELFTH", "1/12", mp.mpf(1) / 12, 2),
    ]:
        for suffix, part in zip(["LOW", "LOWEST"], form.split(value, count)[1:]):
            again = " and its low part" if suffix == "LOWEST" else ""
            text += f"/// {doc} less its nearest float{again}.\n"
            text += f"pub const {name}_{suffix}: Real = {form.literal(part)};\n"
    # The reduction reads four words, from the one that the exponent picks.
    last_bit = form.width - 1 + form.max_exponent - form.precision
    words = last_bit // form.width + 4
    with mp.workprec(form.width * (words + 1)):
        bits = int(mp.ldexp(2 / mp.pi, form.width * (words - 1)))
    text += "/// 2/π in fixed point. The first word is the whole part.\n"
    text += f"#[rustfmt::skip]\npub const FRAC_2_PI_WORDS: [Bits; {words}] = [\n"
    digits = form.width // 4
    hexadecimal = f"{bits:0{words * digits}x}"
    cells = [f"0x{hexadecimal[i * digits :][:digits]}," for i in range(words)]
    for start in range(0, words, 4):
        text += f"    {' '.join(cells[start : start + 4])}\n"
    return text + "];\n"


def main() -> None:
    """Writes both files."""
    mp.mp.prec = 256
    header = (
        "//! Minimax polynomials and constants. Written by `scripts/fit_math.py`: do not edit.\n\n"
        "use isotach_macros::portable;\n\n"
        "use super::{Bits, Real};\n"
        "use crate::lang::math::intrinsic::fused;\n"
    )
    for form in [Format("single", 32, 24, 128), Format("double", 64, 53, 1024)]:
        parts = [header, constants(form), *(polynomial(form, f) for f in fits(form))]
        path = MATH / form.module / "fitted.rs"
        draft = path.with_suffix(".tmp")
        draft.write_text("\n".join(parts), encoding="utf-8")
        subprocess.run(["rustfmt", "--edition", "2024", draft], check=True)
        draft.replace(path)


if __name__ == "__main__":
    main()
