//! The one suite on every source, and what is special to some of them.

mod built_in;
mod own;
mod pipe;
mod secrets;
mod tcp;
