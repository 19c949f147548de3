//! The pipe that the server logs to.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::process::ChildStderr;

use anyhow::Result;
use rustix::io::ioctl_fionbio;

pub struct Log {
    pipe: ChildStderr,
    said: Vec<u8>,
    is_jammed: bool,
}

impl Log {
    pub fn open(pipe: ChildStderr) -> Result<Self> {
        ioctl_fionbio(&pipe, true)?;
        Ok(Self { pipe, said: Vec::new(), is_jammed: false })
    }

    /// All that it has said so far.
    pub fn read(&mut self) -> Result<&str> {
        if !self.is_jammed
            && let Err(error) = self.pipe.read_to_end(&mut self.said)
            && error.kind() != ErrorKind::WouldBlock
        {
            return Err(error.into());
        }
        Ok(self.said.utf8_chunks().next().map_or("", |chunk| chunk.valid()))
    }

    pub fn is_jammed(&self) -> bool {
        self.is_jammed
    }

    /// Stops reading for good, and fills the pipe until it refuses a single byte.
    pub fn jam(&mut self) -> Result<()> {
        self.is_jammed = true;
        // Opened afresh, so that the server's own end still blocks.
        let mut end =
            OpenOptions::new().write(true).open(format!("/proc/self/fd/{}", self.pipe.as_raw_fd()))?;
        ioctl_fionbio(&end, true)?;
        loop {
            match end.write(b"\n") {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                written => written?,
            };
        }
    }
}
