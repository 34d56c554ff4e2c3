//! The rule that keeps a kernel free of data races: all accesses to an output give each of the item's
//! indices one [address](super::numeral), and those in a team's closure do the same for its own.
//!
//! A first pass over the body collects the accesses, and settles who owns what. The next pass adds the
//! checks that those addresses need.

use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{BinOp, Block, Expr, Ident, Result};

use super::cures::{self, Stray};
use super::definitions::Level;
use super::numeral::{Address, Context, Digits};
use super::section::Section;
use super::{Kind, Twin};
use crate::located::quote;
use crate::syntax::{attempt, bare, cx, hidden, refuse, site};

/// Which elements of a memory an item reaches. The order is from the narrowest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// None, or only the one at the item's own indices.
    Own,
    Anywhere,
    /// Neighbouring lanes step along a view's last axis.
    Rowwise,
    /// They step along that axis, which is not the last.
    Transposed(u8),
}

/// What a memory is.
#[derive(Clone, Copy, PartialEq)]
pub enum Nature {
    /// Read-only or atomic, so no rule applies to it.
    Input,
    Slice,
    View,
    Segments,
    /// A `&mut` struct, which only its fields stand for.
    Struct,
    /// A field of the struct with this number. Only rustc knows whether it is an output.
    Field(usize),
    Scratch,
}

/// A kernel's slice or view, or a team's scratch.
#[derive(Clone)]
pub struct Memory {
    /// As the user writes it.
    pub name: String,
    pub nature: Nature,
    /// Whether the rule applies to it.
    pub(super) writable: bool,
    accesses: Vec<Access>,
    pub reach: Reach,
    /// Whether any element is read.
    pub read: bool,
}

/// One use of an element or a row.
#[derive(Clone)]
pub struct Access {
    memory: usize,
    /// For each subscript, the addresses of the indices of the item or of the team's closure.
    pub digits: Vec<Digits>,
    pub intent: Intent,
    /// The text of its indices, of which the last is blamed.
    pub indices: Vec<Expr>,
}

/// For each index, the axis and the address that every access gives it.
type Claim = Vec<(usize, Rc<Address>)>;

/// What the accesses to a memory have in common.
#[derive(Clone)]
pub enum Verdict {
    Owned(Claim),
    /// Nothing. The access at this place breaks the rule, so this field must be an input.
    Input(String),
}

/// The team closure that is being rewritten.
pub struct TeamClosure {
    pub id: usize,
    /// Locals before this position are captured.
    pub first_local: usize,
    /// The body's items from this position on are declared inside it.
    pub first_item: usize,
    pub indices: Vec<String>,
    accesses: Vec<Access>,
}

/// How an element is used. The order is from the surest to write it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Intent {
    /// Assigned whole, and not read.
    Overwrite,
    Update,
    /// As a method's receiver, which the method may or may not change.
    Receive,
    Read,
}

impl Intent {
    pub fn writes(self) -> bool {
        self <= Self::Update
    }
}

/// The commonest methods that take a number by value.
const OF_NUMBERS: &str = "abs abs_diff atan2 cbrt ceil clamp copysign cos exp floor hypot is_finite is_nan ln \
    max min mul_add pow powf powi recip round signum sin sqrt tan tanh to_bits";

impl Access {
    /// Where it is in the user's text.
    fn identity(&self) -> String {
        format!("{:?}", self.indices.last().map(Spanned::span))
    }

    fn keeps_to(&self, claim: &Claim) -> bool {
        (claim.iter().enumerate()).all(|(index, claimed)| self.spelling(index, claimed).is_some())
    }

    /// Only an assertion's message can stray from a claim, since it takes no part in making one.
    fn refuse_in_message<T>(&self) -> Result<T> {
        refuse(self.indices.last(), "another may be writing this element")
    }

    fn addresses(&self, index: usize) -> impl Iterator<Item = (usize, &Rc<Address>)> {
        let digits = self.digits.iter().enumerate();
        digits.filter_map(move |(axis, digits)| Some((axis, digits[index].as_ref()?)))
    }

    /// Its own spelling of an index's address, if it has that on the same axis.
    fn spelling(
        &self,
        index: usize,
        (axis, address): &(usize, Rc<Address>),
    ) -> Option<&Rc<Address>> {
        (self.digits.get(*axis)?[index].as_ref()).filter(|own| own.text == address.text)
    }
}

