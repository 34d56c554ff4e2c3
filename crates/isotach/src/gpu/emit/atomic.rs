//! Atomic operations: the device's own where it has them, and loops of exchanges elsewhere.

use super::Emitter;
use super::memory::Cells;
use super::spelling::{bare, unsigned};
use crate::gpu::convention::Target;
use crate::lang::prim::{Binary, Rmw, Type};
use isotach_compiler::ir::{Operand, Place};

/// CUDA's atomic addition of `f32` flushes subnormals. From this size on, an addend hides any
/// subnormal and leaves none.
const HIDES_SUBNORMALS: f64 = 1.0 / (1u128 << 100) as f64;

/// An integer that threads share.
pub struct AtomicCell {
    /// A pointer to it.
    pointer: String,
    ty: Type,
    /// In WGSL, its array and its index.
    element: Option<(String, String)>,
}

impl Emitter<'_> {
    pub(super) fn require_atomics(&self, ty: Type) {
        if ty.size() < 8 {
            return;
        }
        if !self.device.has_atomics_64 {
            self.refuse("it uses atomics of 64 bits, which this device lacks");
        }
        if self.target() == Target::OpenCl {
            let enable =
                |kind| format!("#pragma OPENCL EXTENSION cl_khr_int64_{kind}_atomics : enable");
            self.shared("atomics_64", || ["base", "extended"].map(enable).join("\n"));
        }
    }

    /// The name of the device's own operation on an integer.
    pub(super) fn atomic_function(&self, op: Rmw, ty: Type) -> String {
        self.require_atomics(ty);
        let name = match op {
            Rmw::CompareExchange => self
                .spell("CAS", "cmpxchg", "CompareExchangeWeak")
                .to_owned(),
            Rmw::Swap => self.spell("Exch", "xchg", "Exchange").to_owned(),
            _ => format!("{op:?}"),
        };
        match self.target() {
            Target::OpenCl => format!(
                "{}_{}",
                if ty.size() == 8 { "atom" } else { "atomic" },
                name.to_lowercase()
            ),
            _ => format!("atomic{name}"),
        }
    }

    /// A cell of one of WGSL's arrays.
    pub(super) fn atomic_cell(
        &mut self,
        Cells { array, ty, .. }: Cells,
        index: &str,
    ) -> AtomicCell {
        let index = self.temporary("cell", Type::U32, index);
        AtomicCell {
            pointer: format!("&{array}[{index}]"),
            ty,
            element: Some((array, index)),
        }
    }

    /// Stores `new` if the cell holds `expected`, and gives what it held.
    fn compare_exchange(&self, cell: &AtomicCell, expected: &str, new: &str) -> String {
        let exchange = self.atomic_function(Rmw::CompareExchange, cell.ty);
        let Some((array, index)) = &cell.element else {
            return format!("{exchange}({}, {expected}, {new})", cell.pointer);
        };
        let parameters = [
            ("index", Type::U32),
            ("expected", cell.ty),
            ("wanted", cell.ty),
        ];
        let strong = self.helper(
            &format!("exchange_in_{array}"),
            &parameters,
            cell.ty,
            || {
                format!(
                    "for (;;) {{
                    let outcome = {exchange}(&{array}[index], expected, wanted);
                    if (outcome.old_value != expected) {{ return outcome.old_value; }}
                    if (outcome.exchanged) {{ break; }}
                }}
                return expected;"
                )
            },
        );
        format!("{strong}({index}, {expected}, {new})")
    }

    /// Replaces what a cell holds by a function of it, and gives the name of what it held.
    pub(super) fn update(
        &mut self,
        cell: &AtomicCell,
        change: &dyn Fn(&Self, &str) -> String,
    ) -> String {
        let (old, ty, pointer) = (self.fresh("old"), self.ty(cell.ty), &cell.pointer);
        let first = self.spell(
            format!("*(volatile {ty}*){pointer}"),
            format!("*{pointer}"),
            format!("atomicLoad({pointer})"),
        );
        self.line(format!(
            "var {old}: {ty} = {first};
            for (;;) {{
                let wanted: {ty} = {};
                if (wanted == {old}) {{ break; }}
                let seen: {ty} = {};
                if (seen == {old}) {{ break; }}
                {old} = seen;
            }}",
            bare(&change(self, &old)),
            self.compare_exchange(cell, &old, "wanted"),
        ));
        old
    }

    /// Does an operation, and gives what the place held. That may be the call itself, so it must
    /// be evaluated exactly once.
    pub(super) fn atomic(
        &mut self,
        op: Rmw,
        place: &Place,
        operand: Operand,
        expected: Operand,
    ) -> String {
        let ty = operand.ty();
        let cell = if self.is_wgsl() {
            self.atomic_cell(
                self.cells(place.memory, ty),
                &self.index(place, ty, ty.size()),
            )
        } else {
            let is_ordered = matches!(op, Rmw::Min | Rmw::Max) && !ty.is_float();
            let cell = if is_ordered { ty } else { unsigned(ty) };
            let pointer = format!(
                "({}{}*)&{}",
                self.spell("", "volatile __global ", ""),
                self.ty(cell),
                self.lvalue(place, ty)
            );
            AtomicCell {
                pointer,
                ty: cell,
                element: None,
            }
        };
        let as_cell = |this: &Self, x: Operand| {
            x.bits().map_or_else(
                || this.reinterpret(ty, cell.ty, &this.operand(x)),
                |bits| this.constant(cell.ty, bits),
            )
        };
        let old = match op {
            Rmw::CompareExchange => {
                self.compare_exchange(&cell, &as_cell(self, expected), &as_cell(self, operand))
            }
            Rmw::Add if ty.is_float() && self.target() == Target::Cuda => {
                return self.add_on_cuda(&cell, operand);
            }
            Rmw::Add if ty.is_float() => self.update_float(&cell, Binary::Add, operand),
            Rmw::Min if ty.is_float() => self.update_float(&cell, Binary::Min, operand),
            Rmw::Max if ty.is_float() => self.update_float(&cell, Binary::Max, operand),
            _ => format!(
                "{}({}, {})",
                self.atomic_function(op, ty),
                cell.pointer,
                as_cell(self, operand)
            ),
        };
        self.reinterpret(cell.ty, ty, &old)
    }

    fn update_float(&mut self, cell: &AtomicCell, op: Binary, operand: Operand) -> String {
        let (ty, operand) = (operand.ty(), self.operand(operand));
        self.update(cell, &|this, old| {
            this.reinterpret(
                ty,
                cell.ty,
                &this.binary(op, ty, &this.reinterpret(cell.ty, ty, old), &operand),
            )
        })
    }

    fn add_on_cuda(&mut self, cell: &AtomicCell, addend: Operand) -> String {
        let (ty, text) = (addend.ty(), self.operand(addend));
        let native = format!("atomicAdd(({}*){}, {text})", self.ty(ty), cell.pointer);
        if ty == Type::F64 {
            return native;
        }
        let before = self.fresh("before");
        self.line(format!(
            "var {before}: f32;\nif (fabsf({text}) >= {}) {{\n{before} = {native};\n}} else {{",
            self.float(ty, HIDES_SUBNORMALS)
        ));
        let old = self.update_float(cell, Binary::Add, addend);
        self.line(format!(
            "{before} = {};\n}}",
            self.reinterpret(cell.ty, ty, &old)
        ));
        before
    }
}
