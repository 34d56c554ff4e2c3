//! Random functions, calls and reducers.

use isotach_compiler::ir::prim::{Binary, Type};
use isotach_compiler::ir::{Operand, Reducer, Statement, Value};

use super::{Body, Generator};

/// The most calls that may be in progress at once.
const DEEPEST: u32 = 3;

impl Generator {
    /// Adds a function, and gives its number.
    fn function(
        &mut self,
        name: &'static str,
        takes: &[Type],
        write: impl FnOnce(&mut Self, &[Operand]) -> Vec<Operand>,
    ) -> usize {
        let caller = std::mem::take(&mut self.body);
        self.body = Body {
            calls: caller.calls + 1,
            ..Body::default()
        };
        let parameters: Vec<Value> = takes.iter().map(|&ty| self.fresh(ty)).collect();
        let given: Vec<Operand> = parameters.iter().map(|&value| value.into()).collect();
        self.body.scope.values.clone_from(&given);
        let results = write(self, &given);
        let function = self.close(name, parameters, results);
        self.body = caller;
        self.program.functions.push(function);
        self.program.functions.len() - 1
    }

    fn types(&mut self, most: usize) -> Vec<Type> {
        (0..self.rng.usize(1..=most))
            .map(|_| self.any_type())
            .collect()
    }

    /// Writes the statements of a function, and gives its results.
    fn function_body(&mut self, gives: &[Type]) -> Vec<Operand> {
        let digest = self.digested(|g| {
            if g.chance(45) && g.body.calls < DEEPEST {
                // A call under a condition stays a call.
                let condition = g.condition();
                g.when(condition, Self::call);
            }
            if g.chance(60) {
                g.statements(3);
            }
        });
        self.results(gives, digest)
    }

    pub(super) fn call(&mut self) {
        let functions = &self.program.functions;
        let callable = (0..functions.len()).filter(|&k| functions[k].name == "function");
        let function = match self.rng.choice(callable.collect::<Vec<_>>()) {
            Some(function) if self.chance(40) => function,
            _ if self.body.calls >= DEEPEST => return,
            _ => {
                let most = self.one_of(&[2, 2, 3, 12]);
                let (takes, gives) = (self.types(most), self.types(3));
                self.function("function", &takes, |g, _| g.function_body(&gives))
            }
        };
        let region = &self.program.functions[function].region;
        let takes: Vec<Type> = region.parameters.iter().map(|value| value.ty).collect();
        let gives: Vec<Type> = region.results.iter().map(|result| result.ty()).collect();
        let argument = |(k, &ty)| match k > 0 && self.chance(15) {
            true => self.constant(ty),
            false => self.value(ty, 0),
        };
        let arguments = takes.iter().enumerate().map(argument).collect();
        if self.chance(10) {
            self.call_with(function, Vec::clone(&arguments), &gives);
        }
        self.call_with(function, arguments, &gives);
    }

    fn call_with(&mut self, function: usize, arguments: Vec<Operand>, gives: &[Type]) {
        let results: Vec<Value> = gives.iter().map(|&ty| self.fresh(ty)).collect();
        self.push(Statement::Call {
            function,
            arguments,
            results: results.clone(),
        });
        for (k, result) in results.into_iter().enumerate() {
            self.body.scope.values.push(result.into());
            if k == 0 || self.chance(50) {
                self.observe(result.into());
            }
        }
    }

    /// A reducer whose join is most often neither associative nor commutative.
    pub(super) fn reducer(&mut self, may_fail: bool) -> Reducer {
        let ty = self.any_type();
        let element = self.element(ty);
        let types: Vec<Type> = element.leaves.iter().map(|leaf| leaf.ty).collect();
        let (fails, fuel) = (self.fails, self.fuel);
        (self.fails, self.fuel) = (fails && may_fail, 10);
        let identity = self.function("identity", &[], |g, _| {
            types.iter().map(|&ty| g.constant(ty)).collect()
        });
        let join = self.function("join", &types.repeat(2), |g, both| {
            let (left, right) = both.split_at(types.len());
            let others = g.chance(25).then(|| g.function_body(&types));
            let leaf = |k: usize| {
                let joined = match g.chance(30) {
                    true if types[k] != Type::Bool => {
                        let op = g.one_of(&[Binary::Add, Binary::Add, Binary::Min, Binary::Max]);
                        g.binary(op, left[k], right[k])
                    }
                    _ => g.mix(left[k], right[k]),
                };
                others
                    .as_ref()
                    .map_or(joined, |others| g.mix(joined, others[k]))
            };
            (0..types.len()).map(leaf).collect()
        });
        (self.fails, self.fuel) = (fails, fuel);
        Reducer {
            size: element.size,
            leaves: element.leaves,
            identity,
            join,
        }
    }
}
