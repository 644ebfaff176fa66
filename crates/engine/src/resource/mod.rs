//! What plan and apply both do with one resource instance.

mod ephemeral;
mod ignore;
mod marks;
mod pairing;
mod problems;
mod propose;
mod stored;

use std::sync::Arc;
use std::time::Instant;

use wardian_addr::{ProviderConfigAddr, ResourceInstance};
use wardian_functions::Clock;
use wardian_lang::ResourceBlock;
use wardian_plan::{Activity, Event};
use wardian_provider::{Answer, Block, Problem, Subject};
use wardian_state::ObjectAddr;
use wardian_syntax::{Diagnostic, Diagnostics, Severity};
use wardian_value::{PathError, Value, conforms};

pub use self::ephemeral::Leases;
pub use self::pairing::{Pair, group_objects, pair_up, stored_dependencies};
pub use self::problems::{diagnose, redact};
pub use self::propose::Proposal;
pub use self::stored::Known;
use crate::doubles::Responder;
use crate::graph::NodeId;
use crate::program::{ResourceNode, Template};
use crate::walk::{Attempt, Failed, Instance, Member, Phase, Place, Rule, Walk};

/// The frame of an object that no instance of a module declares. No value is found in it.
const NO_FRAME: usize = usize::MAX;

/// One object, or one instance that should have an object, with all that work on it needs.
pub struct Site<'s> {
    pub walk: &'s Walk<'s>,
    pub node: NodeId,
    pub resource: &'s ResourceNode<'s>,
    pub addr: ObjectAddr,
    pub instance: Instance,
}

pub trait HasValue {
    fn value(&self) -> &Value;
}

impl HasValue for Value {
    fn value(&self) -> &Value {
        self
    }
}

impl<'s> Site<'s> {
    pub fn declared(
        walk: &'s Walk<'s>,
        node: NodeId,
        resource: &'s ResourceNode<'s>,
        instance: Instance,
    ) -> Self {
        let addr = ResourceInstance {
            module: walk.frames(walk.program.nodes[node].module)[instance.frame].addr.clone(),
            resource: resource.addr.resource.clone(),
            key: instance.member.key.clone(),
        }
        .into();
        Self { walk, node, resource, addr, instance }
    }

    /// An object that is dealt with by what the state says of it, and not by its configuration.
    pub fn stored(
        walk: &'s Walk<'s>,
        node: NodeId,
        resource: &'s ResourceNode<'s>,
        addr: ObjectAddr,
    ) -> Self {
        let instance =
            Instance { frame: NO_FRAME, member: Member::of_key(&addr.instance.key), memo: None };
        Self { walk, node, resource, addr, instance }
    }

    pub fn is_declared(&self) -> bool {
        self.instance.frame != NO_FRAME
    }

