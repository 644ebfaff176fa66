//! Functions of strings.

use wardian_value::{Type, Value};

use crate::call::{Call, Outcome, check_string_size, string_list};
use crate::graphemes;
use crate::lists::check_element_count;

pub fn chomp(call: &Call) -> Outcome {
    Ok(Value::string(call.str(0)?.trim_end_matches(['\r', '\n'])))
}

pub fn endswith(call: &Call) -> Outcome {
    Ok(Value::bool(call.str(0)?.ends_with(call.str(1)?)))
}

pub fn startswith(call: &Call) -> Outcome {
    let wanted = call.str(1)?;
    Ok(match call.args[0].refinements() {
        None => Value::bool(call.str(0)?.starts_with(wanted)),
        Some(known) if known.prefix.len() >= wanted.len() => {
            Value::bool(known.prefix.starts_with(wanted))
        }
        Some(_) => Value::unknown(Type::Bool),
    })
}

pub fn strcontains(call: &Call) -> Outcome {
    Ok(Value::bool(call.str(0)?.contains(call.str(1)?)))
}

pub fn indent(call: &Call) -> Outcome {
    let (width, text) = (call.count(0)?, call.str(1)?);
    check_string_size(
        width.saturating_mul(text.matches('\n').count().max(1)).saturating_add(text.len()),
    )?;
    Ok(Value::string(text.replace('\n', &format!("\n{}", " ".repeat(width)))))
}

pub fn join(call: &Call) -> Outcome {
    let separator = call.str(0)?;
    let mut parts = call.strings(1)?;
    for position in 2..call.args.len() {
        parts.extend(call.strings(position)?);
    }
    check_string_size(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(Value::string(parts.join(separator)))
}

pub fn split(call: &Call) -> Outcome {
    let (separator, text) = (call.str(0)?, call.str(1)?);
    let parts = || text.split(separator).filter(|part| !separator.is_empty() || !part.is_empty());
    if check_element_count(text.len()).is_err() {
        check_element_count(parts().count())?;
    }
    Ok(string_list(parts()))
}

pub fn replace(call: &Call) -> Outcome {
    let (text, search, replacement) = (call.str(0)?, call.str(1)?, call.str(2)?);
    if let Some(pattern) = search.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        return crate::regex::replace(text, pattern, replacement);
    }
    if replacement.len() > search.len() {
        check_string_size(
            text.len()
                + text.matches(search).count().saturating_mul(replacement.len() - search.len()),
        )?;
    }
    Ok(Value::string(text.replace(search, replacement)))
}

pub fn strrev(call: &Call) -> Outcome {
    let characters: Vec<_> = graphemes::split(call.str(0)?).collect();
    Ok(Value::string(characters.into_iter().rev().collect::<String>()))
}

/// A negative offset counts from the end, and a negative length takes all the rest.
pub fn substr(call: &Call) -> Outcome {
    let (text, offset, length) = (call.str(0)?, call.integer(1)?, call.integer(2)?);
    let skipped = usize::try_from(offset)
        .unwrap_or_else(|_| graphemes::count(text).saturating_sub(offset.unsigned_abs() as usize));
    let rest = graphemes::split_at(text, skipped).1;
    // In Terraform, a length of zero also takes the rest when the offset is negative.
    let length = usize::try_from(length).ok().filter(|&length| length > 0 || offset >= 0);
    Ok(Value::string(length.map_or(rest, |length| graphemes::split_at(rest, length).0)))
}

pub fn trim(call: &Call) -> Outcome {
    let cut: foldhash::HashSet<char> = call.str(1)?.chars().collect();
    Ok(Value::string(call.str(0)?.trim_matches(|c| cut.contains(&c))))
}

pub fn trimprefix(call: &Call) -> Outcome {
    Ok(call.str(0)?.strip_prefix(call.str(1)?).map_or_else(|| call.args[0].clone(), Value::string))
}

pub fn trimsuffix(call: &Call) -> Outcome {
    Ok(call.str(0)?.strip_suffix(call.str(1)?).map_or_else(|| call.args[0].clone(), Value::string))
}

pub fn trimspace(call: &Call) -> Outcome {
    Ok(Value::string(call.str(0)?.trim()))
}

/// Case maps one code point to one, whatever its neighbours: `ß` stays, and `İ` becomes `i`.
pub fn lower(call: &Call) -> Outcome {
    Ok(Value::string(
        call.str(0)?.chars().filter_map(|c| c.to_lowercase().next()).collect::<String>(),
    ))
}

pub fn upper(call: &Call) -> Outcome {
    Ok(Value::string(call.str(0)?.chars().map(to_upper).collect::<String>()))
}

pub fn title(call: &Call) -> Outcome {
    let mut starts_word = true;
    let titled = call.str(0)?.chars().map(|c| {
        let separates =
            if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() };
        if std::mem::replace(&mut starts_word, separates) { to_title(c) } else { c }
    });
    Ok(Value::string(titled.collect::<String>()))
}

fn to_upper(c: char) -> char {
    let mut upper = c.to_uppercase();
    match c {
        _ if upper.len() == 1 => upper.next().unwrap_or(c),
        // Greek letters with an iota below have a capital that keeps it.
        '\u{1f80}'..='\u{1faf}' => char::from_u32(c as u32 | 8).unwrap_or(c),
        'ᾳ' => 'ᾼ',
        'ῃ' => 'ῌ',
        'ῳ' => 'ῼ',
        _ => c,
    }
}

fn to_title(c: char) -> char {
    match c {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but not at the start of a word.
        'ა'..='ჿ' => c,
        _ => to_upper(c),
    }
}
