//! The options and environment variables that steer the CPU.

use isotach_compiler::Form;

use super::InstructionSet;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::setting;

const MAX_THREADS: usize = 4096;

/// What a program asks for. Each goes before its environment variable.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// In place of `ISOTACH_THREADS`.
    pub threads: Option<usize>,
    /// In place of `ISOTACH_ISA`.
    pub instruction_set: Option<&'a str>,
    /// In place of `ISOTACH_CPU_FORM`.
    pub form: Option<&'a str>,
    /// What the program or `ISOTACH_PIN` says.
    pub pin: Option<bool>,
    /// For tests: the bytes of cache that each thread is taken to have, and that all is tiled for.
    pub eager_cache: Option<usize>,
}

/// The checked settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// With `None`, as many as can run at once.
    pub threads: Option<usize>,
    /// A set that the processor has.
    pub isa: InstructionSet,
    /// Whether the user has named that set, which then runs every kernel.
    pub is_isa_forced: bool,
    /// Whether to pin threads.
    pub pin: bool,
    /// `ISOTACH_CPU_FORM`, with which tests force a form on the kernels that have it.
    pub form: Option<Form>,
}

/// A setting's text, and what to call it.
type Given = (&'static str, String);

impl Settings {
    /// Checks the options, and fills their gaps from the environment.
    pub fn new(options: Options) -> Result<Self> {
        Self::parse(options, &setting::text, InstructionSet::is_available)
    }

    fn parse(
        options: Options,
        environment: &dyn Fn(&str) -> Option<String>,
        is_available: fn(InstructionSet) -> bool,
    ) -> Result<Self> {
        let variable = |name| Some((name, environment(name)?));
        let threads = options.threads.map(|n| ("the thread count", n.to_string()));
        let threads = threads.or_else(|| variable("ISOTACH_THREADS"));
        let isa = (options.instruction_set).map(|name| ("the instruction set", name.to_owned()));
        let isa = isa.or_else(|| variable("ISOTACH_ISA"));
        let sets: Vec<_> = InstructionSet::ALL
            .into_iter()
            .filter(|&s| is_available(s))
            .collect();
        let isa = isa.map(|given| choose(given, &sets, InstructionSet::name, " on this processor"));
        let form = options.form.map(|name| ("the form", name.to_owned()));
        let form = form.or_else(|| variable("ISOTACH_CPU_FORM"));
        let is_isa_forced = isa.is_some();
        let isa = isa.transpose()?.unwrap_or(sets[sets.len() - 1]);
        // A test that forces lanes must not pass on scalar code.
        let scope = if isa.isa().is_some() {
            ""
        } else {
            " with this instruction set"
        };
        Ok(Self {
            threads: threads.map(thread_count).transpose()?,
            isa,
            is_isa_forced,
            pin: options.pin.unwrap_or(true),
            form: (form.map(|given| choose(given, isa.forms(), Form::name, scope))).transpose()?,
        })
    }
}

fn refusal((name, text): Given, choices: &str) -> Error {
    let message = format!("{name} is `{text}`, and the choices{choices}");
    Error::new(ErrorKind::InvalidSetting, message)
}

fn thread_count(given: Given) -> Result<usize> {
    let count = given.1.parse().ok();
    let count = count.filter(|count| (1..=MAX_THREADS).contains(count));
    count.ok_or_else(|| refusal(given, &format!(" are 1 to {MAX_THREADS}")))
}

fn choose<T: Copy>(given: Given, all: &[T], name: fn(T) -> &'static str, scope: &str) -> Result<T> {
    let mut choices = all.iter().copied();
    let choice = choices.find(|&choice| name(choice).eq_ignore_ascii_case(&given.1));
    choice.ok_or_else(|| {
        let names: Vec<_> = all.iter().copied().map(name).collect();
        refusal(given, &format!("{scope} are: {}", names.join(", ")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(options: Options, variables: &[(&str, &str)]) -> Result<Settings> {
        let get = |name: &str| Some(variables.iter().find(|v| v.0 == name)?.1.to_owned());
        Settings::parse(options, &get, |isa| isa != InstructionSet::Avx512)
    }

    #[test]
    fn options_go_before_variables_and_those_before_defaults() {
        let defaults = parse(Options::default(), &[]).unwrap();
        assert_eq!(
            (defaults.threads, defaults.isa),
            (None, InstructionSet::Avx2)
        );
        assert!(defaults.pin && !defaults.is_isa_forced);
        let options = Options {
            threads: Some(7),
            pin: Some(false),
            ..Options::default()
        };
        let variables = [
            ("ISOTACH_THREADS", "0"),
            ("ISOTACH_ISA", "AVX2"),
            ("ISOTACH_CPU_FORM", "team-lanes"),
        ];
        let expected = Settings {
            threads: Some(7),
            isa: InstructionSet::Avx2,
            is_isa_forced: true,
            pin: false,
            form: Some(Form::TeamLanes),
        };
        assert_eq!(parse(options, &variables), Ok(expected));
    }

    #[test]
    fn a_form_that_would_run_as_scalar_code_is_refused() {
        let variables = [("ISOTACH_ISA", "baseline"), ("ISOTACH_CPU_FORM", "lanes")];
        let outcome = parse(Options::default(), &variables).map(|settings| settings.form);
        // Arm's baseline has NEON.
        match cfg!(target_arch = "aarch64") {
            true => assert_eq!(outcome, Ok(Some(Form::Lanes))),
            false => assert!(
                outcome
                    .unwrap_err()
                    .to_string()
                    .ends_with("set are: scalar")
            ),
        }
    }

    #[test]
    fn bad_values_get_the_choices() {
        for (name, text, choices) in [
            ("ISOTACH_THREADS", "0", "are 1 to 4096"),
            ("ISOTACH_THREADS", "-1", "are 1 to 4096"),
            ("ISOTACH_THREADS", "100000", "are 1 to 4096"),
            ("ISOTACH_ISA", "avx512", "processor are: baseline, avx2"),
            ("ISOTACH_ISA", "sse", "processor are: baseline, avx2"),
            ("ISOTACH_CPU_FORM", "wide", "are: team-lanes, lanes, scalar"),
        ] {
            let error = parse(Options::default(), &[(name, text)]).unwrap_err();
            let message = error.to_string();
            assert!(message.starts_with(&format!("{name} is `{text}`")));
            assert!(message.ends_with(choices), "{message}");
        }
    }
}
