//! A pack through a TCP connection on the loopback address.

use std::{
    fs,
    io::{self, Read, Write},
    net::TcpListener,
    thread::{self, JoinHandle},
    time::Duration,
};

use sutler::{
    Assets,
    source::{
        Pipe,
        suite::{self, Failures},
    },
};

use crate::pipe::{Game, assert_fails, mount};

/// The address of a server that sends `bytes` to one client. It ends when the client hangs up.
fn serve(bytes: Vec<u8>) -> (String, JoinHandle<io::Result<usize>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let server = thread::spawn(move || {
        let (mut socket, _) = listener.accept()?;
        socket.write_all(&bytes)?;
        socket.read(&mut [0])
    });
    (address, server)
}

#[test]
fn a_tcp_connection_passes_the_suite() -> Result<(), Failures> {
    suite::run(|fixture, builder| {
        Ok(builder.mount(format!("tcp://{}", serve(fs::read(fixture.pack())?).0)))
    })
}

#[test]
fn a_sender_that_stalls_is_an_error_for_what_has_not_arrived() {
    let game = Game::new(2, 100);
    let (address, _) = serve(game.pack[..game.end_of(0)].to_vec());
    let pipe = Pipe::connect(&address, Duration::from_millis(500)).unwrap();
    let assets = mount(Assets::builder(), pipe);
    assert_fails(game.load(&assets, 1), &[&address, "nothing has arrived for 500ms"]);
    game.load(&assets, 0).unwrap();
}

#[test]
fn a_sender_that_never_begins_is_an_error() {
    let (address, _) = serve(Vec::new());
    let pipe = Pipe::connect(&address, Duration::from_millis(100));
    assert_fails(pipe, &[&format!("tcp://{address}"), "nothing has arrived"]);
}

#[test]
fn an_address_with_no_port_is_an_error() {
    assert_fails(Assets::open("tcp://127.0.0.1"), &["tcp://127.0.0.1", "host:port"]);
}

#[test]
fn dropping_the_assets_hangs_up_on_a_silent_sender() {
    let game = Game::new(2, 100);
    let (address, server) = serve(game.pack[..game.end_of(0)].to_vec());
    let assets = Assets::open(format!("TCP://{address}/")).unwrap();
    game.load(&assets, 0).unwrap();
    drop(assets);
    assert_eq!(server.join().unwrap().unwrap(), 0);
}
