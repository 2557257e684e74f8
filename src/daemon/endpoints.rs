//! Checks endpoints, and binds or connects a socket to one.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, anyhow, bail, ensure};
use files::config::Sockets;

fn is_loopback(address: &str) -> bool {
    let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
    ["lo", "lo0", "localhost"].contains(&host) || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// Refuses an endpoint that is malformed, that any machine could reach, or whose path holds a file. It opens nothing.
pub fn check(config: &Sockets) -> Result<()> {
    let Sockets { game, gaze, publish, control, allow } = config;
    for (name, endpoint) in [("game", game), ("gaze", gaze), ("publish", publish), ("control", control)] {
        let problem = match endpoint.split_once("://") {
            Some(("tcp" | ">tcp", address)) if !address.contains(':') => "it has no port",
            Some(("tcp", address)) if allow.is_empty() && !is_loopback(address) => {
                "that is beyond loopback, so list the rig's addresses with --allow or sockets.allow"
            }
            Some(("ipc", path)) => {
                has_socket(path).with_context(|| format!("cannot open the {name} socket at {endpoint}"))?;
                continue;
            }
            Some(("tcp" | ">tcp" | ">ipc", _)) => continue,
            _ => "an endpoint looks like tcp://127.0.0.1:5555 or ipc:///run/gazecast/game",
        };
        bail!("cannot open the {name} socket at {endpoint}: {problem}");
    }
    Ok(())
}

/// Whether an ipc path holds a socket. Anything else there is an error, since ZeroMQ deletes what it finds on binding.
fn has_socket(path: &str) -> Result<bool> {
    // For `*`, ZeroMQ makes up a path in a new folder.
    if path.starts_with('*') {
        return Ok(false);
    }
    match std::fs::symlink_metadata(path) {
        Ok(found) if found.file_type().is_socket() => Ok(true),
        Ok(_) => bail!("{path} exists and is not a socket, so it is left as it is; choose another path"),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Refuses an ipc path that holds anything but a socket whose program has ended.
fn check_vacant(path: &str) -> Result<()> {
    if has_socket(path)? {
        let is_dead = UnixStream::connect(path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
        ensure!(is_dead, "the address is already in use");
    }
    Ok(())
}

/// The same for a client, which binds the endpoints to which the daemon connects.
pub fn check_far_end(endpoint: &str) -> Result<()> {
    let Some(path) = endpoint.strip_prefix(">ipc://") else { return Ok(()) };
    check_vacant(path).with_context(|| format!("cannot open {endpoint}"))
}

/// Writes back the address that a bound socket got.
pub fn attach(socket: &zmq::Socket, endpoint: &mut String, has_allow_list: bool) -> Result<()> {
    socket.set_ipv6(endpoint.contains('['))?;
    if let Some(address) = endpoint.strip_prefix('>') {
        return Ok(socket.connect(address)?);
    }
    // ZeroMQ binds to addresses and interfaces, not to host names.
    let wanted = endpoint.replacen("tcp://localhost:", "tcp://127.0.0.1:", 1);
    match wanted.split_once("://") {
        Some(("tcp", _)) if has_allow_list => socket.set_zap_domain("gazecast")?,
        Some(("ipc", path)) => check_vacant(path)?,
        _ => {}
    }
    socket.bind(&wanted).map_err(|error| match error {
        zmq::Error::EADDRINUSE => anyhow!("the address is already in use"),
        error => error.into(),
    })?;
    *endpoint = socket.get_last_endpoint()?.unwrap_or(wanted);
    Ok(())
}
