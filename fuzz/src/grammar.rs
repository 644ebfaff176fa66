//! Bytes as choices in a grammar. Mutated text seldom parses, and so seldom mixes types.

use crate::{Seeds, expressions};

const MAX_DEPTH: usize = 5;

/// `@` stands for an expression, and `F` for the name of a function.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "F(@)", "F(@, @)", "F(@, @, @)", "F(@...)", "try(@, @)", "can(@)",
    "[@]", "[@, @]", "{ a = @ }", "{ a = @, (@) = @ }", "tolist([@, @])", "toset([@, @])",
    "tomap({ a = @, b = @ })", "(@ ? @ : @)", "(var.bool ? @ : @)", "(@)[@]", "(@).a", "(@)[*]",
    "(@)[*].a", "(@ == @)", "(@ < @)", "(@ && @)", "(@ || @)", "(@ + @)", "(@ / @)", "(@ % @)",
    "(-@)", "\"a${@}${@}\"", "\"%{ if @ }${@}%{ endif }\"", "[for v in @ : [v, @] if @]",
    "{ for k, v in @ : k => v... }", "{ for v in @ : v => @ }",
];

#[rustfmt::skip]
const LEAVES: &[&str] = &[
    "var.string", "var.number", "var.bool", "var.list", "var.set", "var.map", "var.object",
    "var.secret", "null", "true", "false", "0", "1", "-1", "0.5", "1e19", "\"\"", "\"a\"", "\"1\"",
    "\"%v\"", "\"\\u0301\"", "[]", "{}", "tolist([])", "tostring(null)",
];

pub fn expression(input: &[u8]) {
    let mut text = String::new();
    write(&mut input.iter().map(|byte| usize::from(*byte)), 0, &mut text);
    expressions::expression(text.as_bytes());
}

fn write(choices: &mut dyn Iterator<Item = usize>, depth: usize, text: &mut String) {
    let choice = choices.next().unwrap_or(FORMS.len()) % (FORMS.len() + LEAVES.len());
    let Some(form) = FORMS.get(choice).filter(|_| depth < MAX_DEPTH) else {
        return text.push_str(LEAVES[choice.saturating_sub(FORMS.len())]);
    };
    for c in form.chars() {
        match c {
            '@' => write(choices, depth + 1, text),
            'F' => text.extend(wardian_functions::names().nth(choices.next().unwrap_or(0))),
            c => text.push(c),
        }
    }
}

/// Each function, with one, two and three arguments.
pub fn calls() -> Seeds {
    let functions = (0..).zip(wardian_functions::names());
    functions.flat_map(|(function, _)| [0, 1, 2].map(|form| vec![form, function])).collect()
}
