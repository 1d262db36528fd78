//! The keywords that apply to arrays.

use aura_contract::Shape;
use aura_contract::shape::{Check, ListShape};

use super::Imported;
use super::document::Json;
use super::graph::{Conjunction, Graph, Role, checked};

/// What one schema object says of the elements: of the first ones by position, and of the others.
struct Layout<'a> {
    leading: &'a [Json<'a>],
    rest: Option<&'a Json<'a>>,
}

impl<'a> Layout<'a> {
    fn of(schema: &'a Json<'a>) -> Imported<Self> {
        Ok(match (schema.get("prefixItems"), schema.get("items")) {
            (None, Some(items)) if items.is_array() => {
                Self { leading: items.array()?, rest: schema.get("additionalItems") }
            }
            (leading, rest) => Self { leading: leading.map(Json::array).transpose()?.unwrap_or_default(), rest },
        })
    }
}

impl<'a> Graph<'a> {
    pub(super) fn array(&mut self, conjunction: &Conjunction<'a>) -> Imported<Shape> {
        let layouts = conjunction.parts().map(Layout::of).collect::<Imported<Vec<_>>>()?;
        let length = layouts.iter().map(|layout| layout.leading.len()).max().unwrap_or(0);
        let mut element = |position: usize| {
            let schemas = layouts.iter().filter_map(|layout| layout.leading.get(position).or(layout.rest));
            self.refer(&schemas.collect::<Vec<_>>(), conjunction.role)
        };
        let leading = (0..length).map(&mut element).collect::<Imported<Vec<_>>>()?;
        let rest = element(length)?;

        let (min_items, max_items) = conjunction.counts("minItems", "maxItems")?;
        let unique = conjunction.all("uniqueItems").map(Json::bool).collect::<Imported<Vec<_>>>()?.contains(&true);
        let list = |item| Shape::List(ListShape { item, min_items, max_items, unique }.into());
        let (shape, mut conditions) = if leading.is_empty() {
            (list(rest), Vec::new())
        } else {
            (checked(Check::Tuple { leading, rest }), vec![list(Shape::Json)])
        };
        for part in conjunction.parts() {
            let Some(item) = part.get("contains") else { continue };
            let count = |keyword| part.get(keyword).map(Json::count).transpose();
            let (at_least, at_most) = (count("minContains")?.unwrap_or(1), count("maxContains")?);
            conditions.push(checked(Check::Contains {
                item: self.refer(&[item], Role::Condition)?,
                at_least,
                at_most,
            }));
        }
        Ok(self.constrained(shape, conditions))
    }
}
