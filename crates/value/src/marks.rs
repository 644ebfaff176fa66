//! Marks, which travel with a value into everything derived from it.

use std::ops::{BitAnd, BitOr, BitOrAssign};

use crate::{Kind, Path, Step, Value};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Marks(u8);

impl Marks {
    pub const NONE: Marks = Marks(0);
    pub const SENSITIVE: Marks = Marks(1);
    pub const EPHEMERAL: Marks = Marks(2);
    /// Hides a value from display as `SENSITIVE` does, but has no meaning in the language.
    pub const CONCEALED: Marks = Marks(4);
    /// The marks that keep a value from being shown.
    pub const HIDDEN: Marks = Marks(Marks::SENSITIVE.0 | Marks::CONCEALED.0);
    pub const ALL: Marks = Marks(Marks::HIDDEN.0 | Marks::EPHEMERAL.0);

    pub fn contains(self, other: Marks) -> bool {
        self & other == other
    }

    pub fn intersects(self, other: Marks) -> bool {
        !(self & other).is_empty()
    }

    pub fn without(self, other: Marks) -> Marks {
        Marks(self.0 & !other.0)
    }

    pub fn is_empty(self) -> bool {
        self == Marks::NONE
    }

    pub fn is_hidden(self) -> bool {
        self.intersects(Marks::HIDDEN)
    }
}

impl BitOr for Marks {
    type Output = Marks;

    fn bitor(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }
}

impl BitAnd for Marks {
    type Output = Marks;

    fn bitand(self, other: Marks) -> Marks {
        Marks(self.0 & other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Marks) {
        self.0 |= other.0;
    }
}

/// The union of several sets of marks.
impl FromIterator<Marks> for Marks {
    fn from_iter<I: IntoIterator<Item = Marks>>(marks: I) -> Marks {
        marks.into_iter().fold(Marks::NONE, BitOr::bitor)
    }
}

impl Value {
    /// The marks on the value itself.
    pub fn marks(&self) -> Marks {
        self.marks
    }

    /// The marks on the value and on anything inside it.
    pub fn deep_marks(&self) -> Marks {
        self.marks | self.summary().marks
    }

    #[must_use]
    pub fn marked(mut self, marks: Marks) -> Value {
        self.marks |= marks;
        self
    }

    /// Without the marks on the value itself; those inside stay.
    pub fn unmarked(&self) -> Value {
        Value::new(self.kind().clone())
    }

    /// Without `marks` at any depth.
    pub fn without_marks(&self, marks: Marks) -> Value {
        let mut value = match self.summary().marks.intersects(marks) {
            true => self.map_children(|child| child.without_marks(marks)),
            false => self.clone(),
        };
        value.marks = value.marks.without(marks);
        value
    }

    /// Without any mark at any depth.
    pub fn plain(&self) -> Value {
        self.without_marks(Marks::ALL)
    }

    /// The outermost places that have any of `marks`.
    pub fn marked_paths(&self, marks: Marks) -> Vec<Path> {
        let mut found = Vec::new();
        self.find_marks(marks, &mut Vec::new(), &mut found);
        found
    }

    fn find_marks(&self, marks: Marks, here: &mut Vec<Step>, found: &mut Vec<Path>) {
        if self.marks.intersects(marks) {
            found.push(Path(here.clone()));
        } else if self.deep_marks().intersects(marks) {
            for (position, child) in self.children().iter().enumerate() {
                here.push(self.child_step(position));
                child.find_marks(marks, here, found);
                here.pop();
            }
        }
    }

    /// Adds `marks` at each of `paths`, skipping those that lead nowhere. A path into a set marks the set.
    #[must_use]
    pub fn mark_paths(self, paths: &[Path], marks: Marks) -> Value {
        if paths.is_empty() {
            return self;
        }
        self.mark_below(paths.iter().map(|path| &**path), marks)
    }

    fn mark_below<'a>(mut self, paths: impl Iterator<Item = &'a [Step]>, marks: Marks) -> Value {
        let mut deeper = Vec::new();
        for path in paths {
            match path.split_first() {
                Some((step, rest)) if !matches!(self.kind(), Kind::Set(_)) => {
                    deeper.extend(self.child_position(step).map(|position| (position, rest)));
                }
                _ => self.marks |= marks,
            }
        }
        if deeper.is_empty() {
            return self;
        }
        deeper.sort_by_key(|(position, _)| *position);
        let mut children = self.children().to_vec();
        for group in deeper.chunk_by(|a, b| a.0 == b.0) {
            let rests: Vec<_> = group.iter().map(|(_, rest)| *rest).collect();
            let child = &mut children[group[0].0];
            *child = child.clone().mark_below(rests.into_iter(), marks);
        }
        self.with_children(children)
    }
}
