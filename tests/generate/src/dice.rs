//! The random choices that generators make.

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.usize(..bound)
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    /// One of the options, of which there must be some.
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    pub fn choose<T>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        self.0.choice(options.into_iter().collect::<Vec<_>>())
    }

    /// Each of the options, with that chance.
    pub fn some<T: Clone>(&mut self, options: &[T], chance: usize) -> Vec<T> {
        options.iter().filter(|_| self.percent(chance)).cloned().collect()
    }

    /// The text with that chance, and otherwise none.
    pub fn maybe<'t>(&mut self, chance: usize, text: &'t str) -> &'t str {
        if self.percent(chance) { text } else { "" }
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.0.shuffle(items);
    }
}
