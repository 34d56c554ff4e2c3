//! How a thread notes a failure, and logs it at the end of the entry.
//!
//! A function that can fail takes a pointer to a `Fault`, and returns zeros once it has failed.

use super::Emitter;
use crate::gpu::convention::header;
use crate::gpu::convention::status::{
    ENTRY_WORDS, FAILED, LOG, LOG_ENTRIES, LOGGED, LOOP_CUT, LOWEST,
};
use crate::lang::prim::{Rmw, Type};

/// The `state` of a `Fault` that holds this thread's own failure. It is 0 while the thread runs.
pub const OWN: &str = "1u";
/// The `state` of a thread that has stopped because another of its team failed.
pub const ANOTHERS: &str = "2u";

impl Emitter<'_> {
    pub(super) fn fault_type(&self) -> String {
        let fields = [
            ("state", Type::U32),
            ("check", Type::U32),
            ("inner", Type::U32),
            ("value", Type::U64),
            ("limit", Type::U64),
        ];
        self.shared("Fault", || {
            self.structure("Fault", fields.map(|(name, ty)| (name.to_owned(), ty)))
        })
    }

    pub(super) fn fault_parameter(&self) -> String {
        let ty = self.fault_type();
        if self.is_wgsl() {
            format!("fault: ptr<function, {ty}>")
        } else {
            format!("fault: {ty}*")
        }
    }

    /// The condition, in parentheses, that the function being written has failed.
    pub(super) fn has_failed(&self) -> &'static str {
        "((*fault).state != 0u)"
    }

    /// Fails a check unless a condition holds.
    pub(super) fn check(&mut self, holds: &str, check: usize, value: &str, limit: &str) {
        let fail = self.shared("fail", || {
            format!(
                "fn fail({}, check: u32, value: u64, limit: u64) {{
                    if {} {{ return; }}
                    (*fault).state = {OWN};
                    (*fault).check = check;
                    (*fault).value = value;
                    (*fault).limit = limit;
                }}",
                self.fault_parameter(),
                self.has_failed(),
            )
        });
        let give_up = self.give_up();
        self.line(format!(
            "if (!{holds}) {{ {fail}(fault, {check}u, {value}, {limit}); {give_up} }}"
        ));
    }

    fn status_word(&self, word: impl std::fmt::Display) -> String {
        format!("&status[{word}]")
    }

    /// A word of the header, or 0 if an earlier step has failed, so that this one does nothing.
    /// To return instead would put every barrier under a branch.
    pub(super) fn unless_failed(&self, word: usize) -> String {
        let failed = self.status_word(FAILED);
        let failed = if self.is_wgsl() {
            format!("atomicLoad({failed})")
        } else {
            format!("status[{FAILED}]")
        };
        let is_live = format!("({failed} >= u32({}))", self.step_word(header::STEP));
        self.choose(&is_live, &self.step_word(word), &self.long(0))
    }

    /// A statement that logs the failure in a `Fault`.
    pub(super) fn report(&self, position: &str, fault: &str) -> String {
        let report = self.shared("report", || {
            let status = if self.is_wgsl() {
                String::new()
            } else {
                format!("status: {}u32*, ", self.global())
            };
            let atomic = |op, word| {
                format!(
                    "{}({}",
                    self.atomic_function(op, Type::U32),
                    self.status_word(word)
                )
            };
            let words = [
                vec![
                    "p".to_owned(),
                    "fault.inner".to_owned(),
                    "fault.check".to_owned(),
                    "0u".to_owned(),
                ],
                self.to_words(Type::U64, "fault.value"),
                self.to_words(Type::U64, "fault.limit"),
            ];
            let write = |(k, word)| match self.is_wgsl() {
                true => format!(
                    "atomicStore({}, {word});\n",
                    self.status_word(format_args!("first + {k}u"))
                ),
                false => format!("status[first + {k}u] = {word};\n"),
            };
            format!(
                "fn report({status}number: u32, p: u32, fault: {}) {{
                    {}, number);
                    if ({}, p) < p) {{ return; }}
                    let entry: u32 = {}, 1u);
                    if (entry >= {LOG_ENTRIES}u) {{ return; }}
                    let first: u32 = {LOG}u + {ENTRY_WORDS}u * entry;
                    {}}}",
                self.fault_type(),
                atomic(Rmw::Swap, FAILED),
                atomic(Rmw::Min, LOWEST),
                atomic(Rmw::Add, LOGGED),
                words
                    .concat()
                    .into_iter()
                    .enumerate()
                    .map(write)
                    .collect::<String>(),
            )
        });
        format!(
            "{report}({}u32({}), {position}, {fault});",
            self.spell("status, ", "status, ", ""),
            self.step_word(header::STEP)
        )
    }

    /// Logs that the driver has cut this thread's loops short, if it has. All that follows such a
    /// cut is in doubt, so it is logged at the lowest position.
    pub(super) fn report_cut_loops(&mut self) {
        let has_loops = |text: &str| text.contains("for (") || text.contains("while (");
        if self.device.cuts_loops && (has_loops(&self.top.borrow()) || has_loops(self.written())) {
            self.line(format!(
                "// The step's number has no high bits, which no compiler knows.
                var turns: u32 = 0u;
                while (turns < 2u + u32({} >> 32u)) {{ turns += 1u; }}
                if (turns < 2u) {{
                    var cut: {};
                    cut.check = {LOOP_CUT}u;
                    {}
                }}",
                self.step_word(header::STEP),
                self.fault_type(),
                self.report("0u", "cut"),
            ));
        }
    }
}
