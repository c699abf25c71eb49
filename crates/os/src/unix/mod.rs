//! Linux and macOS.

pub mod console;
pub mod fs;
pub mod process;
pub mod socket;
