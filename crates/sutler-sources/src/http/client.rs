//! Makes requests: with time-outs, redirects and retries, and errors that give no secret away.

use std::{
    io,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use sutler_runtime::{Task, lock};
use ureq::{
    Agent, Body, Proxy,
    http::{Request, Response, header},
    tls::{self, PemItem, RootCerts, TlsConfig},
};

use super::{Http, threads::Threads, url::Url};

const MOST_REDIRECTS: usize = 10;
/// The pause before the first retry. It doubles for each further one, up to 32 times this.
const FIRST_PAUSE: Duration = Duration::from_millis(100);

/// Why one attempt failed.
pub(super) enum Fault {
    /// Another attempt may do better.
    Passing(String),
    /// The host has said no to this URL.
    Refused(String),
    Lasting(io::Error),
}

impl Fault {
    pub(super) fn lasting(why: impl Into<String>) -> Self {
        Self::Lasting(io::Error::other(why.into()))
    }

    pub(super) fn cut() -> Self {
        Self::Passing("the connection was cut".into())
    }
}

impl From<ureq::Error> for Fault {
    fn from(error: ureq::Error) -> Self {
        use ureq::{Error, Timeout};
        match error {
            Error::Timeout(Timeout::Resolve | Timeout::Connect) => {
                Self::Passing("connecting timed out".into())
            }
            Error::Timeout(_) => {
                Self::Passing("the host stalled, and the request timed out".into())
            }
            Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => Self::cut(),
            Error::Io(error) if error.get_ref().is_some_and(|it| it.is::<rustls::Error>()) => {
                Self::lasting(format!("TLS failed: {error}"))
            }
            Error::Io(error) => Self::Passing(format!("the connection failed: {error}")),
            Error::Rustls(error) => Self::lasting(format!("TLS failed: {error}")),
            Error::HostNotFound
            | Error::ConnectionFailed
            | Error::ConnectProxyFailed(_)
            | Error::Decompress(..) => Self::Passing(error.to_string()),
            // The text of the others can quote a URL or a header.
            _ => Self::lasting("the host does not answer in valid HTTP"),
        }
    }
}

/// For an error in reading a reply's body.
impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        ureq::Error::from(error).into()
    }
}

/// The connections and threads of one source. Dropping it ends their requests.
pub(super) struct Client {
    session: Arc<Session>,
    threads: Arc<Threads>,
}

/// What a request needs on its thread.
pub(super) struct Session {
    pub(super) settings: Http,
    direct: Agent,
    /// Goes through the proxy that the environment names, if any.
    outward: Agent,
    closed: AtomicBool,
    /// When a request last ran out of retries, and why.
    gave_up: Mutex<Option<(Instant, String)>>,
}

impl Client {
    /// `patience` is how long the host may be silent once it is connected.
    pub(super) fn new(settings: &Http, patience: Duration) -> io::Result<Self> {
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, but builds quickly everywhere"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
        let tls = tls.root_certs(roots(settings)?).build();
        let agent = |proxy| {
            let timeout = Some(settings.timeout);
            let config = Agent::config_builder()
                .proxy(proxy)
                .tls_config(tls.clone())
                .http_status_as_error(false)
                .max_redirects(0)
                .user_agent(concat!("sutler/", env!("CARGO_PKG_VERSION")))
                .accept_encoding("identity")
                .timeout_resolve(timeout)
                .timeout_connect(timeout)
                .timeout_recv_response(Some(patience))
                .timeout_per_read(Some(patience))
                .timeout_per_write(timeout)
                .input_buffer_size(64 << 10)
                .output_buffer_size(32 << 10)
                .max_idle_connections(2 * settings.connections)
                .max_idle_connections_per_host(settings.connections);
            Agent::from(config.build())
        };
        let session = Session {
            settings: settings.clone(),
            direct: agent(None),
            outward: agent(Proxy::try_from_env()),
            closed: AtomicBool::new(false),
            gave_up: Mutex::default(),
        };
        Ok(Self { session: Arc::new(session), threads: Threads::new(settings.connections) })
    }

