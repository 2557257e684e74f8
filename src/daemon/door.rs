//! Turns away the peers for which the process has no file descriptor to spare.
//!
//! Each peer takes a descriptor. When none is left, libzmq aborts on an ipc socket and spins on a tcp one, and it has
//! no option that limits peers. It tells of a new peer only afterwards, by when a burst of them has used up the rest.
//! So this file defines the `accept` that libzmq is linked to. Rust's own listeners call `accept4`, and are not affected.

use std::collections::HashMap;
use std::fs::File;
use std::os::fd::RawFd;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Resource, getrlimit};

/// The daemon's sockets.
const LISTENERS: u64 = 4;
/// Descriptors that peers never get: for recordings, of two each, and for sockets that connect.
const KEPT: u64 = 12;
/// How many of those stay free even under a limit so low that the sockets' own places do not fit.
const LAST_KEPT: u64 = 4;
/// Each socket has up to this many places of its own, so that a crowd of subscribers cannot lock out the game.
const OWN_PLACES: u64 = 16;
/// Finding out which peers have left takes a system call for each, so it is done no more often than this.
const RECOUNT: Duration = Duration::from_millis(50);

static DOOR: Mutex<Option<Door>> = Mutex::new(None);
static TURNED_AWAY: AtomicU64 = AtomicU64::new(0);

struct Peer {
    listener: RawFd,
    /// Tells its connection from a later use of the same descriptor.
    inode: Option<u64>,
}

struct Door {
    /// The descriptors that the daemon uses with no peer.
    own: u64,
    peers: HashMap<RawFd, Peer>,
    /// By listener, how many of `peers` are its.
    counts: HashMap<RawFd, u64>,
    counted: Instant,
    /// Given up for a moment to hang up on a peer, if something else has taken every descriptor.
    spare: Option<File>,
}

/// Starts to limit peers. It must come after the sockets are made, and before they are bound.
pub fn guard() {
    let spare = File::open("/dev/null").ok();
    let open_now = std::fs::read_dir("/dev/fd").map_or(0, |entries| entries.count() as u64);
    let door = Door {
        own: open_now + LISTENERS,
        peers: HashMap::new(),
        counts: HashMap::new(),
        counted: Instant::now(),
        spare,
    };
    *DOOR.lock().unwrap_or_else(PoisonError::into_inner) = Some(door);
}

pub fn turned_away() -> u64 {
    TURNED_AWAY.load(Relaxed)
}

/// The limit on open files, which can be changed while the daemon runs.
pub fn descriptor_limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// The descriptor is libzmq's and may have been closed, which `rustix` does not allow for.
fn inode(descriptor: RawFd) -> Option<u64> {
    let mut found = std::mem::MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `fstat` takes any number, and has filled `found` if it returns 0.
    unsafe { (libc::fstat(descriptor, found.as_mut_ptr()) == 0).then(|| found.assume_init().st_ino) }
}

impl Door {
    fn admit(&mut self, listener: RawFd, descriptor: RawFd) -> bool {
        self.forget(descriptor);
        let limit = descriptor_limit();
        // The system gives out the lowest free number, so all below this one are in use.
        if descriptor as u64 + LAST_KEPT >= limit {
            return false;
        }
        if !self.has_room(listener, limit) && self.counted.elapsed() > RECOUNT {
            self.forget_those_who_left();
        }
        let has_room = self.has_room(listener, limit);
        if has_room {
            self.peers.insert(descriptor, Peer { listener, inode: inode(descriptor) });
            *self.counts.entry(listener).or_default() += 1;
        }
        has_room
    }

    fn has_room(&self, listener: RawFd, limit: u64) -> bool {
        let places = limit.saturating_sub(self.own + KEPT);
        let own_places = (places / (2 * LISTENERS)).clamp(2, OWN_PLACES);
        let shared_places = places.saturating_sub(LISTENERS * own_places);
        let shared_taken: u64 = self.counts.values().map(|count| count.saturating_sub(own_places)).sum();
        let here = self.counts.get(&listener).copied().unwrap_or(0);
        here < own_places || shared_taken < shared_places
    }

    fn forget(&mut self, descriptor: RawFd) {
        if let Some(peer) = self.peers.remove(&descriptor) {
            self.counts.entry(peer.listener).and_modify(|count| *count -= 1);
        }
    }

    fn forget_those_who_left(&mut self) {
        let left = self.peers.iter().filter(|(descriptor, peer)| inode(**descriptor) != peer.inode);
        let descriptors: Vec<RawFd> = left.map(|(descriptor, _)| *descriptor).collect();
        for descriptor in descriptors {
            self.forget(descriptor);
        }
        self.counted = Instant::now();
    }
}

/// C's `accept`, except that a peer with no place is hung up on, and looks as if it had hung up itself.
///
/// # Safety
///
/// The arguments are as C's `accept` needs them.
#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
unsafe extern "C" fn accept(listener: RawFd, address: *mut libc::sockaddr, length: *mut libc::socklen_t) -> RawFd {
    /// With not even the spare descriptor to be had, the peer stays waiting, and libzmq would ask again at once.
    const BREATHER: Duration = Duration::from_millis(1);
    // SAFETY: the caller's arguments are passed on as they came.
    let take = || unsafe { libc::accept4(listener, address, length, 0) };

    let mut descriptor = take();
    let error = std::io::Error::last_os_error().raw_os_error();
    let is_exhausted = matches!(error, Some(libc::EMFILE | libc::ENFILE | libc::ENOBUFS | libc::ENOMEM));
    if descriptor < 0 && !is_exhausted {
        return descriptor;
    }
    let mut locked = DOOR.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(door) = locked.as_mut() else { return descriptor };
    if descriptor < 0 {
        door.spare = None;
        descriptor = take();
    } else if door.admit(listener, descriptor) {
        return descriptor;
    }
    if descriptor < 0 {
        std::thread::sleep(BREATHER);
    } else {
        // SAFETY: the descriptor was just made, and nothing else knows of it.
        unsafe { libc::close(descriptor) };
        TURNED_AWAY.fetch_add(1, Relaxed);
    }
    if door.spare.is_none() {
        door.spare = File::open("/dev/null").ok();
    }
    drop(locked);
    // SAFETY: this is the calling thread's own `errno`.
    unsafe { *libc::__errno_location() = libc::ECONNABORTED };
    -1
}
