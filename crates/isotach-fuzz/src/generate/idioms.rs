//! Enums with fields, closures as arguments, the methods of slices, orders, conversions and adapters.

use super::Generator;
use super::types::{INDEX, Type, WORD};

const HALF: Type = Type::Integer("i16");

impl Generator {
    pub(super) fn choice(&mut self) -> String {
        match self.below(4) {
            0 => "Choice::Empty".to_owned(),
            1 => self.form(&["Choice::Half(@)"], &HALF, &HALF),
            _ => {
                let numbers = self.form(&["word: $, half: @"], &HALF, &WORD);
                format!("(Choice::Full {{ {numbers}, flag: {} }})", self.condition())
            }
        }
    }

    /// An expression of any type.
    pub(super) fn idiom(&mut self, ty: &Type) -> String {
        match (self.below(5), ty) {
            (0, _) => self.matched_choice(ty),
            (1, _) => self.passed_closure(ty),
            (2 | 3, Type::Bool) => self.comparison(),
            (2, &INDEX) => self.search(),
            (2 | 3, Type::Integer(_)) => self.conversion(ty),
            _ => self.matched_slice(ty),
        }
    }

    /// An arm that binds a name of that type, which stands for `@` in the pattern.
    fn arm(&mut self, pattern: &str, bound: &Type, ty: &Type) -> String {
        self.scoped(|this| {
            let pattern = pattern.replace('@', &this.bind(bound));
            let guard = (this.one_in(3)).then(|| format!(" if {}", this.pure(Self::condition)));
            format!(
                "{pattern}{} => {}",
                guard.unwrap_or_default(),
                this.expression(ty)
            )
        })
    }

    fn matched_choice(&mut self, ty: &Type) -> String {
        format!(
            "(match {} {{ {}, {}, _ => {} }})",
            self.expression(&Type::Choice),
            self.arm("Choice::Full { word: @, flag: true, .. }", &WORD, ty),
            self.arm("Choice::Half(@) | Choice::Full { half: @, .. }", &HALF, ty),
            self.expression(ty)
        )
    }

    /// An array of integers, their type and its length.
    fn integers(&mut self) -> (String, Type, usize) {
        let (element, length) = (self.integer(), 2 + self.below(4));
        let array = Type::Array(Box::new(element.clone()), length);
        (self.expression(&array), element, length)
    }

    fn matched_slice(&mut self, ty: &Type) -> String {
        let ((array, element, length), name) = (self.integers(), self.name("array"));
        let patterns = [
            "&[@]",
            "&[0..=9, @, ..]",
            "&[_, .., @]",
            "&[.., @, _] | &[@]",
        ];
        let [first, second] = [(); 2].map(|()| self.pick(&patterns));
        format!(
            "({{ let {name} = {array}; match &{name}[{}..] {{ {}, {}, _ => {} }} }})",
            self.index(length + 1),
            self.arm(first, &element, ty),
            self.arm(second, &element, ty),
            self.expression(ty)
        )
    }

    fn passed_closure(&mut self, ty: &Type) -> String {
        let (name, other) = (self.name("apply"), self.number());
        let (argument, body) = self.pick(&[(&other, "f(x)"), (ty, "f(f(x))")]);
        format!(
            "({{ fn {name}(x: {argument}, f: impl Fn({argument}) -> {ty}) -> {ty} {{ {body} }} {name}({}, {}) }})",
            self.expression(argument),
            self.closure(&[argument], ty)
        )
    }

    fn comparison(&mut self) -> String {
        let forms = [
            "((@, $) < (@, $))",
            "(($, @) >= ($, @))",
            "([@, @] <= [@, @])",
            "@.cmp(&@).then(($ as i8).cmp(&0)).is_gt()",
            "($.partial_cmp(&$) == Some(std::cmp::Ordering::Less))",
            "(@ as i8 as f32).total_cmp(&($ as i8 as f32)).is_le()",
        ];
        let (integer, number) = (self.integer(), self.number());
        self.form(&forms, &integer, &number)
    }

    fn conversion(&mut self, ty: &Type) -> String {
        let forms = [
            "#::from_le_bytes(@.to_be_bytes())",
            "(@.to_le_bytes()[0] as #)",
            "#::try_from($).unwrap_or(@)",
            "(@, $).max((@, $)).0",
            "[@, @, @].into_iter().min_by_key(|x| x % 3).unwrap()",
            "[@, @].into_iter().max_by(|x, y| (x % 4).cmp(&(y % 4))).unwrap()",
        ];
        let other = self.integer();
        self.form(&forms, ty, &other)
    }

    /// An index that is found in a sorted array.
    fn search(&mut self) -> String {
        let ((array, element, _), name) = (self.integers(), self.name("array"));
        let search = self.pick(&[
            "partition_point(|x| *x < wanted)",
            "binary_search_by(|x| x.cmp(&wanted)).map_or(9, |_| 1usize)",
            "binary_search(&wanted).err().unwrap_or(9)",
        ]);
        format!(
            "({{ let (mut {name}, wanted) = ({array}, {}); {name}.sort_unstable(); {name}.{search} }})",
            self.expression(&element)
        )
    }

