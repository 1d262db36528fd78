//! Properties for a policy that has been written: echoes of its rules, which tend to hold, and guesses, which do not.

use crate::policy::Writer;
use crate::scope::Type;

impl Writer<'_> {
    pub fn properties(&mut self) -> Vec<String> {
        // A `let` is visible only in its own block, and `at *` is about more than `node *`.
        let names_a_let = |claim: &str| {
            let mut words = claim.split(|c: char| !c.is_alphanumeric());
            words.any(|word| word.strip_prefix('l').is_some_and(|number| number.parse::<usize>().is_ok()))
        };
        let mut claims: Vec<_> =
            self.claims.iter().filter(|(place, claim)| place != " at *" && !names_a_let(claim)).cloned().collect();
        let tools = self.toolbox.declared();
        for form in ["before", "excludes", "leads_to"] {
            claims.push((
                String::new(),
                format!("{} {form} {}", self.dice.pick(&tools).name, self.dice.pick(&tools).name),
            ));
        }
        let tool = self.dice.pick(&tools);
        claims.push((String::new(), format!("reachable {}", tool.name)));
        claims.push((format!(" at {}", tool.name), self.probe(&self.of_call(&tool.args).with("approved", Type::Bool))));
        claims.push((String::new(), format!("always {}", self.probe(&self.state()))));
        claims.into_iter().map(|(place, claim)| format!("prove {}{place}: {claim}\n", self.fresh("p"))).collect()
    }
}
