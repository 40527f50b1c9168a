//! Packs and served folders over HTTP.
