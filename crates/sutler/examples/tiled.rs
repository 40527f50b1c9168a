//! Teaches Sutler the maps and tilesets of the Tiled editor. `docs/custom-types.md` explains it.
//!
//! `cargo run --example tiled -- FOLDER MAP.tmx` loads a map from a folder, and then from its pack.

use std::{env, error::Error, path::Path};

use roxmltree::{Document, Node};
use sutler::{Assets, Cooked, Cooker, Input, Job, Kind, LoadError, Ref, Resource, Texture};

struct Tileset {
    tile_size: (u32, u32),
    image: Ref<Texture>,
}

impl Resource for Tileset {
    const KIND: Kind = Kind::new("tileset");

    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        Ok(Self { tile_size: postcard::from_bytes(input.header())?, image: input.need_at(0)? })
    }
}

struct TilesetCooker;

impl Cooker for TilesetCooker {
    const KIND: Kind = Tileset::KIND;
    const EXTENSIONS: &[&str] = &["tsx"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let xml = Document::parse(job.text()?)?;
        let set = xml.root_element();
        let tile_size = (number(set, "tilewidth")?, number(set, "tileheight")?);
        let image = set.children().find(|node| node.has_tag_name("image"));
        let image = image.and_then(|image| image.attribute("source")).ok_or("it has no image")?;
        Ok(Cooked::new().header(postcard::to_stdvec(&tile_size)?).needs([image]))
    }
}

struct Map {
    width: u32,
    layers: Vec<Vec<u32>>,
    tilesets: Vec<(u32, Ref<Tileset>)>,
}

impl Resource for Map {
    const KIND: Kind = Kind::new("tiled-map");

    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        let (width, layers, first_ids): (_, _, Vec<u32>) = postcard::from_bytes(input.bytes()?)?;
        Ok(Self { width, layers, tilesets: first_ids.into_iter().zip(input.needs()?).collect() })
    }
}

struct MapCooker;

impl Cooker for MapCooker {
    const KIND: Kind = Map::KIND;
    const EXTENSIONS: &[&str] = &["tmx"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let (xml, mut cooked) = (Document::parse(job.text()?)?, Cooked::new());
        let all = |tag| xml.descendants().filter(move |node| node.has_tag_name(tag));
        let mut first_ids = Vec::new();
        for set in all("tileset") {
            let part = format!("{}.tsx", first_ids.len());
            first_ids.push(number(set, "firstgid")?);
            cooked = match set.attribute("source") {
                Some(file) => cooked.needs([file]),
                None => {
                    let embedded = job.copy(&job.text()?.as_bytes()[set.range()])?;
                    cooked.needs([format!("#{part}")]).source(part, embedded)
                }
            };
        }
        let layers = all("data").map(tiles).collect::<Result<Vec<_>, _>>()?;
        let width = number(xml.root_element(), "width")?;
        Ok(cooked.block(postcard::to_stdvec(&(width, layers, first_ids))?))
    }
}

fn number(node: Node, key: &str) -> Result<u32, LoadError> {
    Ok(node.attribute(key).ok_or_else(|| format!("`{key}` is missing"))?.parse()?)
}

fn tiles(data: Node) -> Result<Vec<u32>, LoadError> {
    if data.attribute("encoding") != Some("csv") || data.first_element_child().is_some() {
        return Err("only finite maps with CSV layers are supported".into());
    }
    data.text().unwrap_or_default().split(',').map(|id| Ok(id.trim().parse()?)).collect()
}

fn open(folder_or_pack: &Path) -> Result<Assets, sutler::Error> {
    Assets::builder().cooker(MapCooker).cooker(TilesetCooker).mount(folder_or_pack).build()
}

fn cook(folder: &Path) -> Result<sutler::Cook, sutler::Error> {
    Ok(sutler::cook(folder)?.cooker(MapCooker).cooker(TilesetCooker))
}

/// Describes a map as the folder gives it, and as its pack does.
fn describe_both(folder: &Path, name: &str) -> Result<Vec<String>, Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let pack = scratch.path().join("maps.pack");
    cook(folder)?.no_cache().keep_going(true).write(&pack)?;
    let describe = |source| Ok(describe(&*open(source)?.load(name).wait()?));
    [folder, &pack].into_iter().map(describe).collect()
}

fn describe(map: &Map) -> String {
    let used = map.layers.iter().flatten().filter(|id| **id != 0).count();
    let mut text = format!("{} wide, {used} tiles in {} layers", map.width, map.layers.len());
    for (first_id, set) in &map.tilesets {
        let (size, width) = (set.tile_size, set.image.width());
        text += &format!("; from {first_id}, tiles of {size:?} in an image {width} wide");
    }
    text
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, folder, name] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: tiled FOLDER MAP.tmx".into());
    };
    println!("{}", describe_both(folder.as_ref(), name)?.join("\n"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// One grey pixel.
    const PNG: &[u8] =
        b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0\x3a\x7e\x9bU\
          \0\0\0\x0aIDATx\x9cch\0\0\0\x82\0\x81w\xcdr\xb6\0\0\0\0IEND\xaeB\x60\x82";
    const TILESET: &str =
        r#"<tileset tilewidth="8" tileheight="4"><image source="dot.png"/></tileset>"#;
    const MAP: &str = r#"<map width="2">
        <tileset firstgid="1" source="../dot.tsx"/>
        <tileset firstgid="9" tilewidth="1" tileheight="1"><image source="../dot.png"/></tileset>
        <layer><data encoding="csv">1,0,
        9,1</data></layer>
    </map>"#;

    #[test]
    fn a_map_loads_with_its_tilesets_from_a_folder_and_from_a_pack() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("maps")).unwrap();
        let files = [("dot.png", PNG), ("dot.tsx", TILESET.as_ref()), ("maps/a.tmx", MAP.as_ref())];
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        let expected = "2 wide, 3 tiles in 1 layers; from 1, tiles of (8, 4) in an image 1 wide; \
                        from 9, tiles of (1, 1) in an image 1 wide";
        assert_eq!(describe_both(folder.path(), "maps/a.tmx").unwrap(), [expected; 2]);
    }

    #[test]
    fn the_guide_shows_this_very_code() {
        let guide = include_str!("../../../docs/custom-types.md").replace('\r', "");
        let code = guide.split("```").find(|block| block.contains("struct MapCooker")).unwrap();
        let this = include_str!("tiled.rs").replace('\r', "");
        assert!(this.contains(&code[code.find("use roxmltree").unwrap()..]));
    }
}
