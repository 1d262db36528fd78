//! Standard error for a process that serves others. Whoever started it may never read the pipe, and a write that waited
//! would stop every session. So a thread writes, and lines are dropped while too many wait for it.

use std::fs::File;
use std::io::{self, IsTerminal, Write, stderr};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

const MAX_QUEUED_LINES: usize = 10_000;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// `None` where no reader can hold up a write, as with a file.
static QUEUE: LazyLock<Option<SyncSender<Vec<u8>>>> = LazyLock::new(|| {
    let kind = File::from(stderr().as_fd().try_clone_to_owned().ok()?).metadata().ok()?.file_type();
    let has_reader = kind.is_fifo() || kind.is_socket() || stderr().is_terminal();
    let (queue, lines) = has_reader.then(|| sync_channel(MAX_QUEUED_LINES))?;
    std::thread::Builder::new().spawn(|| write_out(lines)).ok().map(|_| queue)
});
static UNWRITTEN: AtomicUsize = AtomicUsize::new(0);
static DROPPED: AtomicUsize = AtomicUsize::new(0);

/// Takes one whole line at each write.
pub struct Stderr;

impl Write for Stderr {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let Some(queue) = &*QUEUE else { return stderr().write_all(line).map(|()| line.len()) };
        UNWRITTEN.fetch_add(1, Ordering::Relaxed);
        if queue.try_send(line.to_vec()).is_err() {
            DROPPED.fetch_add(1, Ordering::Relaxed);
            UNWRITTEN.fetch_sub(1, Ordering::Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives the last lines a moment to get out when it is dropped.
#[must_use]
pub struct Flush;

impl Drop for Flush {
    fn drop(&mut self) {
        let deadline = Instant::now() + FLUSH_TIMEOUT;
        while UNWRITTEN.load(Ordering::Relaxed) > 0 && Instant::now() < deadline {
            std::thread::sleep(FLUSH_TIMEOUT / 1000);
        }
    }
}

/// Writes a line that scripts look for, whatever the log's level and format.
pub fn announce(line: &str) {
    // Nobody is left to tell.
    _ = Stderr.write(format!("{line}\n").as_bytes());
}

fn write_out(lines: Receiver<Vec<u8>>) {
    for line in lines {
        _ = stderr().write_all(&line);
        if UNWRITTEN.load(Ordering::Relaxed) == 1
            && let dropped @ 1.. = DROPPED.swap(0, Ordering::Relaxed)
        {
            tracing::warn!("{dropped} lines of this log were dropped, since nobody was reading it");
        }
        UNWRITTEN.fetch_sub(1, Ordering::Relaxed);
    }
}
