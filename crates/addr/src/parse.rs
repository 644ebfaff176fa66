//! Addresses as text: on the command line, in state files and in saved plans.

use std::fmt::{self, Write};
use std::str::FromStr;

use crate::{
    ConfigResource, InstanceKey, Mode, ModuleInstance, ModulePath, ModuleStep, ProviderConfigAddr,
    Resource, ResourceInstance, Str, Target,
};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a valid address: {reason}")]
pub struct AddressError {
    pub text: String,
    pub reason: &'static str,
}

impl AddressError {
    pub(crate) fn new(text: &str, reason: &'static str) -> Self {
        Self { text: text.to_owned(), reason }
    }
}

/// Displays text as a string literal of the language.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        f.write_char('"')?;
        let is_special = |c| matches!(c, '"' | '\\' | '$' | '%') || is_invisible(c);
        while let Some((at, c)) = rest.char_indices().find(|&(_, c)| is_special(c)) {
            f.write_str(&rest[..at])?;
            rest = &rest[at + c.len_utf8()..];
            match c {
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                '"' | '\\' => write!(f, "\\{c}")?,
                '$' | '%' if rest.starts_with('{') => write!(f, "{c}{c}")?,
                '$' | '%' => f.write_char(c)?,
                ..='\u{ffff}' => write!(f, "\\u{:04x}", u32::from(c))?,
                _ => write!(f, "\\U{:08x}", u32::from(c))?,
            }
        }
        write!(f, "{rest}\"")
    }
}

/// Controls, spaces, formatting marks and private characters, with which two keys could look alike.
fn is_invisible(c: char) -> bool {
    match c {
        ' '..='~' => false,
        '\u{ad}' | '\u{600}'..='\u{605}' | '\u{61c}' | '\u{180e}' => true,
        '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => true,
        '\u{e000}'..='\u{f8ff}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}' => true,
        '\u{e0000}'..='\u{e007f}' | '\u{f0000}'.. => true,
        _ => c.is_control() || c.is_whitespace(),
    }
}

/// Whether an address can hold this as the name of a module call, a type or a resource.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit() && c != '-') && text.chars().all(in_name)
}

fn in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-') || !(c.is_ascii() || c.is_whitespace())
}

type Parsed<T> = Result<T, &'static str>;

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.find(|c| !keep(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    fn name(&mut self) -> Parsed<Str> {
        let name = self.take_while(in_name);
        if !is_name(name) {
            return Err("expected a name, as in TYPE.NAME or module.NAME");
        }
        Ok(name.into())
    }

    fn key(&mut self) -> Parsed<InstanceKey> {
        const EXPECTED: &str = "a key is a whole number or a quoted string, as in [0] or [\"a\"]; \
                                put the address in single quotes so that the shell keeps it whole";
        if !self.eat("[") {
            return Ok(InstanceKey::None);
        }
        let key = if self.eat("\"") {
            InstanceKey::Key(self.string_tail().ok_or(EXPECTED)?.into())
        } else {
            InstanceKey::Index(self.take_while(|c| c.is_ascii_digit()).parse().or(Err(EXPECTED))?)
        };
        if self.eat("]") { Ok(key) } else { Err(EXPECTED) }
    }

    fn next_char(&mut self) -> Option<char> {
        let c = self.0.chars().next()?;
        self.0 = &self.0[c.len_utf8()..];
        Some(c)
    }

    fn code_point(&mut self, digits: usize) -> Option<char> {
        let (hex, rest) = self.0.split_at_checked(digits)?;
        self.0 = rest;
        char::from_u32(u32::from_str_radix(hex, 16).ok()?)
    }

    fn string_tail(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            match self.next_char()? {
                '"' => return Some(text),
                '\\' => text.push(match self.next_char()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'u' => self.code_point(4)?,
                    'U' => self.code_point(8)?,
                    c @ ('"' | '\\') => c,
                    _ => return None,
                }),
                '$' if self.eat("${") => text.push_str("${"),
                '%' if self.eat("%{") => text.push_str("%{"),
                c => text.push(c),
            }
        }
    }

    /// Leading `module.NAME[KEY]` steps, and the dot after them.
    fn module(&mut self) -> Parsed<ModuleInstance> {
        let mut steps = Vec::new();
        while self.eat("module.") {
            steps.push(ModuleStep { call: self.name()?, key: self.key()? });
            if self.0 == "." || !(self.0.is_empty() || self.eat(".")) {
                return Err("expected a resource or another module after the module");
            }
        }
        Ok(steps.into_iter().collect())
    }

    fn target(&mut self) -> Parsed<Target> {
        let module = self.module()?;
        if self.0.is_empty() && !module.is_root() {
            return Ok(Target::Module(module));
        }
        let mode = if self.eat("data.") {
            Mode::Data
        } else if self.eat("ephemeral.") {
            Mode::Ephemeral
        } else {
            self.eat("resource.");
            Mode::Managed
        };
        let type_name = self.name()?;
        if !self.eat(".") {
            return Err("a resource is written TYPE.NAME");
        }
        let resource = Resource::new(mode, type_name, self.name()?);
        Ok(Target::Resource(ResourceInstance { module, resource, key: self.key()? }))
    }

    fn instance(&mut self) -> Parsed<ResourceInstance> {
        match self.target()? {
            Target::Resource(instance) => Ok(instance),
            Target::Module(_) => Err("expected a resource, not a module"),
        }
    }

    fn provider_config(&mut self) -> Parsed<ProviderConfigAddr> {
        const EXPECTED: &str = "expected provider[\"HOST/NAMESPACE/TYPE\"]";
        let module = self.module()?.path();
        if !self.eat("provider") {
            return Err(EXPECTED);
        }
        // States from before Terraform 0.13 have `provider.NAME`.
        let source = match self.key()? {
            InstanceKey::Key(source) => source,
            InstanceKey::None if self.eat(".") => self.name()?,
            _ => return Err(EXPECTED),
        };
        let provider = match source.as_str() {
            "terraform" => crate::ProviderAddr::terraform(),
            source => source.parse().map_err(|error: AddressError| error.reason)?,
        };
        let alias = if self.eat(".") { Some(self.name()?) } else { None };
        Ok(ProviderConfigAddr { module, provider, alias })
    }
}

