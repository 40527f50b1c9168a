//! bevy_asset with its default watcher, on a folder with no meta files.

use anyhow::{Result, bail};
use bevy_app::{App, TaskPoolPlugin};
use bevy_asset::{AssetApp, AssetMetaCheck, AssetPlugin, AssetServer, Assets, Handle, LoadState};
use harness::{Artist, Task};
use peers::{Loader, Pixels, Value};

fn main() -> Result<()> {
    let task = Task::from_args()?;
    let (artist, names) = Artist::new(&task)?;
    let assets = AssetPlugin {
        file_path: task.path.display().to_string(),
        meta_check: AssetMetaCheck::Never,
        watch_for_changes_override: Some(true),
        ..AssetPlugin::default()
    };
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), assets))
        .init_asset::<Pixels>()
        .register_asset_loader(Loader::<Pixels>::default());
    let server = app.world().resource::<AssetServer>().clone();
    let mut handles: Vec<Handle<Pixels>> = Vec::new();
    for name in names {
        let handle = handles.push_mut(server.load(name));
        while !server.is_loaded(&*handle) {
            if let LoadState::Failed(error) = server.load_state(&*handle) {
                bail!(error);
            }
            app.update();
        }
    }
    artist.report_delay(|| {
        app.update();
        app.world().resource::<Assets<Pixels>>().get(&handles[0]).map_or(0, Value::digest)
    })
}
