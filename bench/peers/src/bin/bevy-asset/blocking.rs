//! The fastest reader that bevy_asset can be given: one blocking read, and no copy after it.

use std::io::{self, ErrorKind::Unsupported};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::task::{Context, Poll};

use bevy_asset::io::{
    AssetReader, AssetReaderError, PathStream, Reader, ReaderNotSeekableError, STACK_FUTURE_SIZE,
    SeekableReader, StackFuture,
};
use bevy_tasks::futures_lite::AsyncRead;

pub(crate) struct Folder(pub(crate) PathBuf);

impl AssetReader for Folder {
    async fn read<'a>(&'a self, path: &'a Path) -> Result<WholeFile, AssetReaderError> {
        Ok(WholeFile(std::fs::read(self.0.join(path))?))
    }

    async fn read_meta<'a>(&'a self, path: &'a Path) -> Result<WholeFile, AssetReaderError> {
        Err(AssetReaderError::NotFound(path.into()))
    }

    async fn read_directory(&self, _: &Path) -> Result<Box<PathStream>, AssetReaderError> {
        Err(io::Error::from(Unsupported).into())
    }

    async fn is_directory<'a>(&'a self, path: &'a Path) -> Result<bool, AssetReaderError> {
        Ok(self.0.join(path).is_dir())
    }
}

/// Hands its buffer to the loader. It supports only one `read_to_end` into an empty vector.
pub(crate) struct WholeFile(Vec<u8>);

impl Reader for WholeFile {
    fn read_to_end<'a>(
        &'a mut self,
        buffer: &'a mut Vec<u8>,
    ) -> StackFuture<'a, io::Result<usize>, STACK_FUTURE_SIZE> {
        *buffer = std::mem::take(&mut self.0);
        StackFuture::from(std::future::ready(Ok(buffer.len())))
    }

    fn seekable(&mut self) -> Result<&mut dyn SeekableReader, ReaderNotSeekableError> {
        Err(ReaderNotSeekableError)
    }
}

impl AsyncRead for WholeFile {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context, _: &mut [u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(Err(Unsupported.into()))
    }
}
