//! Scans.

mod integers;
mod tiles;
mod tree;

use super::buffer::{Part, PartMut};
use super::data::{Input, Output};
use super::invalid;
use super::stream::Stream;
use super::value::Value;
use crate::lang::Element;
use crate::lang::reducer::Reducer;
use crate::launch::error::Result;

/// The elements that are joined from left to right, at each level of a scan.
const RUN: usize = 32;

impl Stream {
    /// Queues an exclusive scan: `output[i]` becomes the join of `input[..i]`. Returns the total.
    ///
    /// Operands keep their order, so the reducer need only be associative. They are grouped in a
    /// fixed tree, and the join of the first `i` has the same bits in all three kinds of scan, on
    /// any number of threads and on every exact device.
    ///
    /// ```
    /// # use isotach::prelude::*;
    /// # let stream = Device::best()?.stream();
    /// let lengths = stream.upload(&[3u32, 0, 2])?;
    /// let mut starts = stream.zeros(3)?;
    /// let total = stream.scan(Sum, &lengths, &mut starts)?;
    /// assert_eq!((starts.to_vec()?, total.get()?), (vec![0, 3, 3], 5));
    /// # Ok::<(), isotach::Error>(())
    /// ```
    #[track_caller]
    pub fn scan<T: Element, R: Reducer<T>>(
        &self,
        _reducer: R,
        input: &(impl Input<T> + ?Sized),
        output: &mut (impl Output<T> + ?Sized),
    ) -> Result<Value<T>> {
        apart::<T, R, false>(self, Part::of(input), PartMut::of(output))
    }

    /// Like [`scan`](Self::scan), but `output[i]` becomes the join of `input[..=i]`.
    #[track_caller]
    pub fn inclusive_scan<T: Element, R: Reducer<T>>(
        &self,
        _reducer: R,
        input: &(impl Input<T> + ?Sized),
        output: &mut (impl Output<T> + ?Sized),
    ) -> Result<Value<T>> {
        apart::<T, R, true>(self, Part::of(input), PartMut::of(output))
    }

    /// Like [`scan`](Self::scan), with the results in place of the operands.
    #[track_caller]
    pub fn scan_in_place<T: Element, R: Reducer<T>>(
        &self,
        _reducer: R,
        data: &mut (impl Output<T> + ?Sized),
    ) -> Result<Value<T>> {
        in_place::<T, R>(self, PartMut::of(data))
    }
}

/// Whether the elements would be copied to the device and back for each of a scan's launches.
fn is_out_of_reach<T: Element>(stream: &Stream, data: &impl Input<T>) -> bool {
    data.is_on_host() && !stream.device().info().shares_host_memory
}

#[track_caller]
fn apart<T: Element, R: Reducer<T>, const INCLUSIVE: bool>(
    stream: &Stream,
    input: Part<'_, T>,
    mut output: PartMut<'_, T>,
) -> Result<Value<T>> {
    let (len, room) = (input.len(), output.len());
    if len != room {
        return Err(invalid(format!(
            "cannot scan {len} elements into an output of {room}; slice one to match the other"
        )));
    }
    if is_out_of_reach(stream, &input) || is_out_of_reach(stream, &output) {
        let (mut from, mut to) = (stream.zeros(len)?, stream.zeros(len)?);
        stream.copy(&input, &mut from)?;
        let total = apart::<T, R, INCLUSIVE>(stream, Part::of(&from), PartMut::of(&mut to))?;
        return stream.copy(&to, &mut output).map(|()| total);
    }
    match integers::scan::<T, R, INCLUSIVE, false>(stream, Some(input), &mut output) {
        Some(total) => total,
        None if tiles::suits::<T>(stream) => tiles::apart::<T, R, INCLUSIVE>(stream, input, output),
        None => tree::apart::<T, R, INCLUSIVE>(stream, input, output),
    }
}

#[track_caller]
fn in_place<T: Element, R: Reducer<T>>(
    stream: &Stream,
    mut data: PartMut<'_, T>,
) -> Result<Value<T>> {
    if is_out_of_reach(stream, &data) {
        let mut near = stream.zeros(data.len())?;
        stream.copy(&data, &mut near)?;
        let total = in_place::<T, R>(stream, PartMut::of(&mut near))?;
        return stream.copy(&near, &mut data).map(|()| total);
    }
    match integers::scan::<T, R, false, true>(stream, None, &mut data) {
        Some(total) => total,
        None if tiles::suits::<T>(stream) => tiles::in_place::<T, R>(stream, data),
        None => tree::in_place::<T, R>(stream, data),
    }
}
