//! Formulas for initial fields and motions: Python's syntax and precedence, evaluated in double precision.

use rayon::prelude::*;

/// Brackets, signs and operators may nest this deep.
const MOST_DEPTH: usize = 256;

type Function1 = fn(f64) -> f64;
type Function2 = fn(f64, f64) -> f64;

#[rustfmt::skip]
const FUNCTIONS_1: [(&str, Function1); 14] = [
    ("sin", f64::sin), ("cos", f64::cos), ("tan", f64::tan), ("asin", f64::asin), ("acos", f64::acos),
    ("atan", f64::atan), ("sinh", f64::sinh), ("cosh", f64::cosh), ("tanh", f64::tanh), ("exp", f64::exp),
    ("log", f64::ln), ("log10", f64::log10), ("sqrt", f64::sqrt), ("abs", f64::abs),
];
const FUNCTIONS_2: [(&str, Function2); 5] =
    [("atan2", f64::atan2), ("min", f64::min), ("max", f64::max), ("mod", |a, b| a % b), ("sign", f64::copysign)];

#[derive(Clone, Debug)]
pub enum Formula {
    Number(f64),
    Coordinate(usize),
    /// A part that depends on one coordinate alone, already evaluated along that axis.
    Tabulated(usize, Vec<f64>, Box<Formula>),
    Unary(Function1, Box<Formula>),
    Binary(Function2, Box<[Formula; 2]>),
}

impl Formula {
    /// `constant` gives the value of a name other than `pi` and those of the `coordinates`.
    pub fn parse(
        text: &str,
        coordinates: &[&str],
        constant: &dyn Fn(&str) -> Result<f64, String>,
    ) -> Result<Self, String> {
        let mut parser = Parser { rest: text, coordinates, constant, depth: 0 };
        let formula = parser.sum()?;
        if parser.rest.trim().is_empty() { Ok(formula) } else { Err(parser.unexpected()) }
    }

    /// The value at a point. If that is a cell's centre, its indices let [`Formula::tabulated`] spare the work.
    pub fn at(&self, cell: Option<&[usize; 3]>, position: [f64; 3]) -> f64 {
        match self {
            Self::Number(value) => *value,
            Self::Coordinate(axis) => position[*axis],
            Self::Tabulated(axis, values, plain) => {
                cell.map_or_else(|| plain.at(None, position), |cell| values[cell[*axis]])
            }
            Self::Unary(function, a) => function(a.at(cell, position)),
            Self::Binary(function, both) => function(both[0].at(cell, position), both[1].at(cell, position)),
        }
    }

    /// The axes that it depends on, as a bit set.
    fn axes(&self) -> u32 {
        match self {
            Self::Number(_) => 0,
            Self::Coordinate(axis) | Self::Tabulated(axis, ..) => 1 << axis,
            Self::Unary(_, a) => a.axes(),
            Self::Binary(_, both) => both[0].axes() | both[1].axes(),
        }
    }

    /// The same formula on a grid, with no function evaluated more often than its arguments change.
    pub fn tabulated(&self, centres: [&[f64]; 3]) -> Self {
        let axis = self.axes().trailing_zeros() as usize;
        match self {
            _ if self.axes() == 0 => Self::Number(self.at(None, [0.0; 3])),
            _ if self.axes().is_power_of_two() => Self::Tabulated(
                axis,
                centres[axis].par_iter().with_min_len(1 << 12).map(|&x| self.at(None, [x; 3])).collect(),
                Box::new(self.clone()),
            ),
            Self::Unary(function, a) => Self::Unary(*function, Box::new(a.tabulated(centres))),
            Self::Binary(function, both) => {
                Self::Binary(*function, Box::new(both.each_ref().map(|part| part.tabulated(centres))))
            }
            _ => self.clone(),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    coordinates: &'a [&'a str],
    constant: &'a dyn Fn(&str) -> Result<f64, String>,
    depth: usize,
}

type Parsed = Result<Formula, String>;

impl<'a> Parser<'a> {
    fn unexpected(&self) -> String {
        match self.rest.trim() {
            "" => "the formula ends too soon".to_owned(),
            rest if rest.starts_with('^') => "write powers as `**`, not `^`".to_owned(),
            rest => format!("cannot read the formula from `{}`", rest.chars().take(20).collect::<String>()),
        }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn deepen(&mut self) -> Result<(), String> {
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            Err(format!("the formula nests or chains more than {MOST_DEPTH} operations"))
        } else {
            Ok(())
        }
    }

    /// Operands joined from the left by the given operators.
    fn chain(&mut self, operators: [(&str, Function2); 2], operand: fn(&mut Self) -> Parsed) -> Parsed {
        let (outer, mut formula) = (self.depth, operand(self)?);
        while let Some((_, function)) = operators.into_iter().find(|(symbol, _)| self.eat(symbol)) {
            self.deepen()?;
            formula = Formula::Binary(function, Box::new([formula, operand(self)?]));
        }
        self.depth = outer;
        Ok(formula)
    }

    fn sum(&mut self) -> Parsed {
        self.chain([("+", |a, b| a + b), ("-", |a, b| a - b)], Self::product)
    }