    pub fn block(&self) -> Option<&'s ResourceBlock> {
        self.resource.block()
    }

    fn template(&self) -> Option<&'s Template> {
        self.resource.declared.as_ref().map(|(_, template)| template)
    }

    pub fn schema(&self) -> &'s Block {
        &self.resource.schema.block
    }

    pub fn null(&self) -> Value {
        Value::null(self.schema().ty().clone())
    }

    pub fn unknown(&self) -> Value {
        Value::unknown(self.schema().ty().clone())
    }

    pub fn place<'p>(&'p self, this: Option<&'p Value>) -> Place<'p> {
        let Instance { frame, member, memo } = &self.instance;
        let place = self.walk.place(self.node, *frame);
        let module = self.resource.removed.map_or(place.module, |(module, _)| module);
        Place { module, member: Some(member), this, memo: memo.as_deref(), ..place }
    }

    pub fn subject(&self) -> Subject<'s> {
        let ResourceNode { addr, origin, meta, .. } = self.resource;
        Subject {
            mode: addr.resource.mode(),
            type_name: addr.resource.type_name(),
            origin,
            meta: meta.as_ref(),
        }
    }

    /// Fails once the run is stopping, so that no more calls start.
    pub fn provider(&self) -> Attempt<Responder<'s>> {
        if self.walk.is_stopping() {
            return Err(Failed);
        }
        let double = self.walk.context.plugins.doubles().and_then(|doubles| {
            doubles.provider(&self.addr.instance, self.provider_addr(), &self.resource.schema)
        });
        match double {
            Some(double) => Ok(Responder::Double(double)),
            None => self.walk.provider(self.resource.provider).map(Responder::Real),
        }
    }

    pub fn provider_addr(&self) -> &'s Arc<ProviderConfigAddr> {
        &self.walk.program.provider_of(self.resource).addr
    }

    /// Checks the preconditions, then evaluates the block's arguments.
    pub fn config(&self) -> Attempt<Value> {
        self.check_preconditions()?;
        let is_stored = self.resource.mode() != wardian_addr::Mode::Ephemeral;
        self.place(None).eval_body(self.template().ok_or(Failed)?, is_stored)
    }

    pub fn check_preconditions(&self) -> Attempt<()> {
        let conditions = self.block().map_or(&[][..], |block| &block.lifecycle.preconditions);
        self.place(None).check(conditions, Rule::Precondition)
    }

    pub fn check_postconditions(&self, value: &Value) -> Attempt<()> {
        let conditions = self.block().map_or(&[][..], |block| &block.lifecycle.postconditions);
        self.place(Some(value)).check(conditions, Rule::Postcondition)
    }

    /// Asks the provider about a configuration. An apply does not repeat the plan's warnings.
    pub fn validate(&self, config: &Value) -> Attempt<()> {
        let plugin = &self.walk.program.provider_of(self.resource).loaded.plugin;
        let (subject, plain) = (self.subject(), config.plain());
        let configured = self.walk.provider(self.resource.provider).ok();
        let mut problems = configured
            .and_then(|provider| provider.validate_configured(subject, &plain))
            .unwrap_or_else(|| plugin.validate(subject, &plain));
        problems.retain(|it| it.is_error() || !matches!(self.walk.clock, Clock::Applying(_)));
        self.accept_problems(problems, &[config])
    }

    pub fn read_data(&self, config: &Value) -> Attempt<Value> {
        self.validate(config)?;
        let provider = self.provider()?;
        self.during(Activity::Read, &self.null(), || {
            let is_real = matches!(provider, Responder::Real(_));
            let answer = match is_real && self.provider_addr().provider.is_terraform() {
                true => crate::builtin::remote_state(
                    self.walk.context.remote_states,
                    self.resource.origin,
                    &self.addr.instance,
                    config,
                )
                .into(),
                false => provider.read_data(self.subject(), &config.plain()),
            };
            let value = self.accept(answer, &[config])?;
            self.check_complete(&value)?;
            Ok(self.conceal_echoes(self.marked_like(value, config), config))
        })
    }

    /// Tells the observer of the start and the end of `work`, which gives the object's new value.
    pub fn during<T: HasValue>(
        &self,
        activity: Activity,
        before: &Value,
        work: impl FnOnce() -> Attempt<T>,
    ) -> Attempt<T> {
        self.observe(Event::Started(activity, before));
        let start = Instant::now();
        let result = work();
        self.observe(match &result {
            Ok(after) => Event::Finished(activity, after.value(), start.elapsed()),
            Err(Failed) => Event::Failed(activity, start.elapsed()),
        });
        result
    }

    pub fn observe(&self, event: Event<'_>) {
        self.walk.context.observer.observe(&self.addr, event);
    }

    pub fn report(&self, found: impl Into<Diagnostics>) -> Failed {
        let mut found = found.into();
        for diagnostic in found.iter_mut() {
            diagnostic.span = diagnostic.span.or(self.block().map(|block| block.span));
            diagnostic.address = Some(self.addr.instance.to_string());
            // A check never stops a run, not even by its data source.
            if self.block().is_some_and(|it| it.check.is_some())
                && self.walk.phase != Phase::Validate
            {
                diagnostic.severity = Severity::Warning;
            }
        }
        self.walk.report(found)
    }

    /// Reports an answer's problems, without the secrets that are in `given`.
    pub fn accept<T>(&self, answer: Answer<T>, given: &[&Value]) -> Attempt<T> {
        self.accept_problems(answer.problems, given)?;
        answer.value.ok_or_else(|| self.blame("an answer", &PathError::new("is empty")))
    }

    pub fn accept_problems(&self, problems: Vec<Problem>, given: &[&Value]) -> Attempt<()> {
        if problems.is_empty() {
            return Ok(());
        }
        let has_errors = problems.iter().any(Problem::is_error);
        let secrets: Vec<_> =
            given.iter().map(|value| self.schema().mark_sensitive(value)).collect();
        let found: Diagnostics =
            problems.into_iter().map(|it| diagnose(it, self.template(), &secrets)).collect();
        self.report(found);
        if has_errors { Err(Failed) } else { Ok(()) }
    }

    /// Reports that the provider broke its contract.
    pub fn blame(&self, what: &str, error: &PathError) -> Failed {
        let part =
            if error.path.0.is_empty() { "the object".into() } else { error.path.to_string() };
        let detail = format!(
            "{} gave {what} in which {part} {}. This is a fault in the provider; report it to its \
             authors.",
            self.provider_addr().provider,
            error.message
        );
        self.report(Diagnostic::error("Provider produced an invalid result", detail))
    }

    pub fn check_type(&self, value: &Value, what: &str) -> Attempt<()> {
        conforms(value, self.schema().ty()).map_err(|error| {
            let message = format!("does not fit the schema: {}", error.message);
            self.blame(what, &PathError { message, ..error })
        })
    }

    /// For an object that exists.
    pub fn check_complete(&self, value: &Value) -> Attempt<()> {
        self.check_type(value, "a result")?;
        if value.is_null() || !value.is_wholly_known() {
            return Err(self.blame("a result", &PathError::new("is null or partly unknown")));
        }
        Ok(())
    }
}
