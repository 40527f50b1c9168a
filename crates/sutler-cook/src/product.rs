//! Runs the cookers on one file, and flattens what they return into entries.

use sutler_pack::{BlockDraft, EntryDraft, Kind, Lifetime, codec::Shape, name};
use sutler_runtime::{Block, LoadError, SOURCE_PART};

use crate::{Cooked, Job, cooked::Part, job::Bench, observation::Observation};

/// How deep sources may be emitted from emitted sources.
const DEEPEST_SOURCE: usize = 16;

/// An entry that a cook made. Its blocks have no ids until it is stored or loaded.
pub(crate) struct Product {
    pub(crate) draft: EntryDraft,
    pub(crate) blocks: Vec<Block>,
}

/// The file, or the emitted source, that some entries were cooked from.
struct Origin<'a> {
    part: &'a str,
    kind: Kind,
    fixed: bool,
    depth: usize,
}

impl Bench<'_> {
    /// Cooks the file, whose bytes these are. The first product is the file's own entry, or its variant's.
    pub(crate) fn cook(
        &self,
        bytes: Block,
        variant: Option<&str>,
    ) -> Result<Vec<Product>, LoadError> {
        let mut products = Vec::new();
        self.cook_source("", bytes, variant, 0, &mut products)?;
        if products.len() > 1 {
            let mut parts: Vec<_> = products.iter().map(|product| &product.draft.part).collect();
            parts.sort_unstable();
            if let Some(pair) = parts.windows(2).find(|pair| pair[0] == pair[1]) {
                return Err(format!("its cooker made two parts called \"{}\"", pair[0]).into());
            }
        }
        Ok(products)
    }

    fn cook_source(
        &self,
        part: &str,
        bytes: Block,
        variant: Option<&str>,
        depth: usize,
        products: &mut Vec<Product>,
    ) -> Result<(), LoadError> {
        let (settings, cooker) = self.project.treatment(&[self.file, part].concat());
        let mut cooked = match cooker {
            None => Cooked::new(),
            Some(cooker) => cooker.cook(&Job {
                bench: self,
                part,
                variant,
                bytes: &bytes,
                settings: &settings,
            })?,
        };
        let kind = cooker.map_or(Kind::BYTES, |cooker| cooker.kind);
        if cooked.kind.is_some_and(|own| own != kind) {
            return Err(
                "its cooker gave the file another kind than its own, which only a part may have"
                    .into(),
            );
        }
        settings.finders().try_for_each(|finder| finder.add_to(&mut cooked, &bytes, self))?;
        if cooker.is_none() {
            cooked = cooked.block(bytes);
        } else if settings.keep_source() && variant.is_none() {
            cooked = cooked.part(&SOURCE_PART[1..], Cooked::new().kind(Kind::BYTES).block(bytes));
        } else {
            drop(bytes);
        }
        let own = variant.map_or_else(|| part.into(), |variant| format!("#{variant}"));
        self.flatten(cooked, &own, &Origin { part, kind, fixed: settings.fixed(), depth }, products)
    }

    /// Adds `cooked` and its parts to `products`.
    fn flatten(
        &self,
        cooked: Cooked,
        part: &str,
        origin: &Origin<'_>,
        products: &mut Vec<Product>,
    ) -> Result<(), LoadError> {
        let Origin { kind, fixed, depth, .. } = *origin;
        let Cooked { header, needs, refers, blocks, parts, .. } = cooked;
        let resolve = |references: Vec<String>| {
            let own = |reference: &String| {
                if reference.starts_with('#') {
                    format!("{}{reference}", origin.part)
                } else {
                    reference.clone()
                }
            };
            references
                .iter()
                .map(|reference| self.resolve(&own(reference)))
                .collect::<Result<Vec<_>, _>>()
        };
        let describe = |(bytes, shape, lifetime): &(Block, Shape, Lifetime)| {
            let lifetime =
                if fixed && *lifetime == Lifetime::Kept { Lifetime::Fixed } else { *lifetime };
            BlockDraft { len: bytes.len() as u64, shape: *shape, lifetime, ..BlockDraft::default() }
        };
        let draft = EntryDraft {
            header,
            needs: resolve(needs)?,
            refers: resolve(refers)?,
            blocks: blocks.iter().map(describe).collect(),
            part: part.into(),
            ..EntryDraft::new(self.file, cooked.kind.unwrap_or(kind))
        };
        products.push(Product { draft, blocks: blocks.into_iter().map(|block| block.0).collect() });

        for (name, content) in parts {
            let bad_name = |error| format!("its cooker made a part called \"{name}\", but {error}");
            let part = format!("{part}#{}", name::normalize(&name).map_err(bad_name)?);
            match content {
                Part::Cooked(cooked) => self.flatten(cooked, &part, origin, products)?,
                Part::Source(_) if depth == DEEPEST_SOURCE => {
                    return Err(
                        format!("its sources are nested more than {DEEPEST_SOURCE} deep").into()
                    );
                }
                Part::Source(bytes) => {
                    let name = [self.file, &part].concat();
                    self.observe(|| Observation::Name(self.file.into()));
                    self.observe(|| {
                        Observation::Recipe(name.clone(), self.project.treatment_digest(&name))
                    });
                    self.cook_source(&part, bytes, None, depth + 1, products)
                        .map_err(|error| error.context(&part))?;
                }
            }
        }
        Ok(())
    }
}
