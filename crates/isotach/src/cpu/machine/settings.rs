//! The environment variables that steer the CPU.

use crate::cpu::simd::Isa;
use crate::cpu::tuning::Form;

const MAX_THREADS: usize = 4096;

/// What the environment asks for. A variable that is empty counts as unset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// `ISOTACH_THREADS`.
    pub threads: Option<usize>,
    /// `ISOTACH_ISA`.
    pub isa: Isa,
    /// `ISOTACH_PIN`.
    pub pin: bool,
    /// `ISOTACH_CPU_FORM`, with which tests force a form on the kernels that have it.
    pub form: Option<Form>,
}

impl Settings {
    /// Reads the environment, or says what is wrong with it.
    pub fn from_environment() -> Result<Self, String> {
        let get = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        Self::parse(&get, Isa::is_available)
    }

    fn parse(get: Lookup, is_available: fn(Isa) -> bool) -> Result<Self, String> {
        let sets: Vec<_> = (Isa::ALL.into_iter())
            .filter(|&isa| is_available(isa))
            .map(|isa| (isa.name(), isa))
            .collect();
        let widest = sets.last().map_or(Isa::Baseline, |&(_, isa)| isa);
        let forms = Form::ALL.map(|form| (form.name(), form));
        let switch = [("0", false), ("1", true)];
        Ok(Self {
            threads: threads(get)?,
            isa: choose(get, "ISOTACH_ISA", " on this processor", &sets)?.unwrap_or(widest),
            pin: choose(get, "ISOTACH_PIN", "", &switch)?.unwrap_or(true),
            form: choose(get, "ISOTACH_CPU_FORM", "", &forms)?,
        })
    }
}

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

fn value(get: Lookup, name: &str) -> Option<String> {
    Some(get(name)?.trim().to_owned()).filter(|text| !text.is_empty())
}

fn threads(get: Lookup) -> Result<Option<usize>, String> {
    let Some(text) = value(get, "ISOTACH_THREADS") else {
        return Ok(None);
    };
    match text.parse() {
        Ok(threads @ 1..=MAX_THREADS) => Ok(Some(threads)),
        _ => Err(format!(
            "ISOTACH_THREADS is `{text}`, but the choices are 1 to {MAX_THREADS}, \
             or unset for one thread on each allowed CPU"
        )),
    }
}

fn choose<T: Copy>(
    get: Lookup,
    name: &str,
    scope: &str,
    choices: &[(&str, T)],
) -> Result<Option<T>, String> {
    let Some(text) = value(get, name) else {
        return Ok(None);
    };
    match choices.iter().find(|(c, _)| c.eq_ignore_ascii_case(&text)) {
        Some(&(_, choice)) => Ok(Some(choice)),
        None => {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            let names = names.join(", ");
            Err(format!(
                "{name} is `{text}`, but the choices{scope} are: {names}"
            ))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::made_up;
    use super::*;

    fn parse(variables: &[(&str, &str)]) -> Result<Settings, String> {
        Settings::parse(&made_up(variables), |isa| isa != Isa::Avx512)
    }

    #[test]
    fn good_values_are_taken() {
        let defaults = parse(&[("ISOTACH_THREADS", "")]).unwrap();
        assert_eq!((defaults.threads, defaults.isa), (None, Isa::Avx2));
        assert!(defaults.pin);
        let settings = parse(&[
            ("ISOTACH_THREADS", " 7"),
            ("ISOTACH_ISA", "Baseline"),
            ("ISOTACH_PIN", "0"),
            ("ISOTACH_CPU_FORM", "team-lanes"),
        ]);
        let expected = Settings {
            threads: Some(7),
            isa: Isa::Baseline,
            pin: false,
            form: Some(Form::TeamLanes),
        };
        assert_eq!(settings, Ok(expected));
    }

    #[test]
    fn bad_values_get_the_choices() {
        for (name, text, choices) in [
            ("ISOTACH_THREADS", "0", "are 1 to 4096"),
            ("ISOTACH_THREADS", "-1", "are 1 to 4096"),
            ("ISOTACH_THREADS", "100000", "are 1 to 4096"),
            ("ISOTACH_ISA", "avx512", "processor are: baseline, avx2"),
            ("ISOTACH_ISA", "sse", "processor are: baseline, avx2"),
            ("ISOTACH_PIN", "yes", "are: 0, 1"),
        ] {
            let message = parse(&[(name, text)]).unwrap_err();
            assert!(message.starts_with(&format!("{name} is `{text}`")));
            assert!(message.contains(choices), "{message}");
        }
    }
}
