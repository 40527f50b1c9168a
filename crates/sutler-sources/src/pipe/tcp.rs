//! A TCP connection on which nothing waits for ever.

use std::{
    io::{self, Read},
    net::{Shutdown, TcpStream, ToSocketAddrs},
    sync::Arc,
    time::Duration,
};

/// Dropping any clone hangs up, which ends a read that another is blocked in.
#[derive(Clone)]
pub(super) struct Connection {
    socket: Arc<TcpStream>,
    timeout: Duration,
}

impl Connection {
    /// Tries each address of `host:port` in turn.
    pub(super) fn open(address: &str, timeout: Duration) -> io::Result<Self> {
        let addresses = address.to_socket_addrs().map_err(|error| match error.kind() {
            io::ErrorKind::InvalidInput => io::Error::other("it is not of the form host:port"),
            _ => error,
        })?;
        let mut socket = Err(io::Error::other("the host has no address"));
        for address in addresses {
            socket = socket.or_else(|_| TcpStream::connect_timeout(&address, timeout));
        }
        let socket = socket?;
        socket.set_read_timeout(Some(timeout))?;
        Ok(Self { socket: socket.into(), timeout })
    }
}

impl Read for Connection {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        use io::ErrorKind::{TimedOut, WouldBlock};
        (&*self.socket).read(into).map_err(|error| match error.kind() {
            TimedOut | WouldBlock => {
                io::Error::new(TimedOut, format!("nothing has arrived for {:?}", self.timeout))
            }
            _ => error,
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // It fails only if the connection is gone already.
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}
