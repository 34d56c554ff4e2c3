//! Calls the hand-written kernels of `twins.cu`.

#![allow(
    unsafe_code,
    reason = "nothing checks the accesses of a hand-written kernel"
)]

use std::marker::PhantomData;

use isotach::__private::foreign::{self, Call, Function, Sequence};
use isotach::prelude::*;
use isotach_kernels::sparse::Csr;

use crate::failure::Result;

const SOURCE: &str = include_str!("twins.cu");

// These three are as in the source.
pub const THREADS: usize = 256;
const LOADS: usize = 4;
const ROWS: usize = 8;

/// The most elements in an array, whose indices must fit an `int`.
pub const LONGEST: usize = 1 << 30;

const KERNELS: [&str; 11] = [
    "twin_copy",
    "twin_triad",
    "twin_dot",
    "twin_stencil",
    "twin_spmv",
    "twin_cg_start",
    "twin_cg_curvature",
    "twin_cg_descend",
    "twin_cg_turn",
    "twin_scan",
    "twin_step",
];

/// The kernels, compiled for a stream's device.
pub struct Twins<'s> {
    stream: &'s Stream,
    functions: Vec<Function>,
}

/// Kernels that are ready to run. It borrows their inputs, and owns all that they write.
pub struct Twin<'a, T: Element> {
    stream: &'a Stream,
    sequence: Sequence,
    pub output: Buffer<T>,
    _others: Box<dyn Send>,
    _inputs: PhantomData<&'a ()>,
}

impl<T: Element> Twin<'_, T> {
    /// Runs it, and waits.
    pub fn run(&mut self) -> Result {
        // SAFETY: each method of `Twins` gives its kernels the parameters that they declare, and
        // lengths that it has checked against the buffers. Those are borrowed or owned here.
        unsafe { self.sequence.run(self.stream)? };
        Ok(())
    }
}

/// A square matrix as `row_product` takes it.
struct Diagonals {
    values: Buffer<f64>,
    offsets: Buffer<i32>,
    rows: u64,
    pitch: u64,
}

impl Diagonals {
    fn new(stream: &Stream, matrix: &Csr, count: usize) -> Result<Self> {
        let (rows, mut offsets) = (matrix.rows(), Vec::new());
        let pitch = rows.next_multiple_of(32);
        let offset = |row: usize, column: usize| column as i32 - row as i32;
        for (row, column, _) in matrix.entries() {
            if let Err(place) = offsets.binary_search(&offset(row, column)) {
                offsets.insert(place, offset(row, column));
            }
        }
        assert!(offsets.len() == count && rows == matrix.cols() && rows <= LONGEST);
        let mut values = vec![0.0; count * pitch];
        for (row, column, value) in matrix.entries() {
            let diagonal = offsets.partition_point(|&other| other < offset(row, column));
            values[diagonal * pitch + row] = value;
        }
        Ok(Self {
            values: stream.upload(&values)?,
            offsets: stream.upload(&offsets)?,
            rows: rows as u64,
            pitch: pitch as u64,
        })
    }
}

/// The length that some buffers share, which the kernels can take.
fn length<T: Element>(buffers: &[&Buffer<T>]) -> usize {
    let len = buffers[0].len();
    assert!(buffers.iter().all(|buffer| buffer.len() == len));
    assert!(len.is_multiple_of(4) && (4..=LONGEST).contains(&len));
    len
}

impl<'s> Twins<'s> {
    /// Compiles them, if the device takes CUDA C++.
    pub fn compile(stream: &'s Stream) -> Result<Option<Self>> {
        let entries = KERNELS.map(|symbol| (symbol, THREADS as u32));
        let functions = foreign::compile(stream.device(), SOURCE, &entries)?;
        Ok(functions.map(|functions| Self { stream, functions }))
    }

    fn function(&self, symbol: &str) -> Function {
        let number = KERNELS.iter().position(|&known| known == symbol);
        self.functions[number.expect("it is one of the kernels")]
    }

