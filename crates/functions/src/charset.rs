//! `textencodebase64` and `textdecodebase64`.
//!
//! The language names encodings as IANA does. `encoding_rs` goes by the web's labels, some of which
//! mean something else: to a browser, `latin1` is windows-1252.

use encoding_rs::Encoding;
use wardian_value::Value;

use crate::call::{Call, Fault, Outcome};
use crate::encoding::{from_base64, to_base64};

const IBM437: &str = "\
    ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
    └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";
const IBM850: &str = "\
    ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐\
    └┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u{ad}±‗¾¶§÷¸°¨·¹³²■\u{a0}";

enum Charset {
    /// ASCII, and a character for some of the bytes above it.
    SingleByte(fn(u8) -> Option<char>),
    Utf16 {
        big_endian: bool,
        marked: bool,
    },
    Web(&'static Encoding),
}

fn latin5(byte: u8) -> Option<char> {
    let turkish =
        b"\xd0\xdd\xde\xf0\xfd\xfe".iter().zip("ĞİŞğış".chars()).find(|(code, _)| **code == byte);
    Some(turkish.map_or(byte.into(), |(_, letter)| letter))
}

impl Charset {
    fn argument(call: &Call) -> Outcome<Charset> {
        let name = call.str(1)?;
        let label = name.trim().to_ascii_lowercase();
        // IANA registers most names a second time, with `cs` in front and without punctuation.
        Charset::named(&label)
            .or_else(|| {
                Charset::named(
                    &label
                        .strip_prefix("cs")?
                        .replace("windows", "windows-")
                        .replace("utf", "utf-"),
                )
            })
            .ok_or_else(|| {
                Fault::at(1, "this is not the IANA name of a supported encoding").quoting(name)
            })
    }

    fn named(label: &str) -> Option<Charset> {
        Some(match label {
            "utf-16" => Charset::Utf16 { big_endian: true, marked: true },
            "utf-16be" => Charset::Utf16 { big_endian: true, marked: false },
            "utf-16le" => Charset::Utf16 { big_endian: false, marked: false },
            "us-ascii" | "us" | "iso646-us" | "ansi_x3.4-1968" | "csascii" => {
                Charset::SingleByte(|_| None)
            }
            "iso-8859-1" | "iso_8859-1" | "iso_8859-1:1987" | "latin1" | "l1" | "iso-ir-100"
            | "ibm819" | "cp819" | "csisolatin1" => Charset::SingleByte(|byte| Some(byte.into())),
            "iso-8859-9" | "iso_8859-9" | "latin5" | "l5" | "csisolatin5" => {
                Charset::SingleByte(latin5)
            }
            "ibm437" | "cp437" | "437" => {
                Charset::SingleByte(|byte| IBM437.chars().nth(usize::from(byte - 0x80)))
            }
            "ibm850" | "cp850" | "850" => {
                Charset::SingleByte(|byte| IBM850.chars().nth(usize::from(byte - 0x80)))
            }
            "latin-9" => Charset::Web(encoding_rs::ISO_8859_15),
            "cp936" | "ms936" | "windows-936" => Charset::Web(encoding_rs::GBK),
            _ => {
                let encoding = Encoding::for_label(label.as_bytes())?;
                let is_iana_name = match encoding.name() {
                    name if name.starts_with("ISO-8859-") => !label.starts_with("iso8859"),
                    name => {
                        name.eq_ignore_ascii_case(label)
                            || label.starts_with("cs")
                            || matches!(label, "cp866" | "mac")
                    }
                };
                let is_usable = encoding.output_encoding() == encoding && !label.starts_with("x-");
                (is_iana_name && is_usable).then_some(Charset::Web(encoding))?
            }
        })
    }

    fn encode(&self, text: &str) -> Option<Vec<u8>> {
        match *self {
            Charset::SingleByte(upper) => {
                let table: Vec<_> =
                    (0x80..=0xff).filter_map(|byte| Some((upper(byte)?, byte))).collect();
                let find = |c| table.iter().find(|(known, _)| *known == c).map(|(_, byte)| *byte);
                text.chars().map(|c| if c.is_ascii() { Some(c as u8) } else { find(c) }).collect()
            }
            Charset::Utf16 { big_endian, marked } => {
                let units = marked.then_some(0xfeff).into_iter().chain(text.encode_utf16());
                Some(
                    units
                        .flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
                        .collect(),
                )
            }
            Charset::Web(encoding) => {
                let (bytes, _, lossy) = encoding.encode(text);
                (!lossy && !fills_a_gap(encoding, text)).then(|| bytes.into_owned())
            }
        }
    }

    fn decode(&self, bytes: &[u8]) -> Option<String> {
        let (encoding, bytes) = match *self {
            Charset::SingleByte(upper) => {
                return bytes
                    .iter()
                    .map(|&byte| if byte.is_ascii() { Some(byte.into()) } else { upper(byte) })
                    .collect();
            }
            Charset::Utf16 { marked: true, .. } if bytes.starts_with(b"\xff\xfe") => {
                (encoding_rs::UTF_16LE, &bytes[2..])
            }
            Charset::Utf16 { marked: true, .. } if bytes.starts_with(b"\xfe\xff") => {
                (encoding_rs::UTF_16BE, &bytes[2..])
            }
            Charset::Utf16 { big_endian: true, .. } => (encoding_rs::UTF_16BE, bytes),
            Charset::Utf16 { big_endian: false, .. } => (encoding_rs::UTF_16LE, bytes),
            Charset::Web(encoding) => (encoding, bytes),
        };
        let (text, _) = encoding.decode_without_bom_handling(bytes);
        (!text.contains(char::REPLACEMENT_CHARACTER) && !fills_a_gap(encoding, &text))
            .then(|| text.into_owned())
    }
}

/// The web maps the unassigned bytes of a code page to control characters. The language refuses them.
fn fills_a_gap(encoding: &'static Encoding, text: &str) -> bool {
    encoding.is_single_byte() && text.contains(|c| matches!(c, '\u{80}'..='\u{9f}'))
}

pub fn textencodebase64(call: &Call) -> Outcome {
    let bytes = Charset::argument(call)?.encode(call.str(0)?);
    to_base64(
        bytes.ok_or_else(|| Fault::at(0, "the string has characters that this encoding lacks"))?,
    )
}

pub fn textdecodebase64(call: &Call) -> Outcome {
    let text = Charset::argument(call)?.decode(&from_base64(0, call.str(0)?)?);
    text.map(Value::string)
        .ok_or_else(|| Fault::at(0, "the decoded bytes are not text in this encoding"))
}