/// The simplest addresses that some accesses all give to `count` indices. An access that `may_stray`
/// is passed over if it does not fit, and there is no claim unless one that may write has begun it.
fn agree<'a>(
    accesses: impl Iterator<Item = &'a Access>,
    count: usize,
    may_stray: impl Fn(&Access) -> bool,
) -> std::result::Result<Option<Claim>, Stray<'a>> {
    // Of several receivers, the one with the plainest subscripts is taken for the item's own.
    let intricacy = |access: &Access| {
        let addresses = (0..count).flat_map(|index| access.addresses(index));
        let text: String = addresses.map(|(_, address)| &*address.text).collect();
        (text.len(), text)
    };
    let mut accesses = Vec::from_iter(accesses);
    accesses.sort_by_cached_key(|access| match access.intent {
        Intent::Overwrite | Intent::Update => (Intent::Update, Default::default()),
        other => (other, intricacy(access)),
    });
    let mut choices: Option<Vec<Claim>> = None;
    for access in accesses {
        let narrowed = (0..count).map(|index| -> Claim {
            let Some(choices) = &choices else {
                let own = access.addresses(index);
                return own.map(|(axis, it)| (axis, Rc::clone(it))).collect();
            };
            let kept = (choices[index].iter()).filter(|it| access.spelling(index, it).is_some());
            kept.cloned().collect()
        });
        let narrowed = Vec::from_iter(narrowed);
        match narrowed.iter().position(Vec::is_empty) {
            None if choices.is_none() && access.intent == Intent::Read && may_stray(access) => {}
            None => choices = Some(narrowed),
            Some(_) if may_stray(access) => {}
            Some(index) => {
                let earlier = choices.map_or(Vec::new(), |mut choices| choices.swap_remove(index));
                return Err(Stray {
                    access,
                    index,
                    earlier,
                });
            }
        }
    }
    let simplest = |choices: Claim| choices.into_iter().min_by_key(|it| it.1.text.len());
    Ok(choices.and_then(|choices| choices.into_iter().map(simplest).collect()))
}

impl Twin {
    /// Adds a memory that has no name of its own, and gives its number.
    pub(super) fn add_memory(&mut self, name: String, nature: Nature) -> usize {
        let writable = match nature {
            Nature::Field(owner) => self.memories[owner].writable,
            other => other != Nature::Input,
        };
        self.memories.push(Memory {
            name,
            nature,
            writable,
            accesses: Vec::new(),
            reach: Reach::Own,
            read: false,
        });
        self.memories.len() - 1
    }

    /// Declares one of the kernel's memories.
    pub fn declare_memory(&mut self, name: &Ident, nature: Nature) -> Result<()> {
        let id = self.add_memory(name.to_string(), nature);
        self.declare(name, Kind::Memory(id)).map(drop)
    }

    /// What the memory is that an expression names, if it names one.
    pub(super) fn nature_of(&self, expr: &Expr) -> Option<Nature> {
        match self.kind_of(expr)? {
            Kind::Memory(id) => Some(self.memories[*id].nature),
            _ => None,
        }
    }

    /// How a method uses its receiver. In place, a receiver that may be written is a claim to own it.
    pub(super) fn receiving(&self, method: &Ident) -> Intent {
        match self.is_in_place && OF_NUMBERS.split(' ').any(|name| method == name) {
            true => Intent::Read,
            false => Intent::Receive,
        }
    }

    /// Whether a subscript grows by one from lane to lane, as `j` and `(j + 1) % n` do. It is a hint.
    fn follows_lanes(&self, subscript: &Expr) -> bool {
        if let Expr::Binary(both) = bare(subscript) {
            return match both.op {
                BinOp::Add(_) => self.follows_lanes(&both.left) || self.follows_lanes(&both.right),
                BinOp::Sub(_) | BinOp::Rem(_) => self.follows_lanes(&both.left),
                _ => false,
            };
        }
        let has_team = (self.locals.iter()).any(|local| matches!(local.kind, Kind::Team));
        match (self.kind_of(subscript), &self.team_closure) {
            (Some(Kind::TeamIndex(k)), Some(closure)) => k + 1 == closure.indices.len(),
            (Some(Kind::Index(k)), _) => k + 1 == self.indices.len() && !has_team,
            _ => false,
        }
    }

    /// The elements that an index into a whole memory reaches.
    pub(super) fn reach_of(&self, index: &Expr) -> Reach {
        let subscripts: Vec<&Expr> = match bare(index) {
            Expr::Array(array) => array.elems.iter().collect(),
            single => vec![single],
        };
        let is_own = |(axis, subscript): (usize, &&Expr)| matches!(self.kind_of(subscript), Some(Kind::Index(index)) if *index == axis);
        let are_all = subscripts.len() == self.indices.len() && !self.has_whole_index;
        match subscripts.iter().rposition(|it| self.follows_lanes(it)) {
            _ if self.is_whole_index(index) => Reach::Own,
            _ if are_all && subscripts.iter().enumerate().all(is_own) => Reach::Own,
            Some(axis) if axis + 1 < subscripts.len() => Reach::Transposed(axis as u8),
            Some(1..) => Reach::Rowwise,
            _ => Reach::Anywhere,
        }
    }

