//! A safe iterator over the events of libyaml's parser.
//!
//! Terraform's parser descends from libyaml, and real documents lean on what that lets pass, such as a
//! closing bracket in the first column. Parsers that keep to YAML 1.2 refuse those.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::mem::MaybeUninit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Quoted,
    Block,
}

pub struct Properties {
    pub anchor: Option<String>,
    pub tag: Option<String>,
}

pub enum Event {
    DocumentStart,
    DocumentEnd,
    Alias(String),
    Scalar(String, Style, Properties),
    SequenceStart(Properties),
    MappingStart(Properties),
    CollectionEnd,
}

pub struct Parser<'input> {
    /// Boxed and initialized. It points to itself, so it must not move.
    raw: *mut unsafe_libyaml::yaml_parser_t,
    input: PhantomData<&'input str>,
    /// The line of the last event or error, counted from 1.
    pub line: u64,
}

impl<'input> Parser<'input> {
    pub fn new(input: &'input str) -> Self {
        let raw = Box::into_raw(Box::<unsafe_libyaml::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` is a fresh allocation of the right type, and `input` outlives the parser.
        unsafe {
            assert!(unsafe_libyaml::yaml_parser_initialize(raw).ok, "initializing only allocates");
            unsafe_libyaml::yaml_parser_set_input_string(raw, input.as_ptr(), input.len() as u64);
        }
        Parser { raw, input: PhantomData, line: 1 }
    }

    /// `None` at the end. An error is one of libyaml's fixed phrases, and never quotes the input.
    pub fn next_event(&mut self) -> Result<Option<Event>, String> {
        let mut slot = MaybeUninit::<unsafe_libyaml::yaml_event_t>::uninit();
        // SAFETY: the parser is initialized. On failure, `problem` is null or a static C string. On
        // success the event is initialized, and is copied before it is deleted, once.
        unsafe {
            if !unsafe_libyaml::yaml_parser_parse(self.raw, slot.as_mut_ptr()).ok {
                let parser = &*self.raw;
                self.line = self.line.max(parser.problem_mark.line + 1);
                return Err(copy_text(parser.problem.cast()).unwrap_or_default());
            }
            let raw = slot.assume_init_mut();
            let (event, is_start) =
                (copy_event(raw), raw.type_ == unsafe_libyaml::YAML_STREAM_START_EVENT);
            self.line = raw.start_mark.line + 1;
            unsafe_libyaml::yaml_event_delete(raw);
            if is_start { self.next_event() } else { Ok(event) }
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` was boxed and initialized in `new`, and is not used again.
        unsafe {
            unsafe_libyaml::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<unsafe_libyaml::yaml_parser_t>>()));
        }
    }
}

/// # Safety
///
/// `text` must be null or a C string.
unsafe fn copy_text(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// # Safety
///
/// `event` must come from the parser, and not yet be deleted.
unsafe fn copy_event(event: &unsafe_libyaml::yaml_event_t) -> Option<Event> {
    // SAFETY: `type_` tells which member of the union is set. Its anchor and tag are null or C
    // strings, and a scalar's value is an allocation of at least `length` bytes.
    unsafe {
        let properties = |anchor: *mut u8, tag: *mut u8| Properties {
            anchor: copy_text(anchor.cast()),
            tag: copy_text(tag.cast()),
        };
        Some(match event.type_ {
            unsafe_libyaml::YAML_DOCUMENT_START_EVENT => Event::DocumentStart,
            unsafe_libyaml::YAML_DOCUMENT_END_EVENT => Event::DocumentEnd,
            unsafe_libyaml::YAML_SEQUENCE_END_EVENT | unsafe_libyaml::YAML_MAPPING_END_EVENT => {
                Event::CollectionEnd
            }
            unsafe_libyaml::YAML_ALIAS_EVENT => {
                Event::Alias(copy_text(event.data.alias.anchor.cast()).unwrap_or_default())
            }
            unsafe_libyaml::YAML_SEQUENCE_START_EVENT => Event::SequenceStart(properties(
                event.data.sequence_start.anchor,
                event.data.sequence_start.tag,
            )),
            unsafe_libyaml::YAML_MAPPING_START_EVENT => Event::MappingStart(properties(
                event.data.mapping_start.anchor,
                event.data.mapping_start.tag,
            )),
            unsafe_libyaml::YAML_SCALAR_EVENT => {
                let scalar = &event.data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                let style = match scalar.style {
                    unsafe_libyaml::YAML_PLAIN_SCALAR_STYLE => Style::Plain,
                    unsafe_libyaml::YAML_LITERAL_SCALAR_STYLE
                    | unsafe_libyaml::YAML_FOLDED_SCALAR_STYLE => Style::Block,
                    _ => Style::Quoted,
                };
                Event::Scalar(
                    String::from_utf8_lossy(bytes).into_owned(),
                    style,
                    properties(scalar.anchor, scalar.tag),
                )
            }
            _ => return None,
        })
    }
}
