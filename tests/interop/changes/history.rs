//! Makes a scenario, without observations, from a seed.

use std::fmt::Write;

use fastrand::Rng;

use super::model::{Block, Link, Model, Repeat};

const ROUNDS: usize = 5;

struct History {
    rng: Rng,
    model: Model,
    names: usize,
}

pub fn generate(seed: u64) -> String {
    let model = Model {
        blocks: Vec::new(),
        module: Repeat::Once,
        split: 2,
        refactoring: Default::default(),
    };
    let mut history = History { rng: Rng::with_seed(seed), model, names: 0 };
    history.model.module = history.repeat();
    (0..5).for_each(|_| history.add());
    let mut scenario = format!("The history of seed {seed}.\n\n");
    for round in 0..ROUNDS {
        let options = if round == 0 { String::new() } else { history.change() };
        _ = write!(scenario, "{}$ deploy{options}\n$ tfstate\n", history.model.files());
    }
    scenario + "$ deploy -destroy\n$ tfstate\n"
}

impl History {
    fn one_in(&mut self, n: usize) -> bool {
        self.rng.usize(..n) == 0
    }

    fn repeat(&mut self) -> Repeat {
        match self.rng.usize(..4) {
            0 => Repeat::Count(self.rng.usize(..3)),
            1 => Repeat::Each(self.rng.usize(..3), self.rng.usize(..3)),
            _ => Repeat::Once,
        }
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("r{}", self.names)
    }

    fn links(&mut self, id: usize) -> Vec<(Link, usize)> {
        let kinds =
            [Link::Input, Link::Input, Link::Trigger, Link::DependsOn, Link::ReplaceTriggeredBy];
        let count = self.rng.usize(..3).min(id);
        (0..count).map(|_| (kinds[self.rng.usize(..kinds.len())], self.rng.usize(..id))).collect()
    }

    fn add(&mut self) {
        let id = self.model.blocks.last().map_or(0, |block| block.id + 1);
        let block = Block {
            id,
            name: self.name(),
            in_module: self.one_in(3),
            repeat: self.repeat(),
            label: 0,
            revision: 0,
            links: self.links(id),
            create_before_destroy: self.one_in(4),
            ignores_input: self.one_in(8),
            is_sensitive: false,
            fails: false,
        };
        self.model.blocks.push(block);
    }

    /// Makes a few edits, and gives the options to deploy them with.
    fn change(&mut self) -> String {
        self.model.refactoring = Default::default();
        self.model.blocks.iter_mut().for_each(|block| block.fails = false);
        let module_before = self.model.module;
        let mut untouched: Vec<_> = self.model.blocks.iter().map(|block| block.id).collect();
        self.rng.shuffle(&mut untouched);
        for id in untouched.into_iter().take(self.rng.usize(1..4)) {
            let at =
                self.model.blocks.iter().position(|block| block.id == id).expect("it is untouched");
            self.edit(at);
        }
        let block = &self.model.blocks[self.rng.usize(..self.model.blocks.len())];
        let module = if block.in_module {
            self.model.module.first_key().map(|key| format!("module.m{key}."))
        } else {
            Some(String::new())
        };
        let (Some(module), Some(key)) = (module, block.repeat.first_key()) else {
            return String::new();
        };
        let address = module + &block.address();
        // The stock clients also want the old address of whatever has moved to be targeted, and
        // delete a targeted block's objects from every module instance that has gone.
        let may_target = self.model.refactoring.iter().all(String::is_empty)
            && self.model.module == module_before;
        match self.rng.usize(..10) {
            0 => format!(" '-replace={address}{key}'"),
            1 if may_target => format!(" '-target={address}'"),
            2 if may_target => format!(" -destroy '-target={address}'"),
            _ => String::new(),
        }
    }

    fn edit(&mut self, at: usize) {
        let mut block = self.model.blocks[at].clone();
        let (from, side) = (block.address(), usize::from(block.in_module));
        match self.rng.usize(..14) {
            0 => self.add(),
            1 if self.model.blocks.len() > 2 => {
                self.model.blocks.remove(at);
                if self.one_in(3) {
                    let forget = format!(
                        "removed {{\n  from = {from}\n  lifecycle {{ destroy = false }}\n}}\n"
                    );
                    self.model.refactoring[side] += &forget;
                }
                return;
            }
            2 => {
                block.name = self.name();
                if !self.one_in(4) {
                    self.model.refactoring[side] +=
                        &format!("moved {{\n  from = {from}\n  to = {}\n}}\n", block.address());
                }
            }
            3 | 4 => block.repeat = self.repeat(),
            5 => self.model.module = self.repeat(),
            6 => block.links = self.links(block.id),
            7 => block.create_before_destroy ^= true,
            8 => block.is_sensitive ^= true,
            9 => (block.fails, block.revision) = (true, block.revision + 1),
            10 | 11 => block.revision += 1,
            _ => block.label += 1,
        }
        self.model.blocks[at] = block;
    }
}
