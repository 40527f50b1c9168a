//! The image files that a `*.anim.toml` uses, each read once, and what becomes of them.

use std::collections::{BTreeSet, HashMap};

use sutler_cook::Job;
use sutler_runtime::LoadError;
use sutler_texture::Rect;

use super::syntax::Grid;
use crate::import::{
    atlas::{self, PAGE_AREA},
    draft::{Cel, Draft},
    images::{self, Picture},
};

/// Once the cook holds this area, further files stay resources of their own, however small. A folder
/// makes and keeps all the parts of a file together, so they must stay few.
const MOST_HELD: u64 = 8 * PAGE_AREA;

/// Which of a file's pixels a frame uses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cut {
    Whole,
    Rect([u32; 4]),
    Grid,
}

/// Some of a picture, of this size before it was trimmed.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) size: [u32; 2],
    pub(super) cel: Option<Cel>,
}

struct File {
    reference: String,
    /// Whether it is a resource, and not only there to be read.
    ships: bool,
    /// Whether a frame places it, as other animations may.
    is_shared: bool,
    cuts: BTreeSet<Cut>,
}

#[derive(Default)]
pub(super) struct Pictures {
    files: Vec<File>,
    by_reference: HashMap<String, usize>,
    pieces: HashMap<usize, Vec<(Cut, Vec<Piece>)>>,
    /// The files that are RGBA8 textures.
    plain: BTreeSet<usize>,
}

impl Pictures {
    /// Notes a use of a file, and gives the file's index.
    pub(super) fn add(
        &mut self,
        reference: String,
        ships: bool,
        cut: Cut,
        is_shared: bool,
    ) -> usize {
        let at = *self.by_reference.entry(reference).or_insert_with_key(|reference| {
            let (reference, cuts) = (reference.clone(), BTreeSet::new());
            self.files.push(File { reference, ships, is_shared, cuts });
            self.files.len() - 1
        });
        self.files[at].is_shared |= is_shared;
        self.files[at].cuts.insert(cut);
        at
    }

    /// Reads all the files, and puts their images in `draft`.
    pub(super) fn read(
        &mut self,
        job: &Job<'_>,
        draft: &mut Draft<'_>,
        grid: Option<&Grid>,
    ) -> Result<(), LoadError> {
        let Self { files, pieces, plain, .. } = self;
        let references: Vec<_> = files.iter().map(|file| &*file.reference).collect();
        let wants = |at: usize, shown| {
            let File { ships, cuts, .. } = &files[at];
            !ships || atlas::is_small(shown) || cuts.last() != Some(&Cut::Whole)
        };
        images::decode_each(job, draft.limits, &references, wants, |at, picture| {
            let file = &files[at];
            plain.extend((file.ships && picture.is_rgba8).then_some(at));
            for cut in &file.cuts {
                let cut_out = match (*cut, grid) {
                    (Cut::Rect([x, y, width, height]), _) => {
                        vec![file.piece(draft, &picture, Rect { x, y, width, height })?]
                    }
                    (Cut::Grid, Some(grid)) => file.cells(draft, &picture, grid)?,
                    _ => vec![file.whole(draft, &picture)?],
                };
                pieces.entry(at).or_default().push((*cut, cut_out));
            }
            Ok(())
        })
    }

    /// What a use of a file has become: one piece, or a grid's cells.
    pub(super) fn pieces(&self, file: usize, cut: Cut) -> &[Piece] {
        let cuts = &self.pieces[&file];
        &cuts[cuts.partition_point(|(other, _)| *other < cut)].1
    }

    /// A reference to the file, if it is an RGBA8 texture.
    pub(super) fn texture(&self, file: usize) -> Option<&str> {
        self.plain.contains(&file).then(|| &*self.files[file].reference)
    }
}

impl File {
    fn name(&self) -> &str {
        self.reference.trim_start_matches('/')
    }

    fn whole(&self, draft: &mut Draft<'_>, picture: &Picture) -> Result<Piece, LoadError> {
        let size = [picture.rect.width, picture.rect.height];
        let Some(shown) = picture.shown else { return Ok(Piece { size, cel: None }) };
        let is_for_atlas =
            draft.uses_atlas && !self.is_shared && atlas::is_small(shown) && draft.held < MOST_HELD;
        if is_for_atlas || !self.ships {
            return self.piece(draft, picture, picture.rect);
        }
        let is_trimmed = shown != picture.rect || !picture.is_rgba8;
        Ok(Piece { size, cel: Some(draft.file(self.reference.clone(), is_trimmed, shown)) })
    }

    fn piece(
        &self,
        draft: &mut Draft<'_>,
        picture: &Picture,
        rect: Rect,
    ) -> Result<Piece, LoadError> {
        let cel = draft.image(picture.crop(self.name(), rect)?)?;
        draft.limits.draw(rect.area())?;
        Ok(Piece { size: [rect.width, rect.height], cel })
    }

    fn cells(
        &self,
        draft: &mut Draft<'_>,
        picture: &Picture,
        grid: &Grid,
    ) -> Result<Vec<Piece>, LoadError> {
        let ([width, height], margin) = (grid.cell.map(u32::from), u64::from(grid.margin));
        let step = |cell: u32| u64::from(cell) + u64::from(grid.spacing);
        let fit = |len: u32, cell| (step(len).saturating_sub(margin)) / step(cell);
        let (columns, rows) = (fit(picture.rect.width, width), fit(picture.rect.height, height));
        let count = grid.count.map_or((columns * rows).max(1), |count| count.get().into());
        if count > columns * rows {
            let (name, cells) = (self.name(), columns * rows);
            let (whole, wanted) = (picture.rect, format!("cells of {width} x {height}"));
            return Err(format!(
                "its image \"{name}\" of {} x {} pixels has room for {cells} {wanted}, not {count}",
                whole.width, whole.height
            )
            .into());
        }
        draft.limits.check_frames(count)?;
        let cell = |at: u64| {
            let (x, y) =
                (margin + at % columns * step(width), margin + at / columns * step(height));
            self.piece(draft, picture, Rect { x: x as u32, y: y as u32, width, height })
        };
        (0..count).map(cell).collect()
    }
}
