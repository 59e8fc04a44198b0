//! Keys such as `patch_icpp(2)%vel(1)`, and their match to the declared patterns.

/// The key as the pattern spells it, if they match. Letter case and spaces do not count, as in Fortran.
pub(super) fn canonical(pattern: &str, key: &str) -> Option<String> {
    let (mut rest, mut spelled) = (key, String::new());
    for symbol in pattern.chars() {
        rest = rest.trim_start();
        let next = rest.chars().next();
        let length = match symbol {
            '*' => return Some(spelled + rest),
            '#' => {
                let length = rest.find(|c: char| !c.is_ascii_digit() && c != '-')?;
                spelled += &rest[..length].parse::<i32>().ok()?.to_string();
                length
            }
            '@' => next
                .map(|c| c.to_ascii_lowercase())
                .filter(|c| "xyz".contains(*c))
                .map(|axis| spelled.push(axis))
                .map(|()| 1)?,
            _ => next.filter(|c| c.eq_ignore_ascii_case(&symbol)).map(|_| spelled.push(symbol)).map(|()| 1)?,
        };
        rest = &rest[length..];
    }
    rest.trim().is_empty().then_some(spelled)
}

/// The indices in a key, in order.
pub(super) fn indices(key: &str) -> impl Iterator<Item = i64> {
    key.split('(')
        .skip(1)
        .flat_map(|rest| rest.split(')').next().unwrap_or_default().split(','))
        .filter_map(|index| index.trim().parse().ok())
}

/// `patch_icpp.1.vel.2` as `patch_icpp(1)%vel(2)`. Keys without dots stay as they are.
pub(super) fn from_dotted(key: &str) -> String {
    key.split('.').fold(String::new(), |key, part| match (part.parse::<i32>(), key.strip_suffix(')')) {
        _ if key.is_empty() => part.to_owned(),
        (Ok(index), Some(open)) => format!("{open},{index})"),
        (Ok(index), None) => format!("{key}({index})"),
        (Err(_), _) => format!("{key}%{part}"),
    })
}

/// The known key that an unknown one most resembles, if any is close.
pub(super) fn suggestion<'a>(key: &str, patterns: impl Iterator<Item = &'a str>) -> Option<String> {
    let key: String = key.to_lowercase().chars().take(100).collect();
    let spellings = patterns.filter(|pattern| !pattern.ends_with('*')).flat_map(|pattern| {
        let mut given = indices(&key).chain(std::iter::repeat(1));
        let filled =
            pattern.split('#').map(str::to_owned).reduce(|a, b| format!("{a}{}{b}", given.next().unwrap_or(1)));
        ["x", "y", "z"].map(|axis| filled.clone().unwrap_or_default().replace('@', axis))
    });
    let (distance, best) = spellings
        .map(|known| (strsim::damerau_levenshtein(&key, &known.to_lowercase()), known))
        .min_by_key(|found| found.0)?;
    (distance <= 1 + key.len() / 3).then_some(best)
}
