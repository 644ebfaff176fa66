//! Lists a zip file. Nothing is ever unpacked from one.
//!
//! Zip libraries size their tables by what a file claims to hold, which the registry cannot allow.

use std::io::{self, Read, Seek, SeekFrom};

const END_MARK: &[u8] = b"PK\x05\x06";
const END_BYTES: usize = 22;
const ENTRY_MARK: &[u8] = b"PK\x01\x02";
const ENTRY_BYTES: usize = 46;
/// How much of a file's end is read. The directory of a provider's few files is far smaller.
const TAIL_BYTES: u64 = 256 * 1024;

/// The names in the zip's directory, or `None` if it has no sound one.
pub(super) fn names(file: &mut (impl Read + Seek)) -> io::Result<Option<Vec<Vec<u8>>>> {
    let start = file.seek(SeekFrom::End(0))?.saturating_sub(TAIL_BYTES);
    file.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut tail)?;
    Ok(names_in(&tail, start))
}

fn names_in(tail: &[u8], start: u64) -> Option<Vec<Vec<u8>>> {
    let end = tail.windows(END_BYTES).rfind(|record| record.starts_with(END_MARK))?;
    let (count, offset) = (short(end, 10)?, u32::from_le_bytes(*end[16..].first_chunk()?));
    let mut entries = tail.get(u64::from(offset).checked_sub(start)? as usize..)?;
    let next = |_| {
        let entry = entries.starts_with(ENTRY_MARK).then_some(entries)?;
        let name_end = ENTRY_BYTES + short(entry, 28)?;
        entries = entry.get(name_end + short(entry, 30)? + short(entry, 32)?..)?;
        Some(entry[ENTRY_BYTES..name_end].to_vec())
    };
    (0..count).map(next).collect()
}

fn short(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Python's `zipfile`, with the empty files `a` and `bc`.
    const SAMPLE: &str = "\
        504b0304140000000000000021000000000000000000000000000100000061504b0304140000000000000021\
        00000000000000000000000000020000006263504b0102140314000000000000002100000000000000000000\
        00000001000000000000000000000080010000000061504b0102140314000000000000002100000000000000\
        00000000000002000000000000000000000080011f0000006263504b050600000000020002005f0000003f00\
        00000000";

    #[test]
    fn a_zip_is_listed_only_when_whole() {
        let zip = hex::decode(SAMPLE).unwrap();
        assert_eq!(names_in(&zip, 0).unwrap(), [&b"a"[..], b"bc"]);
        assert!((0..zip.len()).all(|length| names_in(&zip[..length], 0).is_none()));
    }

    #[test]
    fn no_damage_invents_a_file() {
        let zip = hex::decode(SAMPLE).unwrap();
        for index in 0..zip.len() {
            let mut damaged = zip.clone();
            damaged[index] ^= 0xff;
            assert!(names_in(&damaged, 0).is_none_or(|names| names.len() <= 2));
        }
    }
}
