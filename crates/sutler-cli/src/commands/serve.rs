//! `sutler serve`: gives sources to games on other devices.

mod guard;

use std::{
    convert::Infallible,
    fmt,
    io::{self, Read},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    path::PathBuf,
    process::ExitCode,
    thread,
    time::Duration,
};

use serde::Serialize;
use sutler::{
    Error, Overlay,
    source::{Pipe, Server},
};
use tiny_http::{Header, Method, Request, Response};

use self::guard::Guard;
use crate::{
    Cli,
    report::{Report, show},
};

/// Serve resources over HTTP, cooked on demand, and tell running games of changes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sutler serve assets\n  sutler load http://127.0.0.1:7878/")]
pub(crate) struct Serve {
    /// Folders, zips, packs and URLs; a later one wins over an earlier one
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// The address to listen on; with 0.0.0.0, anyone on your network can read the sources
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
    /// The port to listen on; 0 takes any that is free
    #[arg(long, default_value_t = 7878)]
    port: u16,
    #[command(flatten)]
    guard: Guard,
}

impl Serve {
    /// Returns only if it cannot start or go on.
    pub(crate) fn run(self, cli: &Cli, json: bool) -> ExitCode {
        let Err(error) = self.serve(cli, json);
        show(Err::<Started, _>(error.into()), json)
    }

    fn serve(&self, cli: &Cli, json: bool) -> Result<Infallible, Error> {
        // Any client may ask for anything again, so all of a stream is kept.
        let overlay = |path: &PathBuf| match Pipe::is_at(path) {
            true => Pipe::open(path).map(|pipe| Overlay::source(pipe.keep_read(u64::MAX))),
            false => Ok(Overlay::new(path)),
        };
        let sources: Vec<_> = self.sources.iter().map(overlay).collect::<Result<_, _>>()?;
        let assets = cli.open(cli.builder(false), sources)?;
        let (server, (listener, address)) = (Server::new(&assets), self.listen()?);
        let mut started = Started::at(address);
        started.warnings.extend(assets.watch().err().map(|error| error.to_string()));
        show(Ok(started), json);
        thread::scope(|scope| {
            loop {
                let request = listener.recv_timeout(Duration::from_millis(250));
                // Each has a thread, since it may wait for a change. One that gets none is dropped,
                // which answers it with status 500.
                if let Some(request) =
                    request.map_err(|error| Error::new("accept", "a connection", error))?
                {
                    let _ = thread::Builder::new()
                        .spawn_scoped(scope, || self.respond(request, &server));
                }
                // These belong to no resource, as broken rules do, so no game would hear of them.
                for error in assets.changes().into_iter().filter_map(|change| change.error) {
                    show(Err::<Started, _>(error.into()), false);
                }
            }
        })
    }

    fn listen(&self) -> Result<(tiny_http::Server, SocketAddr), Error> {
        let address = SocketAddr::new(self.bind, self.port);
        let listen = || {
            let listener = TcpListener::bind(address)?;
            // Connections inherit it. Without it, the end of each reply waits for an acknowledgement.
            socket2::SockRef::from(&listener).set_tcp_nodelay(true)?;
            let address = listener.local_addr()?;
            let listener =
                tiny_http::Server::from_listener(listener, None).map_err(io::Error::other)?;
            Ok::<_, io::Error>((listener, address))
        };
        listen().map_err(|error| Error::new("listen on", &address.to_string(), error))
    }

    fn respond(&self, mut request: Request, server: &Server) {
        let header = |name| {
            let found = request.headers().iter().find(|header| header.field.equiv(name));
            found.map(|header| header.value.to_string())
        };
        let (host, origin) = (header("Host"), header("Origin"));
        let mut headers = vec![
            ("Content-Type", "application/octet-stream"),
            ("X-Content-Type-Options", "nosniff"),
            ("Cross-Origin-Resource-Policy", "same-origin"),
            ("Cache-Control", "no-store"),
        ];
        let (status, body) = match self.guard.check(host.as_deref(), origin.as_deref()) {
            Err(why) => (403, why.into()),
            Ok(()) => {
                if let Some(origin) = &origin {
                    headers.push(("Access-Control-Allow-Origin", origin));
                    headers.push(("Access-Control-Allow-Headers", "Content-Type, Range"));
                }
                answer(&mut request, server)
            }
        };
        let mut response =
            Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
        for (name, value) in headers {
            Header::from_bytes(name, value)
                .into_iter()
                .for_each(|header| response.add_header(header));
        }
        // A client that has gone is no concern of the others.
        let _ = request.respond(response);
    }
}

fn answer(request: &mut Request, server: &Server) -> (u16, Vec<u8>) {
    let mut body = Vec::new();
    let read = request.as_reader().take(Server::LARGEST_REQUEST as u64 + 1).read_to_end(&mut body);
    let path = request.url().split('?').next().unwrap_or_default();
    let answer = match (request.method(), path) {
        _ if !read.is_ok_and(|len| len <= Server::LARGEST_REQUEST) => return (413, Vec::new()),
        (Method::Options, _) => return (204, Vec::new()),
        (Method::Get | Method::Head, "/") | (Method::Post, _) => server.answer(path, &body),
        _ => None,
    };
    answer.map_or((404, b"the protocol has no such request\n".into()), |reply| (200, reply))
}

#[derive(Serialize)]
struct Started {
    url: String,
    warnings: Vec<String>,
}

impl Started {
    fn at(mut address: SocketAddr) -> Self {
        let open = format!(
            "anyone who can reach port {} of this machine can read the sources",
            address.port()
        );
        let warnings = (!address.ip().is_loopback()).then_some(open).into_iter().collect();
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        Self { url: format!("http://{address}/"), warnings }
    }
}

impl fmt::Display for Started {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "serving at {}", self.url)
    }
}

impl Report for Started {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
