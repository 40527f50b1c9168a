//! nginx on loopback, behind a relay that makes every round trip take 30 ms longer.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

use crate::bench::make::kept;

const ONE_WAY: Duration = Duration::from_millis(15);

pub(super) struct Network {
    pub(super) address: SocketAddr,
    nginx: Child,
    downloaded: Arc<AtomicUsize>,
}

impl Network {
    /// Serves the files in `root`.
    pub(super) fn start(root: &Path) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (home, server) = (kept("nginx"), TcpListener::bind("127.0.0.1:0")?.local_addr()?);
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = temporary.map(|name| format!("{name}_temp_path {name};")).concat();
        let config = format!(
            "daemon off; master_process off; pid pid; events {{}} http {{ {temporary} access_log off; \
             sendfile on; keepalive_requests 100000; server {{ listen {server}; root {root:?}; }} }}"
        );
        fs::create_dir_all(&home)?;
        fs::write(home.join("nginx.conf"), config)?;
        let start =
            |nginx| Command::new(nginx).arg("-p").arg(&home).args(["-c", "nginx.conf"]).spawn();
        let nginx = start("nginx").or_else(|_| start("/usr/sbin/nginx"));
        let nginx = nginx.context("cannot start nginx; it needs `apt-get install nginx-light`")?;
        let mut network =
            Self { address: listener.local_addr()?, nginx, downloaded: Arc::default() };
        while TcpStream::connect(server).is_err() {
            ensure!(network.nginx.try_wait()?.is_none(), "nginx has stopped");
            thread::sleep(Duration::from_millis(5));
        }
        let downloaded = network.downloaded.clone();
        thread::spawn(move || {
            listener.incoming().try_for_each(|client| relay(client?, server, &downloaded))
        });
        Ok(network)
    }

    /// The bytes of all replies, with their headers.
    pub(super) fn downloaded(&self) -> usize {
        self.downloaded.load(SeqCst)
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        let _ = self.nginx.kill().and_then(|()| self.nginx.wait());
    }
}

fn relay(client: TcpStream, server: SocketAddr, downloaded: &Arc<AtomicUsize>) -> io::Result<()> {
    // A real client sends nothing until the handshake has been there and back.
    let connected = Instant::now() + 2 * ONE_WAY;
    let server = TcpStream::connect(server)?;
    delay(client.try_clone()?, server.try_clone()?, connected, Arc::default())?;
    delay(server, client, connected, downloaded.clone())
}

/// Copies one direction of a connection, with a delay and no limit to its bandwidth.
fn delay(
    mut from: TcpStream,
    mut to: TcpStream,
    connected: Instant,
    count: Arc<AtomicUsize>,
) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (send, on_the_way) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 256 << 10];
        while let Ok(len @ 1..) = from.read(&mut buffer) {
            count.fetch_add(len, SeqCst);
            let _ = send.send((Instant::now().max(connected) + ONE_WAY, buffer[..len].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, bytes) in on_the_way {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
