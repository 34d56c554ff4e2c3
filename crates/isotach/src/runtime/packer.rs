//! Writes a launch's argument block, in the form that `launch::kernel` describes.

use std::cell::Cell;
use std::marker::PhantomData;

use super::data::{Input, Output};
use super::invalid;
use super::recorder::Recorder;
use super::shape::Elements;
use super::value::Value;
use super::window::{Place, Window};
use crate::lang::Element;
use crate::launch::error::Error;
use crate::launch::record::{Access, Mode, Recording, Use, Word};

/// Takes a launch's arguments in order. The first problem is reported when the launch is run.
pub struct Packer<'s> {
    pub(super) recorder: Recorder<'s>,
    pub(super) problem: Option<Error>,
    /// Each argument's first word and its name, on a kernel's first launch.
    pub(super) names: Option<Vec<(u32, String)>>,
    has_team: bool,
    /// The names of the structs that the next argument is a field of. Deeper ones go unnamed.
    path: [&'static str; 4],
    depth: usize,
}

/// A read-only field of a [`Bound`](super::Bound).
#[derive(Clone, Copy)]
pub struct Held<'a, T, const N: usize>(Window<'a, T, N>);

/// An atomic field of a [`Bound`](super::Bound). It is not `Sync`, because two devices that each
/// worked on a copy of one host slice would race to write it back.
#[derive(Clone, Copy)]
pub struct HeldAtomic<'a, T, const N: usize>(Window<'a, T, N>, PhantomData<Cell<()>>);

/// Either kind of field.
pub trait Field<T, const N: usize>: Copy {
    /// What a kernel may do to it.
    const MODE: Mode;

    /// Its elements.
    fn elements(&self) -> Window<'_, T, N>;
}

impl<T: Element, const N: usize> Field<T, N> for Held<'_, T, N> {
    const MODE: Mode = Mode::Read;

    #[inline]
    fn elements(&self) -> Window<'_, T, N> {
        self.0
    }
}

impl<T: Element, const N: usize> Field<T, N> for HeldAtomic<'_, T, N> {
    const MODE: Mode = Mode::Atomic;

    #[inline]
    fn elements(&self) -> Window<'_, T, N> {
        self.0
    }
}

/// How a kernel takes an argument.
#[derive(Clone, Copy)]
struct Role {
    name: &'static str,
    mode: Mode,
    usage: Use,
    is_write_only: bool,
}

impl Role {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new(name: &'static str, mode: Mode, usage: Use) -> Self {
        Self {
            name,
            mode,
            usage,
            is_write_only: false,
        }
    }

    #[inline]
    fn access(&self, place: &Place<'_>, word: u32, bytes: usize, element: usize) -> Access {
        Access {
            word,
            usage: self.usage,
            is_write_only: self.is_write_only,
            ..place.access(self.mode, bytes, element)
        }
    }
}

impl<'s> Packer<'s> {
    #[inline]
    pub(super) fn new(
        recorder: Recorder<'s>,
        has_team: bool,
        learns: bool,
        problem: Option<Error>,
    ) -> Self {
        Self {
            recorder,
            problem,
            names: learns.then(Vec::new),
            has_team,
            path: [""; 4],
            depth: 0,
        }
    }

