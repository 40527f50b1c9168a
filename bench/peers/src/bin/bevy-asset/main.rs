//! bevy_asset on a folder, with an I/O thread for each core and no meta files. The option
//! `blocking` replaces its reader with one that calls `std::fs::read`.

mod blocking;

use std::marker::PhantomData;
use std::{thread, time::Duration};

use anyhow::{Result, bail};
use bevy_app::{App, TaskPoolOptions, TaskPoolPlugin};
use bevy_asset::io::{AssetSourceBuilder, AssetSourceId};
use bevy_asset::{AssetApp, AssetMetaCheck, AssetPlugin, AssetServer, Assets, Handle, LoadState};
use harness::{Task, heap_bytes, report_checksum, report_overhead, report_reads, report_time};
use peers::{Bytes, Loader, Pixels, Value};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

fn main() -> Result<()> {
    // The stock reader opens a file for every queued load, and fails under the usual soft limit.
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;

    let task = Task::from_args()?;
    match task.job.as_str() {
        "bytes" => load::<Bytes>(&task),
        "pixels" => load::<Pixels>(&task),
        "handles" => handles(&task),
        "urgent" => urgent(&task),
        _ => Err(task.unknown_job()),
    }
}

fn load<V: Value>(task: &Task) -> Result<()> {
    let (game, handles) = report_time(|| {
        let mut game = Game::<V>::open(task);
        let handles = game.load(&task.names)?;
        Ok((game, handles))
    })?;
    game.report_loaded(&handles);
    Ok(())
}

fn handles(task: &Task) -> Result<()> {
    let before = heap_bytes();
    let mut game = Game::<Bytes>::open(task);
    let handles = game.load(&task.names)?;
    // Lets the queues of events drain, so that they are not counted.
    (0..3).for_each(|_| game.app.update());
    report_overhead(heap_bytes() - before, &task.names, &handles);

    let assets = game.assets();
    let length = |handle: &Handle<Bytes>| Some(assets.get(handle)?.0.len());
    report_reads("get", &task.names, |index| length(&handles[index]))?;
    report_reads("find", &task.names, |i| length(&game.server.get_handle(&task.names[i])?))?;
    game.report_loaded(&handles);
    Ok(())
}

fn urgent(task: &Task) -> Result<()> {
    let (backlog, urgent) = task.backlog_and_urgent()?;
    let mut game = Game::<Pixels>::open(task);
    let _queued = game.request(backlog);
    let handles = report_time(|| game.load(std::slice::from_ref(urgent)))?;
    game.report_loaded(&handles);
    Ok(())
}

/// An app with nothing in it but the assets of type `V`.
struct Game<V> {
    app: App,
    server: AssetServer,
    value: PhantomData<V>,
}

impl<V: Value> Game<V> {
    fn open(task: &Task) -> Self {
        let mut app = App::new();
        if task.option.as_deref() == Some("blocking") {
            let root = task.path.clone();
            let source = AssetSourceBuilder::new(move || Box::new(blocking::Folder(root.clone())));
            app.register_asset_source(AssetSourceId::Default, source);
        }
        let mut task_pool_options = TaskPoolOptions::default();
        task_pool_options.io.min_threads = peers::cores();
        task_pool_options.io.max_threads = peers::cores();
        let assets = AssetPlugin {
            file_path: task.path.display().to_string(),
            meta_check: AssetMetaCheck::Never,
            ..AssetPlugin::default()
        };
        app.add_plugins((TaskPoolPlugin { task_pool_options }, assets))
            .init_asset::<V>()
            .register_asset_loader(Loader::<V>::default());
        let server = app.world().resource::<AssetServer>().clone();
        Self { app, server, value: PhantomData }
    }

    fn assets(&self) -> &Assets<V> {
        self.app.world().resource()
    }

    fn request(&self, names: &[String]) -> Vec<Handle<V>> {
        names.iter().map(|name| self.server.load(name)).collect()
    }

    /// Requests the names and runs frames until all are ready.
    fn load(&mut self, names: &[String]) -> Result<Vec<Handle<V>>> {
        let handles = self.request(names);
        for handle in &handles {
            while !self.assets().contains(handle) {
                if let LoadState::Failed(error) = self.server.load_state(handle) {
                    bail!(error);
                }
                // Frames without a pause would take a core from the loaders.
                thread::sleep(Duration::from_millis(1));
                self.app.update();
            }
        }
        Ok(handles)
    }

    fn report_loaded(&self, handles: &[Handle<V>]) {
        report_checksum(handles.iter().filter_map(|id| self.assets().get(id)).map(V::digest));
    }
}