    fn call(&self, symbol: &str, blocks: usize, parameters: &[u64]) -> Call {
        let mut padded = [0; 8];
        padded[..parameters.len()].copy_from_slice(parameters);
        Call {
            function: self.function(symbol).number,
            groups: blocks as u32,
            parameters: padded,
        }
    }

    /// The blocks of a kernel that fit on the device at once.
    fn resident(&self, symbol: &str) -> usize {
        self.stream.device().info().compute_units * self.function(symbol).resident.max(1) as usize
    }

    /// A call of a kernel that strides over so many positions.
    fn striding(&self, symbol: &str, count: usize, parameters: &[u64]) -> Call {
        let blocks = self.resident(symbol).min(count.div_ceil(THREADS));
        self.call(symbol, blocks, parameters)
    }

    /// What `grid_sum` needs in any of the kernels.
    fn room_for_sums(&self) -> Result<Buffer<f64>> {
        let most = KERNELS
            .map(|symbol| self.resident(symbol))
            .into_iter()
            .max();
        Ok(self.stream.zeros(1 + most.unwrap_or(0))?)
    }

    fn at<T: Element, const N: usize>(&self, buffer: &Buffer<T, N>) -> Result<u64> {
        Ok(foreign::address(self.stream, buffer)?)
    }

    fn twin<'a, T: Element>(
        &'a self,
        calls: Vec<Call>,
        output: Buffer<T>,
        others: impl Send + 'static,
    ) -> Result<Twin<'a, T>> {
        Ok(Twin {
            stream: self.stream,
            sequence: Sequence::new(calls),
            output,
            _others: Box::new(others),
            _inputs: PhantomData,
        })
    }

    pub fn copy<'a>(&'a self, from: &'a Buffer<f64>) -> Result<Twin<'a, f64>> {
        let (pairs, to) = (length(&[from]) / 2, self.stream.zeros(from.len())?);
        let parameters = [self.at(&to)?, self.at(from)?, pairs as u64];
        let call = self.call("twin_copy", pairs.div_ceil(LOADS * THREADS), &parameters);
        self.twin(vec![call], to, ())
    }

    pub fn triad<'a>(&'a self, b: &'a Buffer<f64>, c: &'a Buffer<f64>) -> Result<Twin<'a, f64>> {
        let (pairs, a) = (length(&[b, c]) / 2, self.stream.zeros(b.len())?);
        let parameters = [self.at(&a)?, self.at(b)?, self.at(c)?, pairs as u64];
        let call = self.call("twin_triad", pairs.div_ceil(LOADS * THREADS), &parameters);
        self.twin(vec![call], a, ())
    }

    pub fn dot<'a>(&'a self, x: &'a Buffer<f64>, y: &'a Buffer<f64>) -> Result<Twin<'a, f64>> {
        let (total, work) = (self.stream.zeros(1)?, self.room_for_sums()?);
        let (pairs, x, y) = (length(&[x, y]) / 2, self.at(x)?, self.at(y)?);
        let parameters = [self.at(&total)?, self.at(&work)?, x, y, pairs as u64];
        let call = self.striding("twin_dot", pairs, &parameters);
        self.twin(vec![call], total, work)
    }

    pub fn stencil<'a>(&'a self, a: &'a Buffer<f64, 2>) -> Result<Twin<'a, f64>> {
        let ([side, columns], b) = (a.shape(), self.stream.zeros(a.len())?);
        assert!(side == columns && side > 2 && a.len() <= LONGEST);
        let (across, down) = (side.div_ceil(THREADS), (side - 2).div_ceil(ROWS));
        let parameters = [self.at(&b)?, self.at(a)?, side as u64, across as u64];
        let call = self.call("twin_stencil", across * down, &parameters);
        self.twin(vec![call], b, ())
    }

    /// The product with a matrix of 27 diagonals.
    pub fn spmv<'a>(&'a self, matrix: &Csr, x: &'a Buffer<f64>) -> Result<Twin<'a, f64>> {
        let (a, y) = (
            Diagonals::new(self.stream, matrix, 27)?,
            self.stream.zeros(matrix.rows())?,
        );
        let (rows, values, offsets) = (length(&[x, &y]), self.at(&a.values)?, self.at(&a.offsets)?);
        let parameters = [self.at(&y)?, values, offsets, self.at(x)?, a.rows, a.pitch];
        let call = self.call("twin_spmv", rows.div_ceil(THREADS), &parameters);
        self.twin(vec![call], y, a)
    }

    /// Some iterations on a matrix of 5 diagonals, from x = 0.
    pub fn cg<'a>(
        &'a self,
        matrix: &Csr,
        b: &'a Buffer<f64>,
        iterations: usize,
    ) -> Result<Twin<'a, f64>> {
        let (stream, a) = (self.stream, Diagonals::new(self.stream, matrix, 5)?);
        let inverse = Vec::from_iter((0..matrix.rows()).map(|i| matrix.get(i, i).recip()));
        let (solution, vector) = (stream.zeros(b.len())?, || stream.zeros::<f64>(b.len()));
        let others = [
            stream.upload(&inverse)?,
            vector()?,
            vector()?,
            vector()?,
            self.room_for_sums()?,
            stream.zeros(3)?,
        ];
        let rows = length(&[b, &others[0]]);
        let [inverse, r, p, q, work, sums] = others.each_ref().map(|buffer| self.at(buffer));
        let (inverse, r, p, q, work, sums) = (inverse?, r?, p?, q?, work?, sums?);
        let (x, values, offsets) = (
            self.at(&solution)?,
            self.at(&a.values)?,
            self.at(&a.offsets)?,
        );
        let (mut rz, mut next_rz, pq, pairs) = (sums, sums + 8, sums + 16, rows / 2);
        let start = [rz, work, x, r, p, self.at(b)?, inverse, a.rows];
        let mut calls = vec![self.striding("twin_cg_start", rows, &start)];
        for _ in 0..iterations {
            let curvature = [pq, work, q, values, offsets, p, a.rows, a.pitch];
            let descend = [next_rz, work, rz, pq, r, q, inverse, pairs as u64];
            let turn = [x, p, next_rz, rz, pq, r, inverse, pairs as u64];
            calls.extend([
                self.striding("twin_cg_curvature", rows, &curvature),
                self.striding("twin_cg_descend", pairs, &descend),
                self.striding("twin_cg_turn", pairs, &turn),
            ]);
            (rz, next_rz) = (next_rz, rz);
        }
        self.twin(calls, solution, (a, others))
    }

    pub fn scan<'a>(&'a self, input: &'a Buffer<u32>) -> Result<Twin<'a, u32>> {
        let (quads, sums) = (length(&[input]) / 4, self.stream.zeros(input.len())?);
        let tiles = quads.div_ceil(LOADS * THREADS);
        let work = self.stream.zeros::<u64>(1 + tiles)?;
        let parameters = [
            self.at(&sums)?,
            self.at(input)?,
            self.at(&work)?,
            quads as u64,
        ];
        let call = self.call("twin_scan", tiles, &parameters);
        self.twin(vec![call], sums, work)
    }

    /// Steps there and back, from a first state of an element for each thread.
    pub fn steps(&self, first: &[u32; THREADS], round_trips: usize) -> Result<Twin<'_, u32>> {
        let (state, other) = (self.stream.upload(first)?, self.stream.upload(first)?);
        let (here, there) = (self.at(&state)?, self.at(&other)?);
        let trip = |_| [[there, here], [here, there]].map(|ends| self.call("twin_step", 1, &ends));
        self.twin((0..round_trips).flat_map(trip).collect(), state, other)
    }
}
