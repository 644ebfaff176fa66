//! From declarations to chains of methods. Only what some kind of file uses is evaluated.

use std::collections::BTreeMap;
use std::sync::Arc;

use wardian_functions::{CallError, Host};
use wardian_lang::decoder::{Decoder, Parts, Shape};
use wardian_lang::{Scope, eval};
use wardian_syntax::{
    Access, Block, Diagnostic, Diagnostics, Expr, Sources, Span, Traversal, suggest,
};
use wardian_value::{Type, Value, convert};

use super::{Declared, ENVIRONMENT_VARIABLE, Target};
use crate::Encryption;
use crate::chain::{Chain, Method};
use crate::gcm::KEY_LENGTHS;
use crate::keys::KeyProvider;

const AES_GCM: Shape = Shape { attributes: &["keys", "aad"], blocks: &[] };
const UNENCRYPTED: Shape = Shape { attributes: &[], blocks: &[] };

pub(super) struct Evaluator<'a> {
    declared: &'a Declared,
    scope: BlockScope<'a>,
    pub decoder: Decoder<'a>,
    /// `None` for one that has failed.
    pub providers: BTreeMap<String, Option<Arc<KeyProvider>>>,
    /// The providers that are being evaluated, each for the one before it.
    pub waiting: Vec<String>,
    /// A plan holds the configuration and its variables, and so would hold a secret of these keys.
    pub plan_holds_secret: bool,
    /// Those that encrypt, in the order of their first use.
    methods: Vec<Arc<Method>>,
}

impl Declared {
    /// `scope` gives the root module's variables and locals.
    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Encryption, Diagnostics> {
        let mut evaluator = Evaluator {
            declared: self,
            scope: BlockScope(scope),
            decoder: Decoder::new(scope.sources()),
            providers: BTreeMap::new(),
            waiting: Vec::new(),
            plan_holds_secret: false,
            methods: Vec::new(),
        };
        let mut chain = |target: &Option<Target>| evaluator.chain(target.as_ref()?).map(Arc::new);
        let (plan, state) = (chain(&self.plan), chain(&self.state));
        let remote_default = chain(&self.remote_default);
        let remotes = self.remotes.iter();
        let remotes = remotes.filter_map(|(name, it)| Some((name.clone(), chain(it)?))).collect();
        let plan = evaluator.for_plans(plan, state.as_deref());
        let diagnostics = evaluator.decoder.diagnostics;
        match diagnostics.has_errors() {
            true => Err(diagnostics),
            false => Ok(Encryption { state, plan, remote_default, remotes }),
        }
    }
}

impl<'a> Evaluator<'a> {
    /// A plan holds the state, the configuration and the variables. It is encrypted with a method
    /// that is at hand wherever it would otherwise give away an encrypted state or a passphrase.
    fn for_plans(&self, asked: Option<Arc<Chain>>, state: Option<&Chain>) -> Option<Arc<Chain>> {
        let needs_cover = match &asked {
            Some(chain) => !chain.encrypts() && self.plan_holds_secret,
            None => state.is_some_and(Chain::encrypts) || self.plan_holds_secret,
        };
        if !needs_cover {
            return asked;
        }
        let methods = self.methods.iter().cloned().map(Some).chain([None]).collect();
        Some(Arc::new(Chain { methods }))
    }

    fn chain(&mut self, target: &Target) -> Option<Chain> {
        let Some(first) = &target.method else {
            let detail = format!(
                "This block needs a method, as in `method = method.aes_gcm.main`. Set it here or \
                 in {ENVIRONMENT_VARIABLE}."
            );
            self.decoder.error(target.span, "Missing encryption method", detail);
            return None;
        };
        let mut methods = Vec::new();
        for expr in [first].into_iter().chain(&target.fallbacks) {
            let reference = expr.as_traversal().filter(|it| it.steps.len() == 2);
            let address = reference.and_then(|it| address(&it)).unwrap_or_default();
            let block = self.declared("method", &address, expr.span())?;
            if block.labels[0] != "unencrypted" {
                methods.push(Some(self.aes_gcm(address, block)?));
                continue;
            }
            self.decoder.closed_body(&block.body, block.span, &UNENCRYPTED);
            if target.enforced {
                let detail = "Encryption is enforced here, so no file may be read or written \
                              unencrypted. Remove this method.";
                self.decoder.error(expr.span(), "Unencrypted method is forbidden", detail);
            }
            methods.push(None);
        }
        Some(Chain { methods })
    }

