//! Sets of places along an axis.

use std::ops::Range;

/// Neighbouring places. It may be empty, and then even end before it starts.
pub type Span = Range<i64>;

/// The places that are in both.
pub fn common(a: &Span, b: &Span) -> Span {
    a.start.max(b.start)..a.end.min(b.end)
}

/// Spans that are not empty and do not meet, in any order.
#[derive(Clone, Debug, Default)]
pub struct Spans(pub Vec<Span>);

impl Spans {
    /// How many places it has.
    pub fn count(&self) -> i64 {
        self.0.iter().map(|span| span.end - span.start).sum()
    }

    pub fn add(&mut self, mut new: Span) {
        if new.is_empty() {
            return;
        }
        self.0.retain(|old| {
            let meets = old.start <= new.end && new.start <= old.end;
            if meets {
                new = old.start.min(new.start)..old.end.max(new.end);
            }
            !meets
        });
        self.0.push(new);
    }

    pub fn remove(&mut self, gone: &Span) {
        while let Some(at) = (self.0.iter()).position(|old| !common(old, gone).is_empty()) {
            let old = self.0.swap_remove(at);
            let ends = [old.start..gone.start, gone.end..old.end];
            self.0
                .extend(ends.into_iter().filter(|end| !end.is_empty()));
        }
    }

    /// Its parts within a span.
    pub fn within(&self, span: &Span) -> impl Iterator<Item = Span> {
        let parts = self.0.iter().map(|own| common(own, span));
        parts.filter(|part| !part.is_empty())
    }
}
