//! The declared type of a variable, whose object attributes may be optional and have defaults.

use std::sync::Arc;

use crate::{Fields, Kind, MAX_WEIGHT, PathError, Str, Type, Value, convert};

#[derive(Clone, PartialEq, Debug)]
pub struct Constraint {
    ty: Type,
    /// `None` when nothing inside is optional.
    shape: Option<Arc<Shape>>,
}

#[derive(Clone, PartialEq, Debug)]
pub struct AttributeConstraint {
    pub constraint: Constraint,
    pub optional: bool,
    /// Stands in for an optional attribute that is absent or null. It has been through
    /// `constraint` already.
    pub default: Option<Value>,
}

#[derive(PartialEq, Debug)]
enum Shape {
    Collection(Constraint),
    Tuple(Vec<Constraint>),
    Object(Fields<AttributeConstraint>),
}

impl From<Type> for Constraint {
    fn from(ty: Type) -> Constraint {
        Constraint { ty, shape: None }
    }
}

impl Constraint {
    pub fn list(element: Constraint) -> Constraint {
        Constraint::collection(Type::list, element)
    }

    pub fn set(element: Constraint) -> Constraint {
        Constraint::collection(Type::set, element)
    }

    pub fn map(element: Constraint) -> Constraint {
        Constraint::collection(Type::map, element)
    }

    fn collection(kind: fn(Type) -> Type, element: Constraint) -> Constraint {
        Constraint {
            ty: kind(element.ty()),
            shape: element.shape.is_some().then(|| Shape::Collection(element).into()),
        }
    }

    pub fn tuple(elements: impl IntoIterator<Item = Constraint>) -> Constraint {
        let elements: Vec<_> = elements.into_iter().collect();
        let ty = Type::tuple(elements.iter().map(Constraint::ty));
        Constraint {
            ty,
            shape: elements
                .iter()
                .any(|e| e.shape.is_some())
                .then(|| Shape::Tuple(elements).into()),
        }
    }

    pub fn object(attributes: impl IntoIterator<Item = (Str, AttributeConstraint)>) -> Constraint {
        let attributes: Fields<_> = attributes.into_iter().collect();
        let ty = attributes.map(|_, attribute| attribute.constraint.ty()).into();
        let has_optional =
            attributes.values().iter().any(|a| a.optional || a.constraint.shape.is_some());
        Constraint { ty, shape: has_optional.then(|| Shape::Object(attributes).into()) }
    }

    pub fn ty(&self) -> Type {
        self.ty.clone()
    }

    /// The constraint on each element of a list, set or map.
    pub fn element(&self) -> Option<Constraint> {
        match self.shape.as_deref() {
            Some(Shape::Collection(element)) => Some(element.clone()),
            _ => self.ty.element().cloned().map(Constraint::from),
        }
    }

    /// The constraint on each element of a tuple. Empty for any other type.
    pub fn tuple_elements(&self) -> Vec<Constraint> {
        match (self.shape.as_deref(), &self.ty) {
            (Some(Shape::Tuple(elements)), _) => elements.clone(),
            (_, Type::Tuple(types)) => types.iter().cloned().map(Constraint::from).collect(),
            _ => Vec::new(),
        }
    }

    /// The constraint on each attribute of an object.
    pub fn attributes(&self) -> Option<Fields<AttributeConstraint>> {
        if let Some(Shape::Object(attributes)) = self.shape.as_deref() {
            return Some(attributes.clone());
        }
        Some(self.ty.attributes()?.map(|_, ty| AttributeConstraint {
            constraint: ty.clone().into(),
            optional: false,
            default: None,
        }))
    }

    /// Fills in optional attributes, then converts.
    pub fn apply(&self, value: &Value) -> Result<Value, PathError> {
        let mut room = MAX_WEIGHT;
        self.apply_within(value, &mut room)
    }

    /// As [`apply`](Self::apply), and takes from `room` about a byte for each that it adds.
    ///
    /// Each element gets its own copy of the defaults, so defaults inside defaults multiply.
    pub fn apply_within(&self, value: &Value, room: &mut u64) -> Result<Value, PathError> {
        let too_large = "with its optional attributes filled in, the value is too large";
        convert(&self.fill(value, room).ok_or_else(|| PathError::new(too_large))?, &self.ty)
    }

