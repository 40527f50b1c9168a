//! Reads any bytes as a savegame. The fuzzer uses this file too.

use sutler_pack::{Kind, hash::checksum};
use sutler_runtime::{
    Config, LoadError, Manager,
    saves::{SavedState, Savegame},
};

/// Makes the records' length and the checksums right, as `docs/save-format.md` describes them.
pub(crate) fn repair(file: &mut [u8]) {
    let Some((preamble, rest)) = file.split_first_chunk_mut::<52>() else { return };
    let header_len = u64::from_le_bytes(preamble[12..20].try_into().unwrap());
    if let Some((header, records)) = rest.split_at_checked(header_len as usize) {
        let numbers = [checksum(header), records.len() as u64, checksum(records)];
        preamble[20..44].copy_from_slice(numbers.map(u64::to_le_bytes).as_flattened());
    }
    let sum = checksum(&preamble[..44]);
    preamble[44..].copy_from_slice(&sum.to_le_bytes());
}

/// Text, whose encoding is its UTF-8.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Note(pub(crate) String);

impl SavedState for Note {
    const KIND: Kind = Kind::new("note");
    const VERSION: u32 = 2;

    fn encode(&self) -> Result<Vec<u8>, LoadError> {
        Ok(self.0.clone().into())
    }

    fn decode(bytes: &[u8]) -> Result<Self, LoadError> {
        Ok(Self(str::from_utf8(bytes)?.into()))
    }
}

/// Checks that `file` is either refused and changes nothing, or is saved again byte for byte. Says which.
pub(crate) fn is_restored(file: &[u8]) -> bool {
    let mut config = Config::default();
    config.threads = 0;
    let assets = Manager::new(config).unwrap();
    let _live = assets.insert_saved("diary", Note("before".into())).unwrap();
    let save = |header: &[u8]| {
        let mut file = Vec::new();
        assets.save_to(&mut file, header).unwrap();
        file
    };
    let (before, alone) = (save(b""), Savegame::read_header_from(file));
    let Ok(header) = assets.restore_bytes(file) else {
        assert_eq!(save(b""), before);
        return false;
    };
    assets.list_saved::<Note>("**").unwrap();
    assert!(alone.unwrap() == header && save(&header) == file);
    true
}