    fn aes_gcm(&mut self, address: String, block: &Block) -> Option<Arc<Method>> {
        if let Some(known) = self.methods.iter().find(|method| method.address == address) {
            return Some(known.clone());
        }
        let parts = self.decoder.closed_body(&block.body, block.span, &AES_GCM);
        let expr = self.decoder.required(&parts, "keys")?;
        let keys = self.keys(expr)?;
        if !KEY_LENGTHS.contains(&keys.key_length()) {
            let detail = format!(
                "aes_gcm needs a key of 16, 24 or 32 bytes, and this one has {}. Set key_length.",
                keys.key_length()
            );
            self.decoder.error(expr.span(), "Invalid key length", detail);
        }
        let aad = self.setting(&parts, "aad", "a list of numbers from 0 to 255", bytes);
        let method = Arc::new(Method { address, keys, aad: aad.unwrap_or_default() });
        self.methods.push(method.clone());
        Some(method)
    }

    /// The `key_provider` or `method` block at `address`, which a reference at `span` names.
    pub fn declared(&mut self, kind: &str, address: &str, span: Span) -> Option<&'a Block> {
        let blocks = &self.declared.blocks;
        let block = blocks.get(address).filter(|block| block.kind == kind);
        if block.is_none() {
            let detail = format!(
                "This must name a {kind} block of the encryption block or of \
                 {ENVIRONMENT_VARIABLE}, as in {kind}.TYPE.NAME.{}",
                suggest(address, blocks.keys().map(String::as_str))
            );
            self.decoder.error(span, format!("Reference to undeclared {kind}"), detail);
        }
        block
    }

    pub fn value(&mut self, expr: &Expr) -> Option<Value> {
        let value = self.decoder.report(eval(expr, &self.scope))?;
        if !value.is_wholly_known() {
            let detail = "A key must be found again later, so its settings cannot change by run.";
            self.decoder.error(expr.span(), "Value not available yet", detail);
            return None;
        }
        Some(value.plain())
    }

    /// `None` if it is not set, or after an error. No message shows the value.
    pub fn setting<T>(
        &mut self,
        parts: &Parts,
        name: &str,
        expected: &str,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Option<T> {
        let expr = parts.expr(name)?;
        let setting = read(&self.value(expr).filter(|value| !value.is_null())?);
        if setting.is_none() {
            let detail = format!("{name} must be {expected}.");
            self.decoder.error(expr.span(), "Invalid encryption setting", detail);
        }
        setting
    }
}

pub(super) fn text(value: &Value) -> Option<String> {
    convert(value, &Type::String).ok()?.as_str().map(str::to_owned)
}

pub(super) fn integer<T: TryFrom<i64>>(value: &Value) -> Option<T> {
    convert(value, &Type::Number).ok()?.as_number()?.to_i64()?.try_into().ok()
}

pub(super) fn bytes(value: &Value) -> Option<Vec<u8>> {
    value.elements()?.iter().map(integer).collect()
}

/// The root of a reference and its first two steps.
fn address(traversal: &Traversal) -> Option<String> {
    let name = |place: usize| match &traversal.steps.get(place)?.access {
        Access::Attr(name) => Some(name.as_str()),
        Access::Index(key) => key.as_str(),
    };
    Some(format!("{}.{}.{}", traversal.root, name(0)?, name(1)?))
}

/// A reference to a key provider evaluates to its address, which is also how JSON spells one.
struct BlockScope<'a>(&'a dyn Scope);

impl Scope for BlockScope<'_> {
    fn resolve(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        match (traversal.root.as_str(), address(traversal)) {
            ("key_provider", Some(address)) => Ok((Value::string(address), 2)),
            ("var" | "local" | "path" | "terraform" | "tofu", _) => self.0.resolve(traversal),
            // It is not quoted, since a stray `${` makes a reference of part of a passphrase.
            _ => {
                let detail = "The encryption block can refer only to variables, locals and \
                              key_provider.TYPE.NAME. In a string, write $${ for a literal ${.";
                Err(Diagnostic::error("Invalid reference", detail).at(traversal.span))
            }
        }
    }

    fn host(&self) -> &dyn Host {
        self.0.host()
    }

    fn sources(&self) -> &Sources {
        self.0.sources()
    }

    fn call_provider(
        &self,
        name: &str,
        function: &str,
        args: &[Value],
    ) -> Result<Value, CallError> {
        self.0.call_provider(name, function, args)
    }
}