    /// Adds what is optional and absent. Whatever has the wrong shape is left for conversion to refuse.
    fn fill(&self, value: &Value, room: &mut u64) -> Option<Value> {
        let Some(shape) = self.shape.as_deref() else { return Some(value.clone()) };
        let filled = match (value.kind(), shape) {
            (Kind::Null(ty), _) => Value::null(self.fill_type(ty)),
            (Kind::Unknown(unknown), _) => {
                Value::refined(self.fill_type(unknown.ty()), unknown.refinements().clone())
            }
            (Kind::Set(_), _)
                if matches!(self.ty, Type::List(_)) && value.known_length().is_none() =>
            {
                Value::unknown(self.fill_type(value.type_ref()))
            }
            (Kind::List(seq) | Kind::Set(seq) | Kind::Tuple(seq), Shape::Collection(element)) => {
                Value::tuple(seq.iter().map(|it| element.fill(it, room)).collect::<Option<_>>()?)
            }
            (Kind::Map(table) | Kind::Object(table), Shape::Collection(element)) => {
                Value::object(table.try_map(|_, it| element.fill(it, room).ok_or(())).ok()?)
            }
            (Kind::Tuple(seq), Shape::Tuple(elements)) if seq.len() == elements.len() => {
                let filled = seq.iter().zip(elements).map(|(it, element)| element.fill(it, room));
                Value::tuple(filled.collect::<Option<_>>()?)
            }
            (Kind::Map(table) | Kind::Object(table), Shape::Object(attributes)) => {
                fill_object(table, attributes, room)?
            }
            _ => return Some(value.clone()),
        };
        Some(filled.marked(value.marks()))
    }

    fn fill_type(&self, given: &Type) -> Type {
        match (given, self.shape.as_deref()) {
            (Type::List(ty), Some(Shape::Collection(element))) => Type::list(element.fill_type(ty)),
            (Type::Set(ty), Some(Shape::Collection(element))) => Type::set(element.fill_type(ty)),
            (Type::Map(ty), Some(Shape::Collection(element))) => Type::map(element.fill_type(ty)),
            (Type::Tuple(types), Some(Shape::Collection(element))) => {
                Type::tuple(types.iter().map(|ty| element.fill_type(ty)))
            }
            (Type::Object(types), Some(Shape::Collection(element))) => {
                types.map(|_, ty| element.fill_type(ty)).into()
            }
            (Type::Tuple(types), Some(Shape::Tuple(elements))) if types.len() == elements.len() => {
                Type::tuple(types.iter().zip(elements).map(|(ty, element)| element.fill_type(ty)))
            }
            (Type::Map(_) | Type::Object(_), Some(Shape::Object(attributes))) => {
                Type::object(attributes.iter().filter_map(|(name, attribute)| {
                    let ty =
                        match given.attributes().map_or(given.element(), |types| types.get(name)) {
                            // A map need not have the optional attributes that its elements would not suit.
                            Some(_) if attribute.optional && given.element().is_some() => {
                                attribute.constraint.ty()
                            }
                            Some(ty) => attribute.constraint.fill_type(ty),
                            None => attribute.optional.then(|| attribute.constraint.ty())?,
                        };
                    Some((name.clone(), ty))
                }))
            }
            _ => given.clone(),
        }
    }
}

fn fill_object(
    given: &Fields<Value>,
    attributes: &Fields<AttributeConstraint>,
    room: &mut u64,
) -> Option<Value> {
    let fill = |name: &Str, attribute: &AttributeConstraint| -> Result<_, ()> {
        let AttributeConstraint { constraint, optional, default } = attribute;
        if let Some(value) = given.get(name).filter(|it| !it.is_null() || default.is_none()) {
            return constraint.fill(value, room).map(Some).ok_or(());
        }
        let added = (size_of::<Value>() + name.len()) as u64;
        let added = added.saturating_add(default.as_ref().map_or(0, Value::weight));
        let fits = added <= *room;
        *room = room.saturating_sub(added);
        let null = || optional.then(|| Value::null(constraint.ty()));
        fits.then(|| default.clone().or_else(null)).ok_or(())
    };
    let filled = attributes.try_map(fill).ok()?;
    let complete = filled.try_map(|_, value| value.clone().ok_or(()));
    Some(Value::object(complete.unwrap_or_else(|()| {
        filled.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))).collect()
    })))
}
