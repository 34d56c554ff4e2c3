//! What a thread's code and the host that launches it agree on.
//!
//! A launch becomes one or more *steps*. A step runs one [`Entry`] on a one-dimensional grid of
//! groups, and ends before the next begins. Its words are the [`header`], then the range's `rank`
//! starts and `rank` extents, and then the launch's argument block. The folds have only the header.
//!
//! The *heap* holds all `Value`s, constant tables and partial results. A *place* is an offset in
//! bytes into it, and is never 0. A value's first word is a place, aligned for its type, or 0.
//!
//! # The grid
//!
//! A step covers the `COUNT` positions from `FIRST` on, of the range in row-major order. `COUNT` is
//! at most [`MAX_COUNT`], so a position counted from `FIRST`, called `p` here, fits 32 bits. They are
//! cut into *tiles*. If the groups stride, any number of them from one on will do. Otherwise there
//! is a group for each tile, and at least one.
//!
//! # Reductions
//!
//! Values and accumulators lie in *slots*, which hold the leaves in order, each in one or two words
//! of 32 bits. A *node* is the 32 accumulators of a subtree of the fixed order, of which the last in a
//! step may have fewer. [`Entry::Blocks`] and the folds make a node of each tile.
//!
//! - If `RESULT` is 0, the node of tile `k` goes to the slots from `32 * k` on, counted from `TARGET`.
//! - Otherwise there is one tile, and its value, or the identity if `COUNT` is 0, goes to `RESULT` in
//!   Rust's layout. That place is a multiple of 64, and the bytes up to the next may be overwritten.
//! - A step that *finishes* acts as if it had one tile. Its groups pass their nodes on through
//!   `NODES`, where there are 64 slots for each tile, and the last to arrive joins them.
//!
//! # Counted launches
//!
//! The first argument of such a launch is a value that says how many items it has. Its range is only a
//! guess from above, and each step leaves out the positions from that value on. Its folds have all the
//! words of its other steps, and their `FIRST` and `COUNT` are the positions below the slots that they read.
//! If the value is above the guess, the first step runs nothing and fails with [`status::TOO_MANY`].
//!
//! # Failure
//!
//! A step does nothing if `status[FAILED] < STEP`, which is the same for all its threads. A thread
//! that fails takes no more items, keeps to the barriers, and at its end does this:
//!
//! ```text
//! status[FAILED] = STEP                           // atomically
//! if atomic_min(status[LOWEST], p) >= p {
//!     let k = atomic_add(status[LOGGED], 1)
//!     if k < LOG_ENTRIES {
//!         status[LOG + 8 * k ..] = [p, inner, check, 0, value, value >> 32, limit, limit >> 32]
//!     }
//! }
//! ```
//!
//! `check` is one of the program's, and `inner` ranks the turns of a team's loop. In a reducer `p` is
//! [`IN_REDUCER`](status::IN_REDUCER). The host reports the entry with the least `(p, inner)`.
//! If a program's checks record more than two numbers, a failure takes an entry for each pair, and all
//! but the first have [`SEQUEL`](status::SEQUEL) in place of the 0.

/// The most positions in a step.
pub const MAX_COUNT: usize = 1 << 30;

/// The words that a step's arguments begin with.
pub mod header {
    /// The step's number.
    pub const STEP: usize = 0;
    /// Its first position in the range.
    pub const FIRST: usize = 1;
    /// Its positions, or the slots that a fold reads.
    pub const COUNT: usize = 2;
    /// The place of the constant tables, a multiple of 64.
    pub const TABLES: usize = 3;
    /// The place of the slot that a fold reads for `p` = 0, or of the nodes of the teams' parts.
    pub const SOURCE: usize = 4;
    /// The place of the first slot that the step writes.
    pub const TARGET: usize = 5;
    /// In a reduction's last step, the place of its result. Otherwise 0.
    pub const RESULT: usize = 6;
    /// The place of the slots through which a step that finishes passes its nodes.
    pub const NODES: usize = 7;
    /// Where a team's reduction is cut into parts, their number in the low half, and in the high
    /// half the logarithm of their length. In a counted launch's fold, the logarithm of the
    /// positions below each 32 slots.
    pub const PARTS: usize = 8;
    /// The length of the header.
    pub const WORDS: usize = 9;
}

/// The 32-bit words of the status.
pub mod status {
    /// The step that failed, or `u32::MAX`.
    pub const FAILED: usize = 0;
    /// The lowest `p` that has failed, or `u32::MAX`.
    pub const LOWEST: usize = 1;
    /// The failures that have asked for an entry of the log.
    pub const LOGGED: usize = 2;
    /// The log's first word.
    pub const LOG: usize = 16;
    /// The words in an entry of the log.
    pub const ENTRY_WORDS: usize = 8;
    /// The entries in the log.
    pub const LOG_ENTRIES: usize = 1 << 15;
    /// The first of the counters of the groups that have arrived. All are 0 between steps.
    pub const TICKETS: usize = LOG + ENTRY_WORDS * LOG_ENTRIES;
    /// The most tiles in a step that finishes. At least 16 of them share a counter.
    pub const MOST_TILES: usize = 1 << 17;
    /// The length of the status.
    pub const WORDS: usize = TICKETS + MOST_TILES / 8;
    /// The fourth word of an entry that goes on from the one before.
    pub const SEQUEL: u32 = 1;
    /// The `p` of a failure in a reducer.
    pub const IN_REDUCER: u32 = u32::MAX;
    /// The `check` of a thread that found that the driver had cut its loops short.
    pub const LOOP_CUT: u32 = u32::MAX;
    /// The `check` of a counted launch that has more items than were guessed. Its `value` is their number.
    pub const TOO_MANY: u32 = u32::MAX - 1;
}

/// One of a kernel's entry points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    /// Runs the items, or the teams. A reduction's value goes to slot `p` from `TARGET`.
    Items,
    /// Runs the items of a reduction without teams, and joins their values.
    Blocks,
    /// Joins the values that `Items` stored.
    FoldValues,
    /// Joins the nodes that earlier steps stored.
    FoldNodes,
    /// Runs each team up to its reduction, once for each part of that, and stores the part's node
    /// from `TARGET` on. A team's parts are consecutive.
    Parts,
    /// As `Items`, but each team joins the nodes of its parts in place of its reduction.
    Wholes,
}

impl Entry {
    /// Every one.
    pub const ALL: [Self; 6] = [
        Self::Items,
        Self::Blocks,
        Self::FoldValues,
        Self::FoldNodes,
        Self::Parts,
        Self::Wholes,
    ];

    /// What its symbol ends in.
    pub fn name(self) -> &'static str {
        match self {
            Self::Items => "items",
            Self::Blocks => "blocks",
            Self::FoldValues => "fold_values",
            Self::FoldNodes => "fold_nodes",
            Self::Parts => "parts",
            Self::Wholes => "wholes",
        }
    }

    /// Whether it has the kernel's own code, and not only its reducer's.
    pub fn runs_items(self) -> bool {
        !matches!(self, Self::FoldValues | Self::FoldNodes)
    }
}