    /// An iterator with a few adapters in any order, and the type of its items.
    pub(super) fn adapted(&mut self) -> (String, Type) {
        // std does not promise how often it calls a closure beside a `zip`, so none of these can fail.
        let was_reckless = std::mem::take(&mut self.is_reckless);
        let (array, element, _) = self.integers();
        let (mut text, mut item) = match self.below(4) {
            0 => (format!("{array}.windows(2).map(|w| w[0] ^ w[1])"), element),
            1 => (
                format!("{array}.chunks(2).map(|c| c[c.len() - 1])"),
                element,
            ),
            2 => (format!("{array}.into_iter()"), element),
            _ => (format!("(0..{})", self.index(7)), INDEX),
        };
        let (mut is_exact, mut has_two_ends) = (true, true);
        for _ in 0..2 + self.below(3) {
            let count = self.index(4);
            let is_number = matches!(item, Type::Integer(_) | Type::Float(_));
            let (adapter, keeps_length, keeps_ends) = match self.below(11) {
                0 | 1 if has_two_ends => ("rev()".to_owned(), true, true),
                2 => (format!("skip({count})"), true, is_exact),
                3 => (format!("take({count} + 1)"), true, is_exact),
                4 => (format!("step_by({count} + 1)"), true, is_exact),
                5 => (
                    format!("filter({})", self.reference_closure(&item)),
                    false,
                    true,
                ),
                6 => {
                    let name = self.pick(&["skip_while", "take_while"]);
                    (
                        format!("{name}({})", self.reference_closure(&item)),
                        false,
                        false,
                    )
                }
                7 if is_number => {
                    item = Type::Tuple(vec![INDEX, item]);
                    ("enumerate()".to_owned(), true, is_exact)
                }
                8 if is_number => {
                    item = Type::Tuple(vec![item, INDEX]);
                    match self.one_in(2) {
                        true => (
                            format!("zip(({count}..6usize).map(|k| 3 * k))"),
                            true,
                            is_exact,
                        ),
                        false => (
                            format!("zip((1usize + {count}..).filter(|k| k % 3 != 0))"),
                            false,
                            false,
                        ),
                    }
                }
                9 => (format!("chain([{}])", self.expression(&item)), false, true),
                _ => {
                    let mapped = self.number();
                    let closure = self.closure(&[&item], &mapped);
                    item = mapped;
                    (format!("map({closure})"), true, true)
                }
            };
            text = format!("{text}.{adapter}");
            is_exact &= keeps_length;
            has_two_ends &= keeps_ends;
        }
        self.is_reckless = was_reckless;
        (text, item)
    }

    /// A statement that changes a variable through a `&mut`, or that walks a range with a name.
    pub(super) fn idiomatic_statement(&mut self) -> Option<String> {
        if self.one_in(4) {
            let (name, start) = (self.name("range"), self.index(3));
            let range = format!("let {name} = {start}..{}usize;\n", 2 + self.below(3));
            let walked = self.pick(&["", ".rev()"]);
            return Some(self.scoped(|this| {
                format!(
                    "{range}for {} in {name}{walked} {}\n",
                    this.bind(&INDEX),
                    this.block()
                )
            }));
        }
        let can_change = |ty: &Type| match ty {
            Type::Array(element, _) | Type::Option(element) => {
                matches!(**element, Type::Integer(_))
            }
            _ => *ty == Type::Choice,
        };
        let (place, ty) = self.place(&can_change, true)?;
        Some(self.pure(|this| match &ty {
            Type::Option(inner) => {
                format!("{{ let x = {}; if let Some(y) = &mut {place} {{ *y ^= x; }} }}\n", this.expression(inner))
            }
            Type::Array(element, length) => {
                let (cut, value) = (this.index(length + 1), this.expression(element));
                let change = this.pick(&[
                    "all[..cut].sort_unstable()",
                    "all.sort_by_key(|y| y % 3)",
                    "all.rotate_left(cut)",
                    "all[cut..].fill(x)",
                    "all.copy_within(cut.., 0)",
                    "all[..cut].copy_from_slice(&[x, 1, 2, x, 4, 5][..cut])",
                    "let (front, back) = all.split_at_mut(cut); for (y, z) in front.iter_mut().zip(back) { std::mem::swap(y, z); }",
                ]);
                format!("{{ let (cut, x) = ({cut}, {value}); let all = &mut {place}; {change}; }}\n")
            }
            _ => format!(
                "{{ let x = {}; if let Choice::Half(half) | Choice::Full {{ half, flag: false, .. }} = &mut {place} {{ *half += x; }} }}\n",
                this.expression(&HALF)
            ),
        }))
    }
}
