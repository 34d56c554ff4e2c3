//! Chooses the turn of a parallel loop at which whole groups start, since an aligned access is quicker.

use crate::analysis::affine::{Affine, Definitions};
use crate::ir::{Builder, Expression, Operand, Origin, Statement, Value};
use crate::table::ByNumber;

/// An access that is not aligned costs about so many times as much if it is a store.
const STORE_WEIGHT: usize = 2;

/// An access that goes along a buffer with the turns.
struct Row {
    /// The word that has the buffer's address, and the bytes of an element.
    word: usize,
    size: usize,
    /// The element, without the turn.
    element: Affine,
    is_store: bool,
}

/// What to add to a turn so that the sum counts elements from an aligned address.
///
/// That is the first store's address, unless more is gained by aligning loads at another offset, as
/// in `y[i] = a[i + 1] * b[i + 1] * c[i + 1]`. A store that `streams` past the cache must be aligned.
pub fn phase(
    b: &mut Builder,
    body: &[Statement],
    counter: Value,
    streams: bool,
) -> Option<Operand> {
    let (mut definitions, mut is_inside, mut rows) =
        (Definitions::new(), ByNumber::new(false), Vec::new());
    for statement in body {
        (statement.defined().iter()).for_each(|value| is_inside.set(value.id, true));
        let (ty, place, is_store) = match *statement {
            Statement::Store(place, value) => (value.ty(), place, true),
            Statement::Let(_, Expression::Load(ty, place)) => (ty, place, false),
            Statement::Let(value, expression) => {
                definitions.note(value, &expression);
                continue;
            }
            _ => continue,
        };
        let (mut element, size) = (definitions.affine(place.element), place.size);
        if let Origin::Buffer(word) = b.program.memories[place.memory].origin
            && size == ty.size()
            && size >= 4
            && element.remove(counter) == 1
            && element.terms.iter().all(|term| !is_inside.get(term.0.id))
        {
            rows.push(Row {
                word,
                size,
                element,
                is_store,
            });
        }
    }
    let store = rows.iter().find(|row| row.is_store)?;
    // Buffers start at aligned addresses, so these differ in their alignment by their constants.
    let is_alike =
        |row: &&Row| (row.size, &row.element.terms) == (store.size, &store.element.terms);
    let alike = Vec::from_iter(rows.iter().filter(is_alike).take(32).filter(|_| !streams));
    let gain = |aligned: &&Row| -> usize {
        let level = alike
            .iter()
            .filter(|row| row.element.constant == aligned.element.constant);
        level
            .map(|row| if row.is_store { STORE_WEIGHT } else { 1 })
            .sum()
    };
    let best = alike.iter().copied().chain([store]).max_by_key(gain)?;
    let address = b.compute(Expression::Word(best.word));
    let first = b.shr(address, Operand::size(best.size.ilog2() as usize));
    let offset = b.sum(&best.element);
    Some(b.add(first, offset))
}