macro_rules! from_str {
    ($($address:ty => $parse:expr,)*) => {$(
        impl FromStr for $address {
            type Err = AddressError;

            fn from_str(text: &str) -> Result<Self, AddressError> {
                let mut cursor = Cursor(text.trim());
                let parse: fn(&mut Cursor) -> Parsed<Self> = $parse;
                match parse(&mut cursor) {
                    Ok(address) if cursor.0.is_empty() => Ok(address),
                    Ok(_) => Err(AddressError::new(text, "there is extra text after the address")),
                    Err(reason) => Err(AddressError::new(text, reason)),
                }
            }
        }
    )*};
}

from_str! {
    ModuleInstance => |cursor| cursor.module(),
    ModulePath => |cursor| Ok(cursor.module()?.path()),
    Target => |cursor| cursor.target(),
    ResourceInstance => |cursor| cursor.instance(),
    // Old states name dependencies by instance, so keys are dropped and not refused.
    ConfigResource => |cursor| Ok(cursor.instance()?.config()),
    ProviderConfigAddr => |cursor| cursor.provider_config(),
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn key() -> impl Strategy<Value = InstanceKey> {
        prop_oneof![
            Just(InstanceKey::None),
            any::<u64>().prop_map(InstanceKey::Index),
            r#"[a$%{}"\\\n\t\x00é\]. ]{0,8}"#.prop_map(|key| InstanceKey::Key(key.into())),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_instance_survives_printing(outer in prop::collection::vec(key(), 0..3), key in key()) {
            let instance = ResourceInstance {
                module: outer.into_iter().map(|key| ModuleStep { call: "m".into(), key }).collect(),
                resource: Resource::new(Mode::Data, "a_b", "c-d"),
                key,
            };
            prop_assert_eq!(instance.to_string().parse(), Ok(instance));
        }
    }

    #[test]
    fn a_key_shows_its_invisible_characters() {
        let text = r#"a.b["é\u200b\u202e\U000e0041"]"#;
        assert_eq!(text.parse::<ResourceInstance>().unwrap().to_string(), text);
    }

    #[test]
    fn malformed_targets_are_refused() {
        for text in ["", "a", "a.", "a.b.c", "a.b[", "a.b[x]", "a.b[-1]", "module.", "module.m."] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_name_holds_no_space_of_any_script() {
        assert!("a.b\u{a0}[0]".parse::<Target>().is_err());
        assert!("a.é\u{301}[0]".parse::<Target>().is_ok());
    }

    #[test]
    fn a_type_that_is_spelled_like_a_keyword_survives_printing() {
        for keyword in ["data", "ephemeral", "module", "resource"] {
            let text = format!("module.m.resource.{keyword}.a");
            assert_eq!(text.parse::<ResourceInstance>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn the_default_port_is_no_part_of_a_provider() {
        let parse = str::parse::<crate::ProviderAddr>;
        assert_eq!(parse("registry.opentofu.org:443/a/b").unwrap(), parse("a/b").unwrap());
        assert!(parse(":443/a/b").is_err() && parse("example.com:443:443/a/b").is_err());
    }

    #[test]
    fn both_public_registries_name_the_same_provider() {
        let tofu: ProviderConfigAddr =
            r#"module.m.provider["registry.opentofu.org/hashicorp/null"].x"#.parse().unwrap();
        let written = r#"module.m.provider["registry.terraform.io/hashicorp/null"].x"#;
        assert_eq!(tofu.to_string(), written);
    }

    #[test]
    fn a_target_without_a_key_contains_every_instance() {
        let contains = |target: &str, instance: &str| {
            target.parse::<Target>().unwrap().contains(&instance.parse().unwrap())
        };
        assert!(contains("module.m", "module.m[1].module.n.a.b"));
        assert!(contains("a.b", "a.b[\"k\"]"));
        assert!(!contains("module.m[0]", "module.m[1].a.b"));
        assert!(!contains("a.b", "module.m.a.b"));
    }
}
