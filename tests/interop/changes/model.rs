//! A configuration that is easy to change at random, and its text.

use std::fmt::Write;

#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Once,
    Count(usize),
    /// The first `n` of a few keys, from an offset.
    Each(usize, usize),
}

const KEYS: [&str; 5] = ["a", "b", "c", "d", "e"];

impl Repeat {
    fn argument(self) -> String {
        match self {
            Self::Once => String::new(),
            Self::Count(n) => format!("  count = {n}\n"),
            Self::Each(offset, n) => {
                format!("  for_each = toset({:?})\n", &KEYS[offset..offset + n])
            }
        }
    }

    /// The index of the first instance, as it is written in an address.
    pub fn first_key(self) -> Option<String> {
        match self {
            Self::Once => Some(String::new()),
            Self::Count(0) | Self::Each(_, 0) => None,
            Self::Count(_) => Some("[0]".into()),
            Self::Each(offset, _) => Some(format!("[{:?}]", KEYS[offset])),
        }
    }

    fn collect(self, block: &str, attribute: &str) -> String {
        match self {
            Self::Once => format!("{block}.{attribute}"),
            Self::Count(_) => format!("{block}[*].{attribute}"),
            Self::Each(..) => format!("[for it in {block} : it.{attribute}]"),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Input,
    Trigger,
    DependsOn,
    ReplaceTriggeredBy,
}

#[derive(Clone)]
pub struct Block {
    /// Stays the same through renames.
    pub id: usize,
    pub name: String,
    pub in_module: bool,
    pub repeat: Repeat,
    pub label: usize,
    pub revision: usize,
    /// To blocks that come earlier.
    pub links: Vec<(Link, usize)>,
    pub create_before_destroy: bool,
    pub ignores_input: bool,
    pub is_sensitive: bool,
    pub fails: bool,
}

/// Root blocks before `split` can feed the module, and the rest can read it.
pub struct Model {
    pub blocks: Vec<Block>,
    pub module: Repeat,
    pub split: usize,
    pub refactoring: [String; 2],
}

impl Block {
    pub fn address(&self) -> String {
        format!("terraform_data.{}", self.name)
    }
}

impl Model {
    pub fn files(&self) -> String {
        let ids = |keep: &dyn Fn(&Block) -> bool| {
            let kept = self.blocks.iter().filter(|block| keep(block));
            kept.map(|block| block.repeat.collect(&block.address(), "id"))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let blocks = |in_module| -> String {
            let own = self.blocks.iter().filter(|block| block.in_module == in_module);
            own.map(|block| self.block(block)).collect::<String>()
                + &self.refactoring[usize::from(in_module)]
        };
        format!(
            "-- main.tf --\n{}module \"m\" {{\n  source = \"./m\"\n{}  given = [{}]\n}}\n\
             output \"ids\" {{ value = [{}] }}\n\n\
             -- m/main.tf --\nvariable \"given\" {{}}\n{}output \"ids\" {{ value = [{}] }}\n\n",
            blocks(false),
            self.module.argument(),
            ids(&|block| !block.in_module && block.id < self.split),
            ids(&|block| !block.in_module),
            blocks(true),
            ids(&|block| block.in_module),
        )
    }

    fn block(&self, block: &Block) -> String {
        let linked = |kind: Link| {
            let ids = block.links.iter().filter(move |(link, _)| *link == kind);
            ids.filter_map(|(_, id)| self.blocks.iter().find(|other| other.id == *id))
        };
        let read = |other: &Block| match (block.in_module, other.in_module) {
            (true, false) => "var.given".into(),
            (false, true) if block.id >= self.split => self.module.collect("module.m", "ids"),
            (false, true) => "null".into(),
            _ => other.repeat.collect(&other.address(), "id"),
        };
        let list = |first: String, kind| {
            [first].into_iter().chain(linked(kind).map(read)).collect::<Vec<_>>().join(", ")
        };
        let beside = |kind| {
            let neighbours = linked(kind).filter(|other| other.in_module == block.in_module);
            // The stock clients fail on a trigger with no instances, which Wardian accepts.
            let usable =
                neighbours.filter(|it| kind == Link::DependsOn || it.repeat.first_key().is_some());
            usable.map(Block::address).collect::<Vec<_>>().join(", ")
        };
        let label = if block.is_sensitive {
            format!("sensitive({})", block.label)
        } else {
            block.label.to_string()
        };
        let mut text =
            format!("resource \"terraform_data\" {:?} {{\n{}", block.name, block.repeat.argument());
        let mut line =
            |is_wanted: bool, line: &str| _ = is_wanted.then(|| writeln!(text, "  {line}"));
        line(true, &format!("input = [{}]", list(label, Link::Input)));
        line(
            true,
            &format!("triggers_replace = [{}]", list(block.revision.to_string(), Link::Trigger)),
        );
        line(
            !beside(Link::DependsOn).is_empty(),
            &format!("depends_on = [{}]", beside(Link::DependsOn)),
        );
        line(block.fails, "provisioner \"local-exec\" { command = \"exit 1\" }");
        line(true, "lifecycle {");
        line(block.create_before_destroy, "  create_before_destroy = true");
        line(block.ignores_input, "  ignore_changes = [input]");
        let triggers = beside(Link::ReplaceTriggeredBy);
        line(!triggers.is_empty(), &format!("  replace_triggered_by = [{triggers}]"));
        line(true, "}");
        text + "}\n"
    }
}
