//! The collective operations that everything else is made of.

use std::convert::Infallible;
use std::hash::Hash;

use isotach::{Element, Error, ErrorKind, Result};

use crate::wire::Wire;

/// An error's kind travels as its place here.
const KINDS: [ErrorKind; 11] = [
    ErrorKind::Device,
    ErrorKind::OutOfRange,
    ErrorKind::Division,
    ErrorKind::Assertion,
    ErrorKind::InvalidArgument,
    ErrorKind::InvalidSetting,
    ErrorKind::Unsupported,
    ErrorKind::OutOfMemory,
    ErrorKind::Race,
    ErrorKind::Io,
    ErrorKind::InvalidData,
];

impl Wire {
    /// Merges all ranks' messages and gives each the result, by recursive doubling. `merge` gets
    /// those of two neighbouring runs of ranks, the lower first.
    pub fn fold<T: Element, E>(
        &self,
        kind: impl Hash,
        mut message: Vec<T>,
        mut merge: impl FnMut(&[T], &[T]) -> Result<Vec<T>, E>,
    ) -> Result<Vec<T>, E> {
        let (operation, rank) = (self.begin::<T>(kind), self.rank);
        // The first ranks pair up, so that a power of two is left.
        let rounds = self.size.ilog2();
        let pairs = self.size - (1 << rounds);
        let is_paired = rank < 2 * pairs;
        if is_paired && rank % 2 == 1 {
            return Ok(operation.pass(Some((rank - 1, &message)), Some(rank - 1)));
        } else if is_paired {
            message = merge(&message, &operation.pass(None, Some(rank + 1)))?;
        }
        let seat = if is_paired { rank / 2 } else { rank - pairs };
        for round in 0..rounds {
            let other = seat ^ (1 << round);
            let partner = other + other.min(pairs);
            let theirs = operation.pass(Some((partner, &message)), Some(partner));
            message = match rank < partner {
                true => merge(&message, &theirs)?,
                false => merge(&theirs, &message)?,
            };
        }
        if is_paired {
            operation.pass(Some((rank + 1, &message)), None);
        }
        Ok(message)
    }

    /// All ranks' elements, end to end.
    pub fn concatenate<T: Element>(&self, kind: &str, own: Vec<T>) -> Vec<T> {
        let Ok(all) = self.fold(kind, own, |a, b| Ok::<_, Infallible>([a, b].concat()));
        all
    }

    /// The elements of the lowest rank that has any.
    pub fn first<T: Element>(&self, kind: &str, own: Vec<T>) -> Vec<T> {
        let first =
            |a: &[T], b: &[T]| Ok::<_, Infallible>(if a.is_empty() { b } else { a }.to_vec());
        let Ok(first) = self.fold(kind, own, first);
        first
    }

    /// The sum of the lower ranks' counts.
    pub fn sum_before(&self, count: usize) -> usize {
        let (operation, mut before) = (self.begin::<usize>("sum before"), 0usize);
        for distance in (0..).map(|round| 1 << round).take_while(|&d| d < self.size) {
            let sum = [before.saturating_add(count)];
            let to = Some(self.rank + distance).filter(|&to| to < self.size);
            let from = self.rank.checked_sub(distance);
            let lower = operation.pass(to.map(|to| (to, &sum[..])), from);
            before = before.saturating_add(lower.first().copied().unwrap_or(0));
        }
        before
    }

    /// Sends slices to ranks that do not expect them, at most one to each. Gives who sent how many
    /// elements to this rank, in order of rank, and those elements end to end.
    pub fn deliver<T: Element>(&self, sends: &[(usize, &[T])]) -> (Vec<(usize, usize)>, Vec<T>) {
        // Each notice goes to its rank in hops of powers of two, so none holds a count for every pair.
        let notice = |&(to, elements): &(usize, &[T])| [to, self.rank, elements.len()];
        let mut notices: Vec<_> = sends.iter().map(notice).collect();
        let (operation, rank, size) = (self.begin::<[usize; 3]>("announce"), self.rank, self.size);
        for hop in (0..).map(|round| 1 << round).take_while(|&hop| hop < size) {
            let moves = |[to, ..]: &mut [usize; 3]| ((*to + size - rank) % size) & hop != 0;
            let moving: Vec<_> = notices.extract_if(.., moves).collect();
            let (to, from) = ((rank + hop) % size, (rank + size - hop) % size);
            notices.extend(operation.pass(Some((to, &moving)), Some(from)));
        }
        let mut senders: Vec<_> = notices.iter().map(|&[_, from, len]| (from, len)).collect();
        senders.sort_unstable();
        let received = self.begin("deliver").trade(sends, &senders);
        (senders, received)
    }

    /// Gives every rank the error of the lowest that has one.
    pub fn agree<T>(&self, result: Result<T>) -> Result<T> {
        let encode = |error: &Error| {
            let kind = KINDS.iter().position(|&kind| kind == error.kind());
            let text = match self.rank {
                0 => error.to_string(),
                rank => format!("{error} (on rank {rank})"),
            };
            [&[kind.unwrap_or(0) as u8], text.as_bytes()].concat()
        };
        let own = result.as_ref().err().map(encode).unwrap_or_default();
        match self.first("agree", own).split_first() {
            None => result,
            Some((&kind, text)) => Err(Error::new(
                KINDS[usize::from(kind)],
                String::from_utf8_lossy(text),
            )),
        }
    }
}
