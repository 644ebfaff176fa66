//! Values as providers send them. Each input is a type in JSON, a line feed, and a value.

use wardian_value::{MAX_STORED_DEPTH, Type, Value, conforms, json};
use wardian_wire::msgpack;

use crate::wit::values::{Node, Value as Wire};
use crate::{Seeds, decode, encode, samples};

/// What all code that is handed a value relies on.
pub fn assert_sound(value: &Value) {
    assert!(value.depth() <= MAX_STORED_DEPTH);
    for child in value.children() {
        if let Some(element) = value.type_ref().element() {
            let own = child.type_ref();
            assert!(own.conforms_to(element) || own.has_dynamic(), "{value:?} is not uniform");
        }
        assert_sound(child);
    }
}

fn split_type(input: &[u8]) -> Option<(Type, &[u8])> {
    let end = input.iter().position(|byte| *byte == b'\n')?;
    Some((json::read_type(str::from_utf8(&input[..end]).ok()?).ok()?, &input[end + 1..]))
}

fn assert_fits(value: &Value, ty: &Type) {
    assert_sound(value);
    conforms(value, ty).expect("the type that was asked for");
}

/// A large number travels as the fewest digits that identify it, so only those must agree.
fn assert_same(read: &Value, written: &Value) {
    if read != written {
        assert_eq!(format!("{read:?}"), format!("{written:?}"));
    }
}

pub fn msgpack(input: &[u8]) {
    let Some((ty, bytes)) = split_type(input) else { return };
    let Ok(value) = msgpack::decode(bytes, &ty) else { return };
    assert_fits(&value, &ty);
    let written = msgpack::encode(&value, &ty).expect("a value that was read");
    assert_same(&msgpack::decode(&written, &ty).expect("a written value"), &value);
}

pub fn msgpacks() -> Seeds {
    let seed = |value: &Value, ty: &Type| {
        let notation = serde_json::to_vec(ty).ok()?;
        Some([notation, msgpack::encode(value, ty).ok()?].join(&b'\n'))
    };
    let both = |value: Value| [seed(&value, value.type_ref()), seed(&value, &Type::Dynamic)];
    samples::values().flat_map(both).flatten().collect()
}

pub fn wit(input: &[u8]) {
    let Some((ty, words)) = split_type(input) else { return };
    let mut wire = Wire { nodes: Vec::new(), text: String::new() };
    for word in String::from_utf8_lossy(words).split(' ') {
        push_node(word, &mut wire);
    }
    let Ok(value) = decode::value(&wire, &ty) else { return };
    assert_fits(&value, &ty);
    assert_same(&decode::value(&encode::value(&value, &ty), &ty).expect("a written value"), &value);
}

/// A word is a sign for the kind of node, and then its number or text.
fn push_node(word: &str, wire: &mut Wire) {
    let Some((sign, text)) = word.split_at_checked(1) else { return };
    let number: u64 = text.parse().unwrap_or_default();
    let mut with_text = |node: fn(u32) -> Node| {
        wire.text.push_str(text);
        node(text.len() as u32)
    };
    let node = match sign {
        "?" => Node::Unknown(number as u32),
        "b" => Node::Boolean(number > 0),
        "i" => Node::Integer(number as i64),
        "[" => Node::Items(number as u32),
        "{" => Node::Entries(number as u32),
        "a" => Node::Attributes(number as u32),
        "!" => Node::NotNull,
        "m" => Node::MinLength(number),
        "M" => Node::MaxLength(number),
        // A length that need not fit the text.
        "#" => Node::Text(number as u32),
        "'" => with_text(Node::Text),
        "d" => with_text(Node::Decimal),
        "t" => with_text(Node::Typed),
        "p" => with_text(Node::Prefix),
        "g" => with_text(Node::AtLeast),
        "l" => with_text(Node::AtMost),
        ">" => with_text(Node::Above),
        "<" => with_text(Node::Below),
        _ => Node::Null,
    };
    wire.nodes.push(node);
}

pub fn wits() -> Seeds {
    let seeds = [
        (r#"["object",{"a":"bool","b":["set","number"]}]"#, "a2 b1 [3 i7 d0.1 n"),
        (r#"["map",["tuple",["string","string"]]]"#, "{1 'k [2 'é #0"),
        (r#"["list","dynamic"]"#, r#"[3 t"number" i1 t"string" ?2 ! pid- ?0"#),
        (r#"["tuple",["number","number",["list","bool"]]]"#, "[3 ?3 ! g1 <9 ?2 >0 l2 ?3 ! m1 M2"),
        (r#"["map",["set","dynamic"]]"#, r#"{2 'a [1 t["object",{"k":"bool"}] {1 'k b0 'b [0"#),
    ];
    samples::seeds(seeds.map(|(ty, words)| format!("{ty}\n{words}")))
}
