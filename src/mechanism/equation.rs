//! Reaction equations such as `H + O2 (+M) <=> HO2 (+M)`.

/// Species with their stoichiometric coefficients.
pub(super) type Side = Vec<(String, f64)>;

#[derive(Debug, PartialEq)]
pub(super) struct Equation {
    pub reactants: Side,
    pub products: Side,
    pub reversible: bool,
    /// `M`, or a named collider.
    pub third_body: Option<String>,
    /// The third body stands in brackets.
    pub falls_off: bool,
}

fn side(words: &[&str]) -> Result<(Side, Option<String>), String> {
    let bracketed = |word: &str| Some(word.strip_prefix("(+")?.strip_suffix(')')?.to_owned());
    let (collider, words) = match words.split_last() {
        Some((last, rest)) if bracketed(last).is_some() => (bracketed(last), rest),
        _ => (None, words),
    };
    let mut side = Side::new();
    for term in words.split(|word| *word == "+") {
        let (name, count) = match *term {
            [name] => (name, Some(1.0)),
            [count, name] => (name, count.parse().ok().filter(|count: &f64| *count > 0.0 && count.is_finite())),
            _ => ("", None),
        };
        let count = count.ok_or(format!(
            "cannot read the term `{}`; write terms like `2 H2O`, with spaces round each `+`",
            term.join(" ")
        ))?;
        match side.iter_mut().find(|(known, _)| known == name) {
            Some((_, total)) => *total += count,
            None => side.push((name.to_owned(), count)),
        }
    }
    Ok((side, collider))
}

fn take_one(side: &mut Side, name: &str) {
    side.iter_mut().filter(|(known, _)| known == name).for_each(|(_, count)| *count -= 1.0);
    side.retain(|(_, count)| *count > 0.0);
}

impl Equation {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.replace("(+ ", "(+");
        let words: Vec<&str> = text.split_whitespace().collect();
        let arrow = words
            .iter()
            .position(|word| matches!(*word, "<=>" | "=" | "=>"))
            .ok_or("the equation needs ` <=> ` or ` => `")?;
        let ((reactants, third_body), (products, other)) = (side(&words[..arrow])?, side(&words[arrow + 1..])?);
        if third_body != other {
            return Err("both sides need the same third body".to_owned());
        }
        Ok(Self { reactants, products, reversible: words[arrow] != "=>", falls_off: third_body.is_some(), third_body })
    }

    /// Moves `M` out of the two sides, or, by Cantera's rule, the one spectator of a three-molecule collision.
    pub fn extract_third_body(&mut self, named_too: bool) {
        let on_both: Vec<&String> = self
            .reactants
            .iter()
            .map(|(name, _)| name)
            .filter(|name| self.products.iter().any(|(other, _)| other == *name))
            .collect();
        let molecules = |side: &Side| side.iter().map(|(_, count)| count).sum::<f64>();
        let whole = self.reactants.iter().chain(&self.products).all(|(_, count)| count.fract() == 0.0);
        let is_collision = named_too
            && whole
            && on_both.len() == 1
            && (molecules(&self.reactants) == 3.0 || molecules(&self.products) == 3.0);
        let found = on_both.iter().find(|name| **name == "M" || is_collision).map(|name| (*name).clone());
        if let Some(name) = found.filter(|_| !self.falls_off) {
            take_one(&mut self.reactants, &name);
            take_one(&mut self.products, &name);
            self.third_body = Some(name);
        }
    }

    /// Every species named, a named collider included.
    pub fn species(&self) -> impl Iterator<Item = &String> {
        self.reactants
            .iter()
            .chain(&self.products)
            .map(|(name, _)| name)
            .chain(self.third_body.iter().filter(|name| *name != "M"))
    }
}