    /// Notes that an item may reach some elements of a memory.
    pub(super) fn widen(&mut self, memory: usize, reach: Reach) {
        let memory = &mut self.memories[memory];
        memory.reach = memory.reach.max(reach);
    }

    /// Notes a use of a memory other than by index.
    pub(super) fn use_whole(&mut self, memory: usize, at: impl ToTokens) -> Result<()> {
        self.widen(memory, Reach::Anywhere);
        let memory = &self.memories[memory];
        match memory.writable {
            true => refuse(at, cures::for_whole(&memory.name, memory.nature)),
            false => Ok(()),
        }
    }

    /// Notes a use of a section, or of its element at `index`, and adds its checks to `setup`. Says
    /// whether it may be changed.
    pub(super) fn use_section(
        &mut self,
        section: &mut Section,
        index: Option<&Ident>,
        intent: Intent,
        setup: &mut TokenStream,
    ) -> Result<bool> {
        let memory = &mut self.memories[section.memory];
        memory.read |= intent != Intent::Overwrite;
        if !memory.writable {
            return Ok(false);
        }
        let access = |digits: &[Digits]| Access {
            memory: section.memory,
            digits: digits.to_vec(),
            intent,
            indices: section.indices.clone(),
        };
        let (mut is_changeable, mut checks) = (true, TokenStream::new());
        if memory.nature != Nature::Scratch {
            let access = access(&section.own);
            (memory.accesses).extend((!self.is_in_message).then(|| access.clone()));
            is_changeable = self.use_as_item(&access, section, index, &mut checks)?;
        }
        if let Some(closure) = &mut self.team_closure {
            let (key, access) = (
                (closure.id, section.memory),
                access(&section.inner(closure)),
            );
            let level = Level::Closure(closure.first_local);
            (closure.accesses).extend((!self.is_in_message).then(|| access.clone()));
            match self.known.all_owned.iter().find(|it| it.0 == key).cloned() {
                Some((_, claim)) if !access.keeps_to(&claim) => return access.refuse_in_message(),
                Some((_, claim)) => {
                    checks.extend(self.uphold_all(&claim, &access, (section, index), level)?)
                }
                None => is_changeable &= intent.writes(),
            }
        }
        setup.extend(match &section.field {
            Some(field) if !checks.is_empty() => quote!(if __iso::is_output(&#field) { #checks }),
            _ => checks,
        });
        section.checked = section.own.len();
        Ok(is_changeable)
    }

    /// The item's side of that.
    fn use_as_item(
        &mut self,
        access: &Access,
        section: &Section,
        index: Option<&Ident>,
        checks: &mut TokenStream,
    ) -> Result<bool> {
        let verdict = self.known.verdicts.iter().find(|it| it.0 == section.memory);
        let verdict = verdict.map(|it| it.1.clone());
        if let Some(field) = &section.field {
            let proof = match &verdict {
                _ if access.intent.writes() => Some("written"),
                Some(Verdict::Input(stray)) if *stray == access.identity() => Some("is_input"),
                _ => None,
            };
            checks.extend(proof.map(|proof| section.demand(proof, field)));
        }
        let Some(Verdict::Owned(claim)) = verdict else {
            return Ok(access.intent.writes());
        };
        // A read in place may go past its stride, into the next item's elements.
        let is_own = |(k, claimed): (usize, &(usize, Rc<Address>))| {
            let may_stray = self.is_in_place && access.intent == Intent::Read;
            (access.spelling(k, claimed))
                .is_some_and(|it| !(may_stray && it.has_stride() && claimed.0 >= section.checked))
        };
        if claim.iter().enumerate().all(is_own) {
            checks.extend(self.uphold_all(&claim, access, (section, index), Level::Launch)?);
            return Ok(true);
        }
        if self.is_in_message {
            return access.refuse_in_message();
        }
        checks.extend(self.check_owner(&claim, access, section, index)?);
        Ok(false)
    }

    /// The checks that make an access keep to a claim, whose addresses it has.
    fn uphold_all(
        &mut self,
        claim: &Claim,
        access: &Access,
        (section, index): (&Section, Option<&Ident>),
        level: Level,
    ) -> Result<TokenStream> {
        let (mut checks, site) = (TokenStream::new(), site(section.span, &section.text));
        let context = Context {
            memory: section.memory,
            level,
            site: &site,
        };
        for (k, claimed) in claim.iter().enumerate() {
            if let Some(address) = access
                .spelling(k, claimed)
                .filter(|_| claimed.0 >= section.checked)
                && let Some(value) = section.subscript(claimed.0, index)
            {
                checks.extend(self.uphold(address, &value, &context)?);
            }
        }
        Ok(checks)
    }

    /// The check that what an access reads in place is no other item's.
    fn check_owner(
        &mut self,
        claim: &Claim,
        access: &Access,
        section: &Section,
        index: Option<&Ident>,
    ) -> Result<TokenStream> {
        let (cx, range, item) = (cx(), hidden("item_set"), hidden("indices"));
        let site = site(section.span, &section.text);
        let context = Context {
            memory: section.memory,
            level: Level::Launch,
            site: &site,
        };
        let (mut checks, mut owner) = (TokenStream::new(), Vec::new());
        for (k, claimed) in claim.iter().enumerate() {
            let Some(value) = section.subscript(claimed.0, index) else {
                let name = &self.memories[section.memory].name;
                return refuse(access.indices.last(), cures::for_row_across(name));
            };
            owner.push(match access.spelling(k, claimed) {
                Some(own) if !own.has_stride() => {
                    checks.extend(self.uphold(own, &value, &context)?);
                    quote!(#item.__rep[#k])
                }
                _ => self.follow(&claimed.1, &value, &context)?,
            });
        }
        self.asks_range = true;
        let name = self.temporary("owner");
        let check =
            attempt(quote!(unsafe { __iso::check_owner(&#range, #item, #name, #site, #cx) }));
        Ok(quote!(#checks let #name = [#(#owner),*]; #check;))
    }

    /// Settles who owns what, once all of a body has been seen.
    pub(super) fn settle(&mut self, body: &Block) -> Result<()> {
        for (id, memory) in self.memories.iter().enumerate() {
            let may_stray = |access: &Access| self.is_in_place && !access.intent.writes();
            let is_written = memory.accesses.iter().any(|access| access.intent.writes());
            let verdict = match agree(memory.accesses.iter(), self.indices.len(), may_stray) {
                Ok(claim) => claim.map(Verdict::Owned),
                Err(stray) if matches!(memory.nature, Nature::Field(_)) && !is_written => {
                    Some(Verdict::Input(stray.access.identity()))
                }
                Err(stray) => {
                    let message = stray.cure(&memory.name, &self.indices, body);
                    return refuse(stray.access.indices.last(), message);
                }
            };
            (self.learnt.verdicts).extend(verdict.map(|verdict| (id, verdict)));
        }
        Ok(())
    }

    /// Notes that a team's closure reads an element through a `&mut` from outside it. rustc would
    /// refuse a write beside that, but not in text that it takes to be unreachable.
    pub(super) fn use_captured(&mut self, memory: usize, at: &Expr) {
        if let Some(closure) = &mut self.team_closure {
            closure.accesses.push(Access {
                memory,
                digits: Vec::new(),
                intent: Intent::Read,
                indices: vec![at.clone()],
            });
        }
    }

    /// Starts a team's closure with these indices.
    pub(super) fn open_team_closure(&mut self, indices: Vec<String>) {
        self.team_closures += 1;
        self.team_closure = Some(TeamClosure {
            id: self.team_closures,
            first_local: self.locals.len(),
            first_item: self.items.len(),
            indices,
            accesses: Vec::new(),
        });
    }

    /// Checks that whatever the closure writes, it touches only at its own elements.
    pub(super) fn close_team_closure(&mut self, body: &Expr) -> Result<()> {
        let closure = self.team_closure.take().expect("one is open");
        for (id, memory) in self.memories.iter().enumerate() {
            let accesses = || closure.accesses.iter().filter(|access| access.memory == id);
            let surest = accesses().map(|access| access.intent).min();
            let is_written = surest.is_some_and(Intent::writes);
            match agree(accesses(), closure.indices.len(), |_| false) {
                Ok(Some(claim)) => {
                    // A stride's checks must not fail a closure that may only be reading.
                    let is_free = !claim.iter().any(|(_, address)| address.has_stride());
                    if is_written || is_free && surest == Some(Intent::Receive) {
                        self.learnt.all_owned.push(((closure.id, id), claim));
                    }
                }
                Err(stray) if is_written => {
                    let message = stray.cure_in_closure(&memory.name, &closure.indices, body);
                    return refuse(stray.access.indices.last(), message);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// A team's closure and a memory, and what its accesses to that have in common.
pub type ClosureClaim = ((usize, usize), Claim);
