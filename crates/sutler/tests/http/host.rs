//! A web server whose every reply a test decides.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener},
    path::Path,
    sync::{Arc, Mutex},
    thread,
};

use flate2::{Compression, write::GzEncoder};

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) path: String,
    pub(crate) query: String,
    pub(crate) body: Vec<u8>,
    /// How many came before it.
    pub(crate) number: usize,
    head: String,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut fields = self.head.lines().filter_map(|line| line.split_once(": "));
        fields.find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

pub(crate) struct Reply {
    status: u16,
    headers: String,
    pub(crate) body: Vec<u8>,
    end: End,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    Whole,
    /// The connection closes after half of the body.
    Cut,
    /// Nothing follows half of the body.
    Stall,
    /// Not even the status is sent.
    Silence,
}

impl Reply {
    pub(crate) fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: String::new(), body: body.into(), end: End::Whole }
    }

    /// What a host with ranges, and with no `ETag`, says about `bytes`.
    pub(crate) fn ranged(request: &Request, bytes: &[u8]) -> Self {
        let Some(range) = request.header("range") else { return Self::new(200, bytes) };
        let (first, last) = range.strip_prefix("bytes=").unwrap().split_once('-').unwrap();
        let (first, len) = (first.parse::<usize>().unwrap(), bytes.len());
        let end = len.min(last.parse::<usize>().unwrap() + 1);
        match first < end {
            true => Self::new(206, &bytes[first..end])
                .with("Content-Range", &format!("bytes {first}-{}/{len}", end - 1)),
            false => Self::new(416, "").with("Content-Range", &format!("bytes */{len}")),
        }
    }

    /// The same for the file in `folder` that the path ends with.
    pub(crate) fn file(request: &Request, folder: &Path) -> Self {
        let file = std::fs::read(folder.join(request.path.rsplit('/').next().unwrap()));
        file.map_or(Self::new(404, ""), |bytes| Self::ranged(request, &bytes))
    }

    pub(crate) fn redirect(location: &str) -> Self {
        Self::new(302, "").with("Location", location)
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub(crate) fn gzipped(self) -> Self {
        Self { body: gzip(&self.body), ..self }.with("Content-Encoding", "gzip")
    }

    pub(crate) fn ending(self, end: End) -> Self {
        Self { end, ..self }
    }
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    pub(crate) requests: usize,
    pub(crate) bytes: usize,
}

pub(crate) struct Host {
    pub(crate) address: SocketAddr,
    traffic: Arc<Mutex<Traffic>>,
}

impl Host {
    pub(crate) fn new(reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::over(|stream| stream, reply)
    }

    /// A well-behaved host of the files in `folder`.
    pub(crate) fn of(folder: &Path) -> Self {
        let folder = folder.to_owned();
        Self::new(move |request| Reply::file(request, &folder))
    }

    /// A host that talks through what `wrap` makes of each connection.
    pub(crate) fn over<S: Read + Write + Send + 'static>(
        wrap: impl Fn(std::net::TcpStream) -> S + Send + 'static,
        reply: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = Self { address: listener.local_addr().unwrap(), traffic: Arc::default() };
        let (reply, traffic) = (Arc::new(reply), host.traffic.clone());
        thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                stream.set_nodelay(true).unwrap();
                let (stream, reply, traffic) = (wrap(stream), reply.clone(), traffic.clone());
                thread::spawn(move || converse(BufReader::new(stream), &*reply, &traffic));
            }
        });
        host
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}/{path}", self.address)
    }

    /// What has passed since the last call.
    pub(crate) fn traffic(&self) -> Traffic {
        std::mem::take(&mut self.traffic.lock().unwrap())
    }
}

fn converse(
    mut stream: BufReader<impl Read + Write>,
    reply: &dyn Fn(&Request) -> Reply,
    traffic: &Mutex<Traffic>,
) -> io::Result<()> {
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if stream.read_line(&mut head)? == 0 {
                return Ok(());
            }
        }
        let target = head.split(' ').nth(1).unwrap().to_owned();
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        let number = {
            let mut traffic = traffic.lock().unwrap();
            traffic.requests += 1;
            traffic.requests - 1
        };
        let mut request =
            Request { path: path.into(), query: query.into(), body: Vec::new(), number, head };
        request.body =
            vec![0; request.header("content-length").map_or(0, |len| len.parse().unwrap())];
        stream.read_exact(&mut request.body)?;

        let Reply { status, headers, body, end } = reply(&request);
        let sent = &body[..if end == End::Whole { body.len() } else { body.len() / 2 }];
        traffic.lock().unwrap().bytes += sent.len();
        if end != End::Silence {
            let head =
                format!("HTTP/1.1 {status} -\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
            stream.get_mut().write_all(&[head.as_bytes(), sent].concat())?;
            stream.get_mut().flush()?;
        }
        match end {
            End::Whole => {}
            End::Cut => return Ok(()),
            End::Stall | End::Silence => return io::copy(&mut stream, &mut io::sink()).map(drop),
        }
    }
}
