//! Whether each address that a caller's state may hold still has a home.
//!
//! How many instances a block has depends on the caller, so keys are followed by their kind. A
//! `moved` block that names one instance of many is taken to speak for all of them.

use std::collections::{BTreeSet, HashMap, HashSet};

use wardian_addr::{InstanceKey, Target};

use super::Report;
use super::modules::Modules;
use crate::Subject;
use crate::module::{Block, Callee, Instances};

/// The moves tried in one comparison, and the longest address that they may lead to. Past either,
/// an address counts as gone.
const MOVES: usize = 1_000_000;
const STEPS: usize = 2 * wardian_lang::MAX_CALL_DEPTH;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Key {
    Exact(InstanceKey),
    AnyIndex,
    AnyName,
}

const NO_KEY: Key = Key::Exact(InstanceKey::None);
const FIRST: Key = Key::Exact(InstanceKey::Index(0));

/// `module.NAME` or `TYPE.NAME`, with its key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Step {
    name: std::rc::Rc<str>,
    key: Key,
}

type Address = Vec<Step>;

struct Move {
    from: Address,
    to: Address,
}

/// One module's statements, by the names in their `from`.
#[derive(Default)]
struct Statements {
    moves: HashMap<String, Vec<Move>>,
    removed: HashSet<String>,
    /// Every call that some statement reaches into.
    entered: HashSet<String>,
}

enum Fate {
    Kept,
    Moved(Address),
    Removed,
    Gone,
}

pub(super) struct Refactoring<'a> {
    old: &'a Modules,
    new: &'a Modules,
    statements: HashMap<&'a str, Statements>,
    moves_left: usize,
}

impl<'a> Refactoring<'a> {
    pub(super) fn new(old: &'a Modules, new: &'a Modules) -> Self {
        let mut statements = HashMap::<_, Statements>::new();
        for (directory, module) in new {
            let own = statements.entry(directory.as_str()).or_default();
            for (from, to) in &module.moved {
                let (from, to) = (address_of(from), address_of(to));
                own.enter(&from);
                own.moves.entry(names(&from)).or_default().push(Move { from, to });
            }
            for from in module.removed.iter().map(address_of) {
                own.enter(&from);
                own.removed.insert(names(&from));
            }
        }
        Self { old, new, statements, moves_left: MOVES }
    }

    pub(super) fn compare(&mut self, top: &str, report: &mut Report) {
        let (old, new) = (self.old, self.new);
        let mut accounted = BTreeSet::new();
        visit_leaves(old, top, &mut Vec::new(), &mut |address, block| {
            let name = names(address);
            let it = &mut report.about(subject(block), &name);
            let now = find(new, top, address);
            match self.fate(top, address) {
                Fate::Kept => compare_sources(block, now, it),
                Fate::Moved(to) => {
                    let to = names(&to);
                    match to == name {
                        true => it.changes("moved to other instance keys"),
                        false => it.changes(format_args!("moved to {to}")),
                    }
                    accounted.insert(to);
                }
                Fate::Removed => it.changes("was removed, with a removed block"),
                Fate::Gone if now.is_none() => it.breaks("is gone, with no moved or removed block"),
                Fate::Gone => it.breaks(format_args!(
                    "{}, with no moved block",
                    self.rekeying(top, address).unwrap_or_else(|| "has other instances".into())
                )),
            }
            accounted.insert(name);
        });
        visit_leaves(new, top, &mut Vec::new(), &mut |address, block| {
            let name = names(address);
            if !accounted.contains(&name) {
                report.about(subject(block), &name).adds("is new");
            }
        });
        for (from, to) in old[top].moved.difference(&new[top].moved) {
            if matches!(self.fate(top, &address_of(from)), Fate::Gone) {
                report.about(Subject::Module, "").changes(format_args!(
                    "no longer moves {from} to {to}, which matters to callers who skip releases"
                ));
            }
        }
    }

    /// Follows every chain of moves until one ends at an address that exists or is removed.
    fn fate(&mut self, top: &str, start: &[Step]) -> Fate {
        if self.exists(top, start) {
            return Fate::Kept;
        }
        let (mut pending, mut seen) = (vec![start.to_vec()], HashSet::new());
        while let Some(address) = pending.pop() {
            if self.exists(top, &address) {
                return Fate::Moved(address);
            }
            let mut directory = Some(top);
            for depth in 0..address.len() {
                let Some(here) = directory else { break };
                let (statements, rest) = (&self.statements[here], &address[depth..]);
                if statements.entered.contains(&names(rest)) {
                    // The contents of this call are not known, and the author has seen to some.
                    return Fate::Removed;
                }
                for from in (1..=rest.len()).map(|length| names(&rest[..length])) {
                    if statements.removed.contains(&from) {
                        return Fate::Removed;
                    }
                    for statement in statements.moves.get(&from).into_iter().flatten() {
                        let Some(left) = self.moves_left.checked_sub(rest.len()) else {
                            return Fate::Gone;
                        };
                        self.moves_left = left;
                        let moved =
                            statement.apply(rest).map(|to| [&address[..depth], &to].concat());
                        pending.extend(
                            moved.filter(|to| to.len() <= STEPS && seen.insert(to.clone())),
                        );
                    }
                }
                directory = self.new[here].blocks.get(&*rest[0].name).and_then(Block::directory);
            }
        }
        Fate::Gone
    }

