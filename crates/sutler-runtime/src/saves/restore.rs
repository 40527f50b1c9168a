//! Restoring: all state is replaced at once, or none of it.

use std::{mem, path::Path, sync::Arc};

use foldhash::HashSet;
use sutler_pack::save::{self, Record};

use super::{
    cells::{CellId, Cells, Owner},
    heirs::Heirs,
    savegame::{UNNAMED, read_whole, refused, with_file},
    store::{Changed, Held},
    transaction::Turn,
};
use crate::{Error, LoadError, Manager, engine::Core};

impl Manager {
    /// Replaces all saved state with that of a savegame, and gives the game's header. Blocks that are not
    /// in it return to their zero. Accessors see all of this at once, and after an error none of it.
    ///
    /// State of a kind that is not [known](Manager::register_saved) yet is checked when it is first asked
    /// for. What nobody asks for, such as a removed mod's, goes into later saves as it is.
    ///
    /// This and the next two panic inside a [`Transaction`](super::Transaction).
    pub fn restore(&self, path: impl AsRef<Path>) -> Result<Vec<u8>, Error> {
        with_file("restore", path.as_ref(), |file| restore(self.core(), &read_whole(file)?))
    }

    /// As [`Manager::restore`], from what [`Manager::save_to`] wrote.
    pub fn restore_bytes(&self, savegame: &[u8]) -> Result<Vec<u8>, Error> {
        restore(self.core(), savegame).map_err(|error| Error::new("restore", UNNAMED, error))
    }

    /// Returns every saved block to its zero at once, and forgets all other saved state.
    pub fn new_game(&self) {
        replace(self.core(), &[]).expect("only a record can be refused");
    }
}

fn restore(core: &Core, file: &[u8]) -> Result<Vec<u8>, LoadError> {
    let header = save::header(file).map_err(refused)?;
    replace(core, &save::records(file).map_err(refused)?)?;
    Ok(header.into())
}

/// Gives the state that was replaced, so that it is dropped after the locks.
fn replace(core: &Core, records: &[Record<'_>]) -> Result<Changed, LoadError> {
    let (store, mut heirs) = (&core.saves, Heirs::default());
    let _turn = Turn::take(store);
    let (mut cells, claims) = heirs.lock_cells(core, |cells| claims(cells, records));
    let places = place(&cells, records, claims, &heirs)?;
    let states = records.iter().zip(&places).map(|(record, place)| {
        hold(&cells, record, *place).map_err(|error| error.context(format!("\"{}\"", record.name)))
    });
    let states = states.collect::<Result<Vec<_>, _>>()?;

    // Nothing can fail from here on.
    let ids = records.iter().zip(places).map(|(&Record { name, kind, .. }, place)| {
        place.unwrap_or_else(|| cells.add(Owner { name: name.into(), kind, old_names: None }))
    });
    let new = ids.zip(states).collect();
    let old = mem::replace(&mut *store.changed_mut(), new);
    old.keys().for_each(|id| store.forget_if_unused(&mut cells, *id));
    Ok(old)
}

/// The rank of a claim, the cell that has it and the index of the record that it is on, with that name.
type Claim = ((usize, CellId, usize), Arc<str>);

/// The claims of cells on the records of other names, best first.
fn claims(cells: &Cells, records: &[Record<'_>]) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (index, record) in records.iter().enumerate() {
        let claimants = cells.claimants(record.name, record.kind).into_iter();
        // A cell with no accessor makes its claim when it gets one.
        let leased = claimants.filter(|(_, id)| cells.get(*id).accessors > 0);
        claims.extend(leased.map(|(rank, id)| ((rank, id, index), record.name.into())));
    }
    claims.sort_unstable();
    claims
}

/// The cell that each record goes to, if there is one already.
fn place(
    cells: &Cells,
    records: &[Record<'_>],
    claims: Vec<Claim>,
    heirs: &Heirs,
) -> Result<Vec<Option<CellId>>, LoadError> {
    let mut places: Vec<_> = records.iter().map(|it| cells.exactly(it.name, it.kind)).collect();
    let mut filled: HashSet<_> = places.iter().flatten().copied().collect();
    let mut inherited = HashSet::default();
    for ((_, id, index), old) in claims {
        if !filled.contains(&id)
            && !inherited.contains(&index)
            && heirs.has_passed_to(&old, &cells.get(id).owner.name)?
        {
            places[index] = Some(id);
            filled.insert(id);
            inherited.insert(index);
        }
    }
    Ok(places)
}

/// Checks a record if its type is known, but keeps the value only for a cell that has an accessor.
fn hold(cells: &Cells, record: &Record<'_>, place: Option<CellId>) -> Result<Held, LoadError> {
    let Record { kind, version, bytes, .. } = *record;
    let value = cells.type_of(kind).map(|of| (of.read)(version, bytes)).transpose()?;
    let value = value.filter(|_| place.is_some_and(|id| cells.get(id).accessors > 0));
    Ok(value.map_or_else(|| Held::Encoded { version, bytes: bytes.into() }, Held::Value))
}
