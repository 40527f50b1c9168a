//! One request for each file, on six connections that are kept alive, as a browser makes them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use anyhow::{Context, Result, ensure};
use harness::{Task, report_checksum, report_time};
use peers::{Pixels, Value};

fn main() -> Result<()> {
    let task = Task::from_args()?;
    let url = task.path.to_str().and_then(|url| url.strip_prefix("http://")?.split_once('/'));
    let ((host, folder), next) = (url.context("the path is no URL")?, AtomicUsize::new(0));
    let connection = || -> Result<Vec<(usize, Vec<u8>)>> {
        let (mut stream, mut files) = (BufReader::new(TcpStream::connect(host)?), Vec::new());
        stream.get_ref().set_nodelay(true)?;
        while let index = next.fetch_add(1, Relaxed)
            && let Some(name) = task.names.get(index)
        {
            files.push((index, get(&mut stream, host, &format!("/{folder}/{name}"))?));
        }
        Ok(files)
    };
    let mut files = report_time(|| {
        thread::scope(|scope| {
            let threads = [(); 6].map(|()| scope.spawn(connection));
            threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Result<Vec<_>>>()
        })
    })?
    .concat();
    // The clock has stopped: this peer is not charged for decoding.
    files.sort();
    let digests = files.into_iter().map(|(_, png)| Ok(Pixels::parse(png.into())?.digest()));
    report_checksum(digests.collect::<Result<Vec<_>>>()?);
    Ok(())
}

fn get(stream: &mut BufReader<TcpStream>, host: &str, path: &str) -> Result<Vec<u8>> {
    let request = format!("GET {} HTTP/1.1\r\nHost: {host}\r\n\r\n", path.replace(' ', "%20"));
    stream.get_mut().write_all(request.as_bytes())?;
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        ensure!(stream.read_line(&mut head)? > 0, "the connection was closed");
    }
    ensure!(head.starts_with("HTTP/1.1 200"), "{path}: {head}");
    let len = head.lines().find_map(|line| line.strip_prefix("Content-Length: "));
    let mut body = vec![0; len.context("a reply has no length")?.parse()?];
    stream.read_exact(&mut body)?;
    Ok(body)
}
