//! The numbers that stand for kinds of things. Changing any of them changes the format.

use wardian_addr::Mode;
use wardian_value::{Marks, Type};

use crate::{Action, PlanMode, Reason};

// The low four bits of a value's first byte. Those above are its marks.
pub const NULL: u8 = 0;
pub const UNKNOWN: u8 = 1;
pub const REFINED: u8 = 2;
pub const FALSE: u8 = 3;
pub const TRUE: u8 = 4;
pub const INTEGER: u8 = 5;
pub const NUMBER: u8 = 6;
pub const STRING: u8 = 7;
pub const LIST: u8 = 8;
pub const SET: u8 = 9;
pub const MAP: u8 = 10;
pub const TUPLE: u8 = 11;
pub const OBJECT: u8 = 12;
pub const KIND_BITS: u8 = 0x0f;
pub const MARKS: [(Marks, u8); 3] =
    [(Marks::SENSITIVE, 0x10), (Marks::EPHEMERAL, 0x20), (Marks::CONCEALED, 0x40)];

// Steps and instance keys.
pub const NO_KEY: u8 = 0;
pub const INDEX: u8 = 1;
pub const KEY: u8 = 2;
pub const ATTRIBUTE: u8 = 3;

/// The types that every file's table starts with.
pub const SIMPLE_TYPES: [Type; 4] = [Type::Dynamic, Type::Bool, Type::Number, Type::String];

// Each of these is written as its position.
pub const MODES: [Mode; 3] = [Mode::Managed, Mode::Data, Mode::Ephemeral];
pub const PLAN_MODES: [PlanMode; 3] = [PlanMode::Normal, PlanMode::Destroy, PlanMode::RefreshOnly];
pub const ACTIONS: [Action; 8] = [
    Action::NoOp,
    Action::Create,
    Action::Read,
    Action::Update,
    Action::DeleteThenCreate,
    Action::CreateThenDelete,
    Action::Delete,
    Action::Forget,
];
pub const REASONS: [Option<Reason>; 15] = [
    None,
    Some(Reason::ReplaceBecauseTainted),
    Some(Reason::ReplaceBecauseCannotUpdate),
    Some(Reason::ReplaceByRequest),
    Some(Reason::ReplaceByTriggers),
    Some(Reason::DeleteBecauseNoResourceConfig),
    Some(Reason::DeleteBecauseNoModule),
    Some(Reason::DeleteBecauseWrongRepetition),
    Some(Reason::DeleteBecauseCountIndex),
    Some(Reason::DeleteBecauseEachKey),
    Some(Reason::DeleteBecauseEnabledFalse),
    Some(Reason::DeleteBecauseNoMoveTarget),
    Some(Reason::ReadBecauseConfigUnknown),
    Some(Reason::ReadBecauseDependencyPending),
    Some(Reason::ReadBecauseCheckNested),
];
