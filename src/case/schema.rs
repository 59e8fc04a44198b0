//! A JSON Schema of case files, from which editors complete keys and check values.

use serde_json::{Map, Value, json};

use super::parameters::{self, INERT, Kind, LACKING, Parameter};

fn values(kind: Kind) -> Value {
    match kind {
        Kind::Flag => json!({"enum": [true, false, "T", "F"]}),
        Kind::Integer(least, most) => json!({"type": "integer", "minimum": least, "maximum": most}),
        Kind::Real => json!({"type": "number"}),
        Kind::Positive => json!({"type": "number", "exclusiveMinimum": 0}),
        Kind::NotNegative => json!({"type": "number", "minimum": 0}),
        Kind::Field => json!({"type": ["number", "string"]}),
        Kind::Text => json!({"type": "string"}),
        Kind::Choice(choices) => {
            let (names, codes) =
                (choices.iter().map(|(name, _)| json!(name)), choices.iter().map(|(_, code)| json!(code)));
            json!({"enum": names.chain(codes).collect::<Vec<_>>()})
        }
    }
}

fn entry(parameter: &Parameter) -> Value {
    let mut entry = values(parameter.kind);
    entry["description"] = parameter.meaning.into();
    serde_json::from_str(parameter.default).into_iter().for_each(|default| entry["default"] = default);
    entry
}

fn expression(pattern: &str) -> String {
    let symbols = [("$", r"\$"), ("(", r"\("), (")", r"\)"), ("#", "-?[0-9]+"), ("@", "[xyz]"), ("*", ".*")];
    format!(
        "^{}$",
        symbols.into_iter().fold(pattern.to_owned(), |text, (symbol, meaning)| text.replace(symbol, meaning))
    )
}

pub fn schema() -> Value {
    // Editors offer only keys that are spelled out, so each is, with its first index.
    let spelled = |parameter: &'static Parameter| {
        ["x", "y", "z"].map(|axis| (parameter.key.replace('#', "1").replace('@', axis), entry(parameter)))
    };
    let others =
        INERT.iter().copied().chain(LACKING.iter().map(|(key, ..)| *key)).map(|key| (expression(key), json!({})));
    let patterns: Map<String, Value> =
        others.chain(parameters::all().map(|own| (expression(own.key), entry(own)))).collect();
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A fluxwall case",
        "type": "object",
        "properties": parameters::all().flat_map(spelled).collect::<Map<String, Value>>(),
        "patternProperties": patterns,
        "additionalProperties": false,
    })
}
