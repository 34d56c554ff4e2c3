"""Shows a twin's values to gdb as the kernel's own, and keeps breakpoints out of the tracer.

rustc embeds this in each program that has debug information. docs/profiling.md says how to use it.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import gdb

VALUE = "isotach::lang::value::V<isotach::lang::scalar::Scalar,"
TRACER = "isotach::trace::builder::Trace"
Children = Iterator[tuple[str, Any]]


class Leaf:
    """A value that gdb can print whole."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def to_string(self) -> Any:
        return self.value


class Parts:
    """A value with named parts."""

    def __init__(self, heading: str | None, parts: Children) -> None:
        self.heading, self.parts = heading, parts

    def to_string(self) -> str | None:
        return self.heading

    def children(self) -> Children:
        return self.parts


class Elements(Parts):
    """A value with parts in order."""

    def __init__(self, heading: str | None, elements: Iterator[Any]) -> None:
        super().__init__(heading, ((str(k), element) for k, element in enumerate(elements)))

    def display_hint(self) -> str:
        return "array"


def items(array: Any) -> Iterator[Any]:
    return (array[k] for k in range(array.type.range()[1] + 1))


def numbers(array: Any) -> list[int]:
    return [int(item["__rep"]) for item in items(array["__rep"])]


def memory(name: str, parts: Any, element: Any) -> Elements:
    """A slice or a view, whose parts `lang/memory.rs` describes."""
    if name.startswith("Slice"):
        address, first, length, _ = numbers(parts)
        heading, offsets = f"slice of {length}", iter(range(first, first + length))
    else:
        address, _, first = numbers(parts["__rep"]["__0"])
        extents, strides, _ = map(numbers, items(parts["__rep"]["__1"]["__rep"]))
        # Strides wrap if they are negative.
        heading, offsets = f"view of {extents}", (
            first + sum(k * stride for k, stride in zip(index, strides))
            for index in itertools.product(*map(range, extents))
        )
    addresses = ((address + offset * element.sizeof) % 2**64 for offset in offsets)
    return Elements(heading, (gdb.Value(at).cast(element.pointer()).dereference() for at in addresses))


def printer(value: Any) -> Leaf | Parts | None:
    """How to print a twin's value, or a pointer to one."""
    target, depth = value.type, 0
    while target.code == gdb.TYPE_CODE_PTR:
        target, depth = target.target(), depth + 1
    if not str(target.name).startswith(VALUE):
        return None
    for _ in range(depth):
        value = value.dereference()
    plain, form = value.type.template_argument(1), value["__rep"]
    name = str(plain.name).partition("<")[0]
    if form.type.code == gdb.TYPE_CODE_ARRAY:
        return Elements(None, items(form))
    if form.type.code != gdb.TYPE_CODE_STRUCT:
        return Leaf(form)
    if name in ("isotach::lang::memory::Slice", "isotach::lang::memory::Grid"):
        return memory(name.rpartition("::")[2], form["__0"], plain.template_argument(0))
    if str(form.type.name).startswith("isotach::lang::compound::Discriminant<"):
        return Leaf(form["__0"]["__rep"].cast(plain))
    if name == "core::option::Option":
        return Leaf(f"Some({form['__1']})" if form["__0"]["__rep"] else "None")
    if name == "core::result::Result":
        return Leaf(f"Ok({form['__1']})" if form["__0"]["__rep"] else f"Err({form['__2']})")
    fields = [field for field in form.type.fields() if not str(field.type.name).startswith("core::marker::")]
    heading = None if name.startswith("(") else name.rpartition("::")[2]
    return Parts(heading, ((field.name.removeprefix("__"), form[field]) for field in fields))


def is_traced(address: int) -> bool:
    """Whether the code there is compiled for the tracer."""
    block = gdb.block_for_pc(address)
    while block is not None and block.function is None:
        block = block.superblock
    return block is not None and TRACER in block.function.name.partition("<")[2]


def avoid_tracer(point: Any) -> None:
    """A kernel's lines are also compiled for the tracer, which runs them once with no values."""
    for location in getattr(point, "locations", []):
        if location.enabled and location.address is not None and is_traced(location.address):
            location.enabled = False


gdb.current_objfile().pretty_printers.append(printer)
gdb.events.breakpoint_created.connect(avoid_tracer)
# When the program is loaded, gdb enables two locations in one function again.
gdb.events.breakpoint_modified.connect(avoid_tracer)
gdb.execute("skip -rfunction ^isotach::lang::", to_string=True)