    fn product(&mut self) -> Parsed {
        self.chain([("*", |a, b| a * b), ("/", |a, b| a / b)], Self::signed)
    }

    /// A power binds tighter than a sign on its left, and less tightly than one on its right.
    fn signed(&mut self) -> Parsed {
        self.deepen()?;
        let formula = if self.eat("-") {
            Formula::Unary(|a| -a, Box::new(self.signed()?))
        } else if self.eat("+") {
            self.signed()?
        } else {
            let base = self.atom()?;
            if self.eat("**") { Formula::Binary(f64::powf, Box::new([base, self.signed()?])) } else { base }
        };
        self.depth -= 1;
        Ok(formula)
    }

    /// A name or a number.
    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let is_number = text.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let belongs = |&(place, c): &(usize, char)| {
            c.is_ascii_alphanumeric()
                || "._".contains(c)
                || (is_number && "+-".contains(c) && text[..place].ends_with(['e', 'E']))
        };
        let (word, rest) = text.split_at(text.char_indices().take_while(belongs).count());
        self.rest = rest;
        word
    }

    fn arguments(&mut self) -> Result<Vec<Formula>, String> {
        let (outer, mut arguments) = (self.depth, vec![self.sum()?]);
        while self.eat(",") {
            self.deepen()?;
            arguments.push(self.sum()?);
        }
        self.depth = outer;
        if self.eat(")") { Ok(arguments) } else { Err(self.unexpected()) }
    }

    fn atom(&mut self) -> Parsed {
        let word = self.word();
        if self.eat("(") {
            return call(&word.to_lowercase(), self.arguments()?);
        }
        if let Some(axis) = self.coordinates.iter().position(|name| *name == word) {
            return Ok(Formula::Coordinate(axis));
        }
        match word {
            "" => Err(self.unexpected()),
            "pi" => Ok(Formula::Number(std::f64::consts::PI)),
            _ if word.starts_with(char::is_alphabetic) => (self.constant)(word).map(Formula::Number),
            _ => word.parse().map(Formula::Number).map_err(|_| format!("`{word}` is not a number")),
        }
    }
}

fn call(name: &str, mut arguments: Vec<Formula>) -> Parsed {
    let (first, count) = (arguments.remove(0), arguments.len() + 1);
    let (one, two) =
        (FUNCTIONS_1.iter().find(|known| known.0 == name), FUNCTIONS_2.iter().find(|known| known.0 == name));
    match (one, two) {
        _ if name.is_empty() && count == 1 => Ok(first),
        (Some(&(_, function)), _) if count == 1 => Ok(Formula::Unary(function, Box::new(first))),
        (_, Some(&(_, function))) if count == 2 || (count > 2 && matches!(name, "min" | "max")) => {
            Ok(arguments.into_iter().fold(first, |a, b| Formula::Binary(function, Box::new([a, b]))))
        }
        (None, None) if !name.is_empty() => {
            let known: Vec<&str> =
                FUNCTIONS_1.iter().map(|known| known.0).chain(FUNCTIONS_2.iter().map(|known| known.0)).collect();
            Err(format!("unknown function `{name}`; use one of {}", known.join(", ")))
        }
        _ => Err(format!("`{name}(…)` cannot take {count} arguments")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(text: &str) -> Parsed {
        Formula::parse(text, &crate::geometry::AXES, &|name| {
            if name == "r" { Ok(3.0) } else { Err(format!("no {name}")) }
        })
    }

    #[test]
    fn precedence_is_pythons() {
        let cases = [
            ("-2**2", -4.0),
            ("2**-1", 0.5),
            ("2**3**2", 512.0),
            ("1/2", 0.5),
            ("8/4/2", 1.0),
            ("1 - 2 - 3", -4.0),
            ("2*-x + 1e-1*1.E+1", -3.0),
            ("(x + y)*r", 21.0),
            ("mod(-7, 4) + sign(2, -z) + max(1, 9, 4)", 4.0),
        ];
        for (text, expected) in cases {
            assert_eq!(parse(text).unwrap().at(None, [2.0, 5.0, 7.0]), expected, "{text}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        let (nested, chained) = ("(".repeat(100_000), "1+".repeat(100_000));
        for (text, expected) in [
            ("x^2", "**"),
            ("sin(x", "too soon"),
            ("foo(x)", "foo"),
            ("q", "no q"),
            (&nested, "nests"),
            (&chained, "nests"),
        ] {
            assert!(parse(text).unwrap_err().contains(expected), "{expected}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 20_000, ..Default::default() })]

        #[test]
        fn any_text_is_refused_or_tabulates_to_the_same_bits(text in r"(x|y|z|r|é|2\.5|1e|\*\*|[-+*/(), ]|sin\(|min\(){1,9}") {
            let Ok(formula) = parse(&text) else { return Ok(()) };
            let (direct, table) = (formula.at(None, [0.3, 0.7, 1.9]), formula.tabulated([&[0.0, 0.3], &[0.7], &[1.9]]));
            let tabulated = table.at(Some(&[1, 0, 0]), [0.3, 0.7, 1.9]);
            prop_assert!(direct == tabulated || (direct.is_nan() && tabulated.is_nan()));
        }
    }
}