    /// A `&[T]`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn slice<T: Element>(
        &mut self,
        data: &(impl Input<T, 1> + ?Sized),
        name: &'static str,
        usage: Use,
    ) {
        let role = || Role::new(name, Mode::Read, usage);
        if !self.try_slice(data.window(), role()) {
            self.push_slice(data.window(), role());
        }
    }

    /// A `&mut [T]`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn slice_mut<T: Element>(
        &mut self,
        data: &mut (impl Output<T, 1> + ?Sized),
        name: &'static str,
        usage: Use,
        is_write_only: bool,
    ) {
        let role = || Role {
            is_write_only,
            ..Role::new(name, Mode::Write, usage)
        };
        if !self.try_slice(data.window_mut(), role()) {
            self.push_slice(data.window_mut(), role());
        }
    }

    /// A `&[Atomic<T>]`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn atomic_slice<T: Element>(
        &mut self,
        data: &mut (impl Output<T, 1> + ?Sized),
        name: &'static str,
    ) {
        self.held_slice(Self::hold_atomic(data), name);
    }

    /// A `&View<T, N>`.
    #[inline]
    pub fn view<T: Element, const N: usize>(
        &mut self,
        data: &(impl Input<T, N> + ?Sized),
        name: &'static str,
        usage: Use,
    ) {
        self.push_view(data.window(), Role::new(name, Mode::Read, usage));
    }

    /// A `&mut View<T, N>`.
    #[inline]
    pub fn view_mut<T: Element, const N: usize>(
        &mut self,
        data: &mut (impl Output<T, N> + ?Sized),
        name: &'static str,
        usage: Use,
        is_write_only: bool,
    ) {
        self.push_view(
            data.window_mut(),
            Role {
                is_write_only,
                ..Role::new(name, Mode::Write, usage)
            },
        );
    }

    /// A `&View<Atomic<T>, N>`.
    #[inline]
    pub fn atomic_view<T: Element, const N: usize>(
        &mut self,
        data: &mut (impl Output<T, N> + ?Sized),
        name: &'static str,
    ) {
        self.held_view(Self::hold_atomic(data), name);
    }

    /// The sums of a `&Deposit<T, N>`.
    pub(super) fn quanta<const N: usize>(
        &mut self,
        data: &mut impl Output<i64, N>,
        name: &'static str,
    ) {
        self.push_view(
            data.window_mut(),
            Role::new(name, Mode::Atomic, Use::Quanta),
        );
    }

    /// Borrows a struct's read-only field.
    #[inline]
    pub fn hold_input<T: Element, const N: usize>(
        data: &(impl Input<T, N> + ?Sized),
    ) -> Held<'_, T, N> {
        Held(data.window())
    }

    /// Borrows a struct's atomic field.
    #[inline]
    pub fn hold_atomic<T: Element, const N: usize>(
        data: &mut (impl Output<T, N> + ?Sized),
    ) -> HeldAtomic<'_, T, N> {
        HeldAtomic(data.window_mut(), PhantomData)
    }

    /// A struct's slice.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn held_slice<T: Element, F: Field<T, 1>>(&mut self, field: F, name: &'static str) {
        let role = || Role::new(name, F::MODE, Use::Anywhere);
        if !self.try_slice(field.elements(), role()) {
            self.push_slice(field.elements(), role());
        }
    }

    /// A struct's view.
    #[inline]
    pub fn held_view<T: Element, const N: usize, F: Field<T, N>>(
        &mut self,
        field: F,
        name: &'static str,
    ) {
        self.push_view(field.elements(), Role::new(name, F::MODE, Use::Anywhere));
    }

    /// Plain words of a range.
    pub(super) fn words(&mut self, words: &[usize]) {
        let recording = self.recorder.queue.recording();
        (recording.words).extend(words.iter().map(|&word| Word::new(word as u64)));
    }

    /// A value from the host.
    #[inline]
    pub(super) fn immediate<T>(&mut self, value: &T, name: &'static str) {
        self.begin(name);
        self.recorder.queue.recording().words.push(Word::new(0));
        // SAFETY: it is a reference.
        unsafe {
            self.recorder
                .push_bytes(std::ptr::from_ref(value).cast(), size_of::<T>())
        };
    }

    /// A value on the device.
    #[inline]
    pub(super) fn value<T: Element>(&mut self, value: &Value<T>, name: &'static str) {
        self.push_value(value.place(), size_of::<T>(), name);
    }

    /// The fields of a struct.
    #[inline]
    pub(super) fn fields(&mut self, name: &'static str, pack: impl FnOnce(&mut Self)) {
        if let Some(part) = self.path.get_mut(self.depth) {
            *part = name;
        }
        self.depth += 1;
        pack(self);
        self.depth -= 1;
    }

    fn push_value(&mut self, mut place: Place<'_>, size: usize, name: &'static str) {
        let role = Role::new(name, Mode::Read, Use::Anywhere);
        let mut elements = Elements {
            size,
            align: 1,
            extents: &[],
            strides: &[],
            span: 1,
        };
        if !self.recorder.owns(&place) {
            self.reach(&mut place, &mut elements, role);
        }
        let word = self.begin(name);
        let Recording {
            words, accesses, ..
        } = self.recorder.queue.recording();
        accesses.push(role.access(&place, word, size, size));
        words.push(Word::new(place.memory.address));
        words.resize(words.len() + size.div_ceil(8), Word::new(0));
    }

    /// Adds a slice if that is as simple as it nearly always is. The cost of an argument is its
    /// stores, and inlining this, with the rest apart, keeps the window and the role out of memory.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_slice<T>(&mut self, window: Window<'_, T, 1>, role: Role) -> bool {
        let ([len], [stride]) = (window.shape.extents, window.shape.strides);
        if stride != 1 || !self.recorder.owns(&window.place) || self.names.is_some() {
            return false;
        }
        let word = self.recorder.words() as u32;
        let Recording {
            words, accesses, ..
        } = self.recorder.queue.recording();
        let (first, index) = (words.len(), accesses.len());
        let ([address, length, ..], [access, ..]) =
            (words.spare_capacity_mut(), accesses.spare_capacity_mut())
        else {
            return false;
        };
        address.write(Word::new(window.place.memory.address));
        length.write(Word::new(len as u64));
        access.write(role.access(&window.place, word, len * size_of::<T>(), size_of::<T>()));
        // SAFETY: these are the elements that have just been written.
        unsafe {
            words.set_len(first + 2);
            accesses.set_len(index + 1);
        }
        true
    }

    #[cold]
    #[inline(never)]
    fn push_slice<T>(&mut self, window: Window<'_, T, 1>, role: Role) {
        self.push_run(window.place, Elements::of::<T, 1>(&window.shape), role);
    }

    fn push_run(&mut self, mut place: Place<'_>, mut elements: Elements<'_>, role: Role) {
        let (len, stride, size) = (elements.extents[0], elements.strides[0], elements.size);
        if stride != 1 && len > 1 {
            let problem = format!(
                "is a slice, and its elements are {stride} apart; copy them to a buffer, or take a `View`"
            );
            return self.refuse(role.name, &problem);
        }
        if !self.recorder.owns(&place) {
            self.reach(&mut place, &mut elements, role);
        }
        let word = self.begin(role.name);
        let Recording {
            words, accesses, ..
        } = self.recorder.queue.recording();
        words.extend([place.memory.address, len as u64].map(Word::new));
        accesses.push(role.access(&place, word, len * size, size));
    }

    #[inline]
    fn push_view<T, const N: usize>(&mut self, window: Window<'_, T, N>, role: Role) {
        const { assert!(N <= u16::MAX as usize, "a view's rank is at most 65,535") };
        let elements = Elements::of::<T, N>(&window.shape);
        self.push_box(window.place, elements, &window.shape.edges, role);
    }

    fn push_box(
        &mut self,
        mut place: Place<'_>,
        mut elements: Elements<'_>,
        edges: &[usize],
        role: Role,
    ) {
        if role.mode != Mode::Write && edges != elements.extents {
            let problem = "is tiles with a ragged edge, which only a `&mut View` can be; pass the buffer that they were cut from";
            return self.refuse(role.name, problem);
        }
        let mut dense = None;
        if !self.recorder.owns(&place) {
            dense = self.reach(&mut place, &mut elements, role);
        }
        let Elements {
            size,
            extents,
            span,
            ..
        } = elements;
        let strides = dense.as_deref().unwrap_or(elements.strides);
        let lane_axis = match role.usage {
            // A team's lanes run along its own loops, not along the items.
            Use::Own if self.has_team => None,
            Use::Own | Use::Rowwise => extents.len().checked_sub(1),
            Use::Transposed { axis } => {
                Some(usize::from(axis)).filter(|&axis| axis < extents.len())
            }
            Use::Anywhere | Use::Quanta => None,
        };
        let is_strided = |axis: usize| extents[axis] > 1 && strides[axis].unsigned_abs() > 1;
        let word = self.begin(role.name);
        let Recording {
            words, accesses, ..
        } = self.recorder.queue.recording();
        accesses.push(Access {
            rank: extents.len() as u16,
            strided: lane_axis.is_some_and(is_strided),
            ..role.access(&place, word, span * size, size)
        });
        words.push(Word::new(place.memory.address));
        words.extend(extents.iter().map(|&extent| Word::new(extent as u64)));
        words.extend(strides.iter().map(|&stride| Word::new(stride as u64)));
        if role.mode == Mode::Write {
            words.extend(edges.iter().map(|&edge| Word::new(edge as u64)));
        }
    }

    /// Returns the next argument's first word.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin(&mut self, name: &'static str) -> u32 {
        let word = self.recorder.words() as u32;
        if self.names.is_some() {
            self.learn(word, name);
        }
        word
    }

    #[cold]
    fn learn(&mut self, word: u32, name: &str) {
        let name = self.full_name(name);
        self.names.get_or_insert_default().push((word, name));
    }

    #[inline(never)]
    fn reach(
        &mut self,
        place: &mut Place<'_>,
        elements: &mut Elements<'_>,
        role: Role,
    ) -> Option<Vec<isize>> {
        if self.problem.is_some() {
            return None;
        }
        // SAFETY: the elements are borrowed now, as the mode needs. They are used again only by
        // `Launch::run` or `Launch::reduce`, whose caller promises that they still are.
        let reached = unsafe { self.recorder.reach(place, elements, role.mode, true) };
        reached.unwrap_or_else(|why| {
            let subject = format!("argument `{}`", self.full_name(role.name));
            self.problem = Some(why.explain(&subject, self.recorder.device));
            None
        })
    }

    #[cold]
    fn refuse(&mut self, name: &str, problem: &str) {
        let name = self.full_name(name);
        self.problem
            .get_or_insert_with(|| invalid(format!("argument `{name}` {problem}")));
    }

    fn full_name(&self, name: &str) -> String {
        let path = self.path.iter().take(self.depth).copied();
        path.chain([name]).collect::<Vec<_>>().join(".")
    }
}
