//! A circuit under construction, to which each step adds the cheapest of its recipes.

use super::Form;
use crate::{
    Method, StepCost,
    circuit::{Attempt, Builder, Node, NodeId},
    methods::Number,
    noise::Noise,
    params::{Family, Precision},
    plan::Built,
};

/// How much of the machine a step may count on.
#[derive(Clone, Copy)]
pub(super) struct Room {
    /// Steps that can run side by side.
    pub copies: usize,
    pub workers: usize,
}

/// One way to build a step from its operands.
pub(super) struct Recipe<'a> {
    method: Method,
    #[allow(clippy::type_complexity)]
    build: Box<dyn Fn(&mut Builder, &[Number]) -> Vec<Number> + 'a>,
}

impl<'a> Recipe<'a> {
    pub fn new(method: Method, build: impl Fn(&mut Builder, &[Number]) -> Vec<Number> + 'a) -> Self {
        Self { method, build: Box::new(build) }
    }

    /// A recipe with one result.
    pub fn single(method: Method, build: impl Fn(&mut Builder, &[Number]) -> Number + 'a) -> Self {
        Self::new(method, move |builder, operands| vec![build(builder, operands)])
    }
}

pub(super) struct Draft {
    pub builder: Builder,
    /// What was asked for the current step.
    pub method: Method,
    room: Room,
    steps: Vec<StepCost>,
    slots: usize,
}

impl Draft {
    pub fn new(noise: Noise, room: Room) -> Self {
        Self { builder: Builder::new(noise), method: Method::Auto, room, steps: vec![], slots: 0 }
    }

    /// Charges what follows to a new step.
    pub fn begin(&mut self, name: &'static str, method: Method) {
        (self.builder.step, self.method) = (self.steps.len(), method);
        self.steps.push(StepCost {
            calls: 1,
            ..StepCost::new(name, if method == Method::Auto { Method::Chaining } else { method })
        });
    }

    /// The number in the next slot.
    pub fn input(&mut self, form: Form) -> Number {
        self.slots += 1;
        let digits = match (self.builder.noise().family, form.bounds.single()) {
            (Family::Sorted(_), _) => 1,
            (_, Some(value)) => return Number::constant(value, form.ty),
            _ => form.ty.digits(),
        };
        Number { ty: form.ty, digits: self.builder.input(self.slots - 1, digits, form.variance()), bounds: form.bounds }
    }

    /// The encrypted table in the next slot.
    pub fn table(&mut self, form: Form) -> NodeId {
        self.slots += 1;
        self.builder.table(self.slots - 1, form.variance())
    }

    /// Whether rotations can buy depth.
    pub fn has_idle_workers(&self) -> bool {
        self.room.workers > self.room.copies
    }

    /// Builds the step by the recipe of its method with the least work or, with workers to spare, the
    /// one that ends first. Operands are refreshed, the noisiest first, until it fits the budget.
    /// `None` if the method has no recipe that does.
    pub fn best(&mut self, recipes: Vec<Recipe>, operands: &mut [Number]) -> Option<Vec<Number>> {
        let variance = |&at: &usize| self.builder.greatest_variance(&operands[at].digits);
        let mut noisiest_first: Vec<usize> = (0..operands.len()).collect();
        noisiest_first.sort_by(|a, b| variance(b).total_cmp(&variance(a)));
        let refreshes: Vec<_> = (0..=operands.len()).map(|count| noisiest_first[..count].to_vec()).collect();
        self.best_refreshing(recipes, operands, &refreshes)
    }

    /// The same, with the sets of operands to try refreshing.
    pub fn best_refreshing(
        &mut self,
        recipes: Vec<Recipe>,
        operands: &mut [Number],
        refreshes: &[Vec<usize>],
    ) -> Option<Vec<Number>> {
        let (asked, Room { copies, workers }) = (self.method, self.room);
        let clean = self.builder.noise().rotation(Precision::Fine);
        let fit = |recipe: &Recipe| {
            let fitting = refreshes.iter().find_map(|refreshed| {
                let build = |builder: &mut Builder| {
                    let mut operands = operands.to_vec();
                    refreshed.iter().for_each(|&at| operands[at] = operands[at].cleaned(builder, clean));
                    ((recipe.build)(builder, &operands), operands)
                };
                self.builder.attempt(build, |(results, _)| results.iter().flat_map(|result| &result.digits).collect())
            });
            let (built, attempt) = fitting.filter(|(_, attempt)| attempt.cost.held <= MAX_HELD)?;
            Some((recipe.method, built, attempt))
        };
        let rank =
            |Attempt { cost, .. }: &Attempt| ((workers > copies).then(|| cost.latency(copies, workers)), cost.work);
        let (method, (results, refreshed), attempt) = recipes
            .iter()
            .filter(|recipe| asked == Method::Auto || recipe.method == asked)
            .filter_map(fit)
            .reduce(|best, other| if rank(&other.2) < rank(&best.2) { other } else { best })?;
        self.builder.adopt(attempt);
        self.steps[self.builder.step].method = method;
        operands.clone_from_slice(&refreshed);
        Some(results)
    }

    /// The circuit, and the form of each output.
    pub fn finish(mut self, outputs: Vec<Number>) -> (Built, Vec<Form>) {
        let noise = *self.builder.noise();
        let digits = outputs.iter().map(|number| number.cleaned(&mut self.builder, noise.storable()).digits).collect();
        let (circuit, charged) = self.builder.finish(digits).expect("each step keeps its selectors within the budget");
        for (node, step) in circuit.nodes.iter().zip(charged) {
            let step = &mut self.steps[step];
            step.rotations += u64::from(node.is_rotation());
            step.packs += u64::from(matches!(node, Node::Pack(_)));
            step.work += node.work(&noise);
        }
        let mut steps = Vec::new();
        self.steps.iter().for_each(|step| step.add_to(&mut steps, 1));
        let forms = outputs
            .iter()
            .zip(&circuit.outputs)
            .map(|(number, output)| Form::new(number.ty, number.bounds, output.variance));
        let forms = forms.collect();
        (Built { circuit, slots: self.slots, steps, uses: 0 }, forms)
    }
}

/// The most digits, of 16 KiB each, that one step may hold for later readers. Only a plain tree
/// with very many repeated sub-tables comes past it.
const MAX_HELD: usize = 20_000;