    fn exists(&self, top: &str, address: &[Step]) -> bool {
        let mut module = &self.new[top];
        for step in address {
            let Some(block) = module.blocks.get(&*step.name) else { return false };
            match block.directory() {
                _ if !holds(block, &step.key) => return false,
                Some(directory) => module = &self.new[directory],
                // What is in another package cannot be checked.
                None => return true,
            }
        }
        true
    }

    /// Names the step of an address whose keys are now of another kind.
    fn rekeying(&self, top: &str, address: &[Step]) -> Option<String> {
        (1..=address.len()).find_map(|length| {
            let (start, step) = (&address[..length], &address[length - 1]);
            let (old, new) = find(self.old, top, start).zip(find(self.new, top, start))?;
            let place =
                if length < address.len() { format!(" at {}", step.name) } else { "".into() };
            let change = format!("went from {} to {}{place}", old.instances, new.instances);
            (!holds(new, &step.key)).then_some(change)
        })
    }
}

fn compare_sources(old: &Block, new: Option<&Block>, it: &mut super::About<'_>) {
    use Callee::External;
    match (&old.calls, new.map(|block| &block.calls)) {
        (_, None) => it.changes("is now inside another package, which was not checked"),
        (old, Some(new)) if old == new => {}
        (
            Some(External { source, version: Some(old), .. }),
            Some(Some(External { source: same, version: Some(new), .. })),
        ) if source == same => it.changes(format_args!("asks for version {new:?}, not {old:?}")),
        _ => it.changes("has another source or version"),
    }
}

impl Statements {
    fn enter(&mut self, from: &[Step]) {
        self.entered.extend((1..from.len().min(STEPS)).map(|length| names(&from[..length])));
    }
}

impl Move {
    /// Where this statement takes an address that begins with the names of its `from`.
    fn apply(&self, address: &[Step]) -> Option<Address> {
        let (last, mut to) = (self.from.len().checked_sub(1)?, self.to.clone());
        let end = to.last_mut()?;
        // With no key at either end, it moves a whole block and each instance keeps its key.
        let is_whole = self.from[last].key == NO_KEY && end.key == NO_KEY;
        if is_whole {
            end.key = address[last].key.clone();
        }
        let compared = &self.from[..if is_whole { last } else { last + 1 }];
        let matches = compared.iter().zip(address).all(|(from, step)| step.key.covers(&from.key));
        to.extend_from_slice(&address[last + 1..]);
        matches.then_some(to)
    }
}

impl Key {
    fn of(instances: Instances) -> Self {
        match instances {
            Instances::Single => NO_KEY,
            Instances::Switched => FIRST,
            Instances::Count => Self::AnyIndex,
            Instances::ForEach => Self::AnyName,
        }
    }

    fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::AnyIndex, Self::Exact(InstanceKey::Index(_)))
            | (Self::AnyName, Self::Exact(InstanceKey::Key(_))) => true,
            _ => self == other,
        }
    }
}

/// Whether an object with this key can stay in `block`.
fn holds(block: &Block, key: &Key) -> bool {
    // Every client moves a resource between no key and [0] unasked. Not every one moves a module.
    let is_resource = block.calls.is_none();
    match block.instances {
        Instances::Single => *key == NO_KEY || (is_resource && *key == FIRST),
        Instances::Switched | Instances::Count => {
            Key::AnyIndex.covers(key) || (is_resource && *key == NO_KEY)
        }
        Instances::ForEach => Key::AnyName.covers(key),
    }
}

/// Visits each resource, and each call to another package. Reading has bounded how many there are.
fn visit_leaves(
    modules: &Modules,
    directory: &str,
    address: &mut Address,
    visit: &mut dyn FnMut(&[Step], &Block),
) {
    for (name, block) in &modules[directory].blocks {
        address.push(Step { name: name.as_str().into(), key: Key::of(block.instances) });
        match block.directory() {
            Some(callee) => visit_leaves(modules, callee, address, visit),
            None => visit(address, block),
        }
        address.pop();
    }
}

/// The block that has these names, whatever its keys.
fn find<'a>(modules: &'a Modules, top: &str, address: &[Step]) -> Option<&'a Block> {
    let (last, calls) = address.split_last()?;
    let mut module = &modules[top];
    for call in calls {
        module = &modules[module.blocks.get(&*call.name)?.directory()?];
    }
    module.blocks.get(&*last.name)
}

fn subject(block: &Block) -> Subject {
    if block.calls.is_some() { Subject::ModuleCall } else { Subject::Resource }
}

fn address_of(target: &Target) -> Address {
    let step =
        |name: String, key: &InstanceKey| Step { name: name.into(), key: Key::Exact(key.clone()) };
    let calls = target.module().steps().iter();
    let mut address: Address =
        calls.map(|it| step(format!("module.{}", it.call), &it.key)).collect();
    if let Target::Resource(instance) = target {
        address.push(step(instance.resource.to_string(), &instance.key));
    }
    address
}

fn names(address: &[Step]) -> String {
    address.iter().map(|step| &*step.name).collect::<Vec<_>>().join(".")
}