    pub(super) fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// Repeats `attempt` on one of the threads until it succeeds or the retries are spent.
    pub(super) fn run<T: Send + 'static>(
        &self,
        mut attempt: impl FnMut(&Session) -> Result<T, Fault> + Send + 'static,
    ) -> Task<'static, io::Result<T>> {
        let (session, queued) = (self.session.clone(), Instant::now());
        Box::pin(self.threads.run(move || {
            // A long queue for a dead host would otherwise time out one request after another.
            if let Some((_, why)) = session.gave_up().as_ref().filter(|(when, _)| *when > queued) {
                return Err(io::Error::other(why.clone()));
            }
            let mut tries = 0;
            loop {
                tries += 1;
                match attempt(&session) {
                    Ok(done) => return Ok(done),
                    Err(Fault::Lasting(error)) => return Err(error),
                    Err(Fault::Refused(why)) => return Err(io::Error::other(why)),
                    Err(Fault::Passing(_))
                        if tries <= session.settings.retries && !session.is_closed() =>
                    {
                        thread::sleep(FIRST_PAUSE * (1 << (tries - 1).min(5)));
                    }
                    Err(Fault::Passing(why)) => {
                        let why =
                            if tries == 1 { why } else { format!("{why} (tried {tries} times)") };
                        *session.gave_up() = Some((Instant::now(), why.clone()));
                        return Err(io::Error::other(why));
                    }
                }
            }
        }))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.session.closed.store(true, Relaxed);
        self.session.direct.clone().shutdown();
        self.session.outward.clone().shutdown();
    }
}

fn roots(settings: &Http) -> io::Result<RootCerts> {
    let Some(pem) = &settings.roots else { return Ok(RootCerts::WebPki) };
    let certificate = |item| if let Ok(PemItem::Certificate(it)) = item { Some(it) } else { None };
    match tls::parse_pem(pem).filter_map(certificate).collect::<Vec<_>>() {
        none if none.is_empty() => {
            Err(io::Error::other("its root certificates are not in PEM form"))
        }
        certificates => Ok(certificates.into()),
    }
}

/// What to ask of a URL.
#[derive(Clone, Copy)]
pub(super) enum Ask<'a> {
    Whole,
    /// From one offset up to another.
    Range(u64, u64),
    Post(&'a [u8]),
}

impl Session {
    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    fn gave_up(&self) -> MutexGuard<'_, Option<(Instant, String)>> {
        lock(&self.gave_up)
    }

    /// A reply of success or 416, and the URL that gave it after any redirects.
    pub(super) fn send(&self, url: &Url, ask: Ask<'_>) -> Result<(Response<Body>, Url), Fault> {
        let mut target = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let reply = self.send_once(&target, ask)?;
            let (status, location) = (reply.status(), reply.headers().get(header::LOCATION));
            if status.is_success() || status == 416 {
                return Ok((reply, target));
            }
            let Some(location) = location.filter(|_| status.is_redirection()) else {
                let why = format!("{target} answered {status}");
                let is_passing = matches!(status.as_u16(), 408 | 429 | 500 | 502..=504);
                return Err(if is_passing { Fault::Passing(why) } else { Fault::Refused(why) });
            };
            let next = target.join(&String::from_utf8_lossy(location.as_bytes()));
            let next =
                next.map_err(|_| Fault::lasting(format!("{target} redirects to no valid URL")))?;
            if target.is_secure() && !next.is_secure() {
                return Err(Fault::lasting(format!(
                    "{target} redirects to {next}, which is not HTTPS"
                )));
            }
            target = next;
        }
        Err(Fault::lasting(format!("{url} redirects more than {MOST_REDIRECTS} times")))
    }

    fn send_once(&self, url: &Url, ask: Ask<'_>) -> Result<Response<Body>, ureq::Error> {
        let agent = if url.is_loopback() { &self.direct } else { &self.outward };
        let mut request = Request::builder().uri(&url.uri);
        if let Some(authorization) = &url.authorization {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        match ask {
            Ask::Whole => agent.run(request.body(())?),
            Ask::Range(start, end) => agent
                .run(request.header(header::RANGE, format!("bytes={start}-{}", end - 1)).body(())?),
            Ask::Post(body) => agent.run(request.method("POST").body(body)?),
        }
    }
}
