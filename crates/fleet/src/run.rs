//! Runs one command in many roots, in the order of their dependencies.

use std::ffi::OsString;

use wardian_syntax::Diagnostic;

use crate::changed::touched_since;
use crate::fleet::CHANGES_PRESENT;
use crate::{Fleet, Outcome, Result};

pub struct Task<'a> {
    /// The command's name, and then its own options.
    pub words: &'a [&'a str],
    /// The user's options, which come last.
    pub passed: &'a [OsString],
    pub sequence: Sequence,
    /// It may ask questions, so the roots take turns.
    pub asks: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sequence {
    /// Until `init` has run, a root's modules and backend may well be unknown.
    AsFarAsKnown,
    ReadersLast,
    /// For destroying.
    ReadersFirst,
}

impl Fleet<'_> {
    /// With `base`, only in the roots affected by what has changed since that commit, and their
    /// dependants. `None` if there are none.
    pub fn run(&mut self, task: &Task<'_>, base: Option<&str>) -> Result<Option<Vec<Outcome>>> {
        let links = self.each(&|root| self.links(root, task.words[0]))?;
        let order = self.order(&links);
        let touched = base.map(|base| touched_since(base, self.survey, &self.roots, &links));
        let picked = touched.transpose()?.map(|touched| order.with_dependants(touched));
        let is_picked = |root| picked.as_ref().is_none_or(|picked| picked.contains(&root));
        if !(0..links.len()).any(is_picked) {
            return Ok(None);
        }
        if task.asks {
            self.jobs = 1;
        }
        let is_strict = task.sequence != Sequence::AsFarAsKnown;
        for (root, place) in order.outside.iter().filter(|(root, _)| is_strict && is_picked(*root))
        {
            self.say(*root, &format!("Reads {place}, which none of these roots keeps."));
        }
        let shows_fault = |root: usize| {
            let fault = order.faults[root].as_ref().filter(|_| is_strict);
            fault.inspect(|fault| self.say(root, fault)).is_some()
        };
        let destroys = task.sequence == Sequence::ReadersFirst;
        if destroys && (0..links.len()).filter(|root| shows_fault(*root)).count() > 0 {
            let detail = "The roots above might read any other's state, so nothing was destroyed.";
            return Err(Diagnostic::error("Cannot order the roots", detail));
        }
        let needs = if destroys { order.backwards() } else { order.forwards() };
        Ok(Some(self.schedule(&needs, &|root| {
            if !is_picked(root) {
                return Outcome::Unaffected;
            } else if shows_fault(root) {
                return Outcome::Failed;
            }
            let mut command = self.command(root, task.words);
            command.args(task.passed);
            match self.relay(root, command, task.asks) {
                Some(0) => Outcome::Done,
                Some(CHANGES_PRESENT) => Outcome::Changed,
                _ => Outcome::Failed,
            }
        })))
    }
}
