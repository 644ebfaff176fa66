//! The processes of one provider. A command needs one for each configuration, and no more.

use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;
use wardian_provider::Problem;
use wardian_value::Value;

use crate::Program;
use crate::process::Process;

pub struct Pool {
    program: Program,
    slots: Mutex<Vec<Slot>>,
}

struct Slot {
    process: Arc<Process>,
    /// What it was last configured with.
    config: Option<Value>,
    /// Shared with a [`Loan`] while there is one.
    token: Arc<()>,
}

/// A process that no other configuration is given until this is dropped.
pub struct Loan {
    process: Arc<Process>,
    _token: Arc<()>,
}

impl Deref for Loan {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl Slot {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.token) == 1
    }

    /// A process remembers its configuration, so only the same one can be given to it again.
    fn suits(&self, config: &Value) -> bool {
        let is_same = |earlier: &Value| earlier == config && config.is_wholly_known();
        self.is_idle() && !self.process.is_spent() && self.config.as_ref().is_none_or(is_same)
    }

    fn may_be_wanted(&self) -> bool {
        self.config.as_ref().is_some_and(|config| self.suits(config))
    }
}

impl Pool {
    pub fn new(program: Program) -> Self {
        Self { program, slots: Mutex::default() }
    }

    /// For calls that need no configuration.
    pub fn any(&self) -> Result<Arc<Process>, Problem> {
        let mut slots = self.slots.lock();
        if slots.is_empty() {
            slots.push(self.start()?);
        }
        Ok(slots[0].process.clone())
    }

    pub fn lend(&self, config: &Value) -> Result<Loan, Problem> {
        let mut slots = self.slots.lock();
        let slot = match slots.iter().position(|slot| slot.suits(config)) {
            Some(at) => &mut slots[at],
            None => {
                // The new process takes an idle one's place, so that they do not pile up.
                let idle = (0..slots.len()).filter(|&at| slots[at].is_idle());
                if let Some(at) = idle.min_by_key(|&at| slots[at].may_be_wanted()) {
                    slots.remove(at);
                }
                slots.push_mut(self.start()?)
            }
        };
        slot.config = Some(config.clone());
        Ok(Loan { process: slot.process.clone(), _token: slot.token.clone() })
    }

    fn start(&self) -> Result<Slot, Problem> {
        let process = Arc::new(Process::start(&self.program)?);
        Ok(Slot { process, config: None, token: Arc::default() })
    }
}
