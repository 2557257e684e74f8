//! An async subscriber to the daemon's `publish` socket.

use std::time::Duration;

use tokio::time::timeout;
use wire::output::Output;
use zeromq::{Endpoint, Socket, SocketRecv, SubSocket, ZmqError};

/// A daemon publishes `status` every second, so one that is silent for this long has gone.
const SILENCE: Duration = Duration::from_secs(3);
const STATUS: &str = "status";
/// It gets every `saccade`, but only a subscription to the whole name makes the daemon wake for each sample.
const SACCADE_UNHURRIED: &str = "sacc";

/// Why a [`Subscriber`] has no message to give.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SubscribeError {
    /// The text is not a ZeroMQ endpoint.
    #[error("{0:?} is not an endpoint such as tcp://127.0.0.1:5557 or ipc:///run/gazecast/publish")]
    Endpoint(String),
    /// Nothing came for three seconds: the daemon has stopped, or has not started.
    #[error("no daemon publishes at {0}")]
    Silent(String),
    /// The connection failed, or the endpoint is another kind of socket.
    #[error("the connection to {endpoint} failed: {cause}")]
    Connection { endpoint: String, cause: String },
    /// A message does not follow the protocol. It is skipped.
    #[error("a message is malformed: {0}")]
    Malformed(String),
}

/// Receives a daemon's predictions and outcomes, in order. It needs a Tokio runtime with I/O and timers.
///
/// No error is final: the next call of [`recv`](Self::recv) connects again if it has to. A change of `run`
/// shows that the daemon has restarted, and a gap in `seq` that messages were missed. A subscriber that
/// falls behind never slows the daemon.
///
/// ```no_run
/// use gazecast::{Output, SubscribeError, Subscriber};
///
/// #[tokio::main(flavor = "current_thread")]
/// async fn main() -> Result<(), SubscribeError> {
///     let mut subscriber = Subscriber::connect("tcp://127.0.0.1:5557").await?;
///     loop {
///         if let Output::Attention(attention) = subscriber.recv().await? {
///             let on_ghosts = attention.targets.ghost1 + attention.targets.ghost2;
///             println!("at {}: {:.0}% of gaze on a ghost", attention.junction, 100.0 * on_ghosts);
///             // `choice` is from the board alone. `intent` adds the joystick, gaze and this player's turns so far.
///             let [up, down, left, right] = attention.intent.unwrap_or(attention.choice);
///             println!("up {up:.2}, down {down:.2}, left {left:.2}, right {right:.2}");
///         }
///     }
/// }
/// ```
pub struct Subscriber {
    endpoint: String,
    /// What it subscribes to, but for `status`.
    prefixes: Vec<String>,
    socket: Option<SubSocket>,
}

impl std::fmt::Debug for Subscriber {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Subscriber").field("endpoint", &self.endpoint).finish_non_exhaustive()
    }
}

impl Subscriber {
    /// Connects to a running daemon, and returns once whatever it publishes next is sure to arrive.
    pub async fn connect(endpoint: &str) -> Result<Self, SubscribeError> {
        Self::asking_for(endpoint, &[]).await
    }

    /// The same, and [`recv`](Self::recv) also gives the [`Outlook`](crate::Outlook) of every frame.
    ///
    /// In Pac-Man, its [`intent`](crate::Outlook::intent) is the turn at the junction ahead, revised on every frame.
    ///
    /// Outlooks share one queue with the other messages, so a program that asks for them must keep reading.
    ///
    /// ```no_run
    /// # use gazecast::{Output, SubscribeError, Subscriber};
    /// # async fn example() -> Result<(), SubscribeError> {
    /// let mut subscriber = Subscriber::connect_with_outlooks("tcp://127.0.0.1:5557").await?;
    /// loop {
    ///     let Output::Outlook(outlook) = subscriber.recv().await? else { continue };
    ///     let soonest = &outlook.ahead[0];
    ///     println!("chance of gaze on the prey in {} s: {:?}", soonest.s, soonest.kinds.get("prey"));
    /// }
    /// # }
    /// ```
    pub async fn connect_with_outlooks(endpoint: &str) -> Result<Self, SubscribeError> {
        Self::asking_for(endpoint, &["outlook"]).await
    }

    /// As [`connect`](Self::connect), and [`recv`](Self::recv) also gives every [`Saccade`](crate::Saccade).
    ///
    /// The daemon then takes each sample of gaze the moment it comes. Saccades share one queue with the other
    /// messages, so a program that asks for them must keep reading.
    ///
    /// ```no_run
    /// # use gazecast::{Output, SaccadePhase, SubscribeError, Subscriber};
    /// # async fn example() -> Result<(), SubscribeError> {
    /// let mut subscriber = Subscriber::connect_with_saccades("tcp://127.0.0.1:5557").await?;
    /// loop {
    ///     let Output::Saccade(saccade) = subscriber.recv().await? else { continue };
    ///     if saccade.phase == SaccadePhase::Flight && !saccade.stale {
    ///         println!("saccade {} will land near {:?}", saccade.id, saccade.landing_px);
    ///     }
    /// }
    /// # }
    /// ```
    pub async fn connect_with_saccades(endpoint: &str) -> Result<Self, SubscribeError> {
        Self::asking_for(endpoint, &["saccade"]).await
    }

    /// As [`connect`](Self::connect), with both outlooks and saccades.
    pub async fn connect_with_outlooks_and_saccades(endpoint: &str) -> Result<Self, SubscribeError> {
        Self::asking_for(endpoint, &["outlook", "saccade"]).await
    }

    async fn asking_for(endpoint: &str, topics: &[&str]) -> Result<Self, SubscribeError> {
        let mut subscriber = Self::new(endpoint, &[])?;
        subscriber.prefixes.extend(topics.iter().map(|topic| format!("{topic} ")));
        while subscriber.recv_any().await?.0 != STATUS {}
        Ok(subscriber)
    }

    /// Waits for the next `attention`, `outcome` or `focus`, or an `outlook` or a `saccade` if asked for.
    /// Cancelling the call loses no message.
    pub async fn recv(&mut self) -> Result<Output, SubscribeError> {
        loop {
            let (topic, body) = self.recv_any().await?;
            let output = Output::decode(&topic, &body);
            if let Some(output) = output.map_err(|error| SubscribeError::Malformed(format!("{topic}: {error}")))? {
                return Ok(output);
            }
        }
    }

    /// A viewer of the outputs, `status` and `topics`, which hurries no saccade. It connects when it is first read.
    pub(crate) fn new(endpoint: &str, topics: &[&str]) -> Result<Self, SubscribeError> {
        endpoint.parse::<Endpoint>().map_err(|_| SubscribeError::Endpoint(endpoint.into()))?;
        let prefix = |&topic: &&str| if topic == "saccade" { SACCADE_UNHURRIED.into() } else { format!("{topic} ") };
        let prefixes = Output::TOPICS.iter().chain(topics).map(prefix).collect();
        Ok(Self { endpoint: endpoint.into(), prefixes, socket: None })
    }

    /// The next message's topic and body.
    pub(crate) async fn recv_any(&mut self) -> Result<(String, Vec<u8>), SubscribeError> {
        let error = match patiently(self.read()).await {
            Some(Ok(message)) => {
                let parts = wire::split(message.get(0).map_or(&[], |frame| frame), None);
                return parts.map(|(topic, body)| (topic.into(), body.into())).map_err(SubscribeError::Malformed);
            }
            Some(Err(cause)) => {
                SubscribeError::Connection { endpoint: self.endpoint.clone(), cause: cause.to_string() }
            }
            None => SubscribeError::Silent(self.endpoint.clone()),
        };
        // The socket's own attempts slow to one in 30 s, and it never notices a machine that has vanished.
        self.socket = None;
        Err(error)
    }

    async fn read(&mut self) -> Result<zeromq::ZmqMessage, ZmqError> {
        if let Some(socket) = &mut self.socket {
            return socket.recv().await;
        }
        let mut socket = SubSocket::new();
        for prefix in &self.prefixes {
            socket.subscribe(prefix).await?;
        }
        socket.connect(&self.endpoint).await?;
        // Subscriptions take effect in order, so a `status` shows that all are in place.
        socket.subscribe(&format!("{STATUS} ")).await?;
        self.socket.insert(socket).recv().await
    }
}

/// Gives up after [`SILENCE`]. It is counted in steps, so that a stall of this process is not taken for the daemon's.
async fn patiently<T>(future: impl Future<Output = T>) -> Option<T> {
    const STEPS: u32 = 6;
    let mut future = std::pin::pin!(future);
    for _ in 0..STEPS {
        if let Ok(output) = timeout(SILENCE / STEPS, &mut future).await {
            return Some(output);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::Relaxed;

    use super::*;

    /// A stand-in daemon, which repeats its messages until `test` is over.
    async fn publishing(endpoint: &str, messages: Vec<Vec<u8>>, test: impl Future<Output = ()>) {
        let socket = zmq::Context::new().socket(zmq::PUB).unwrap();
        socket.set_linger(0).unwrap();
        socket.bind(endpoint).unwrap();
        let done = std::sync::Arc::new(AtomicBool::new(false));
        let stop = done.clone();
        let thread = std::thread::spawn(move || {
            for message in messages.iter().cycle().take_while(|_| !stop.load(Relaxed)) {
                socket.send(message, 0).unwrap();
                std::thread::sleep(Duration::from_millis(5));
            }
        });
        timeout(Duration::from_secs(60), test).await.unwrap();
        done.store(true, Relaxed);
        thread.join().unwrap();
    }

    fn focus(run: &str) -> Output {
        let body = serde_json::json!({
            "v": 1, "seq": 1, "run": run, "game": 1, "features": [1, 2], "belief": [0.25, 0.75], "particle": 2,
        });
        Output::Focus(serde_json::from_value(body).unwrap())
    }

    #[tokio::test]
    async fn it_reads_on_through_a_bad_message_a_silence_and_a_restart() {
        let folder = tempfile::tempdir().unwrap();
        let endpoint = format!("ipc://{}/publish", folder.path().display());
        let messages =
            |run| vec![b"status \x80".to_vec(), b"outcome \x80".to_vec(), wire::encode("focus", &focus(run))];
        let mut subscriber = None;
        publishing(&endpoint, messages("first"), async {
            let subscriber = subscriber.insert(Subscriber::connect(&endpoint).await.unwrap());
            let error = subscriber.recv().await.unwrap_err().to_string();
            assert!(error.starts_with("a message is malformed: outcome: missing field"), "{error}");
            assert_eq!(subscriber.recv().await.unwrap(), focus("first"));
        })
        .await;

        let mut subscriber = subscriber.unwrap();
        while !matches!(subscriber.recv().await, Err(SubscribeError::Silent(_))) {}
        publishing(&endpoint, messages("second"), async {
            while subscriber.recv().await.ok() != Some(focus("second")) {}
        })
        .await;
    }

    #[tokio::test]
    async fn outlooks_and_saccades_reach_only_a_subscriber_that_asks() {
        let folder = tempfile::tempdir().unwrap();
        let endpoint = format!("ipc://{}/publish", folder.path().display());
        let outlook = include_bytes!("../proto/golden/outlook.bin").to_vec();
        let saccade = include_bytes!("../proto/golden/saccade.bin").to_vec();
        let messages = vec![b"status \x80".to_vec(), outlook, saccade, wire::encode("focus", &focus("run"))];
        publishing(&endpoint, messages, async {
            let mut plain = Subscriber::connect(&endpoint).await.unwrap();
            for _ in 0..3 {
                assert_eq!(plain.recv().await.unwrap(), focus("run"));
            }
            let mut asking = Subscriber::connect_with_outlooks(&endpoint).await.unwrap();
            assert_eq!(asking.recv().await.unwrap().topic(), "outlook");
            assert_eq!(asking.recv().await.unwrap(), focus("run"));

            let mut asking = Subscriber::connect_with_saccades(&endpoint).await.unwrap();
            assert_eq!(asking.recv().await.unwrap().topic(), "saccade");
            assert_eq!(asking.recv().await.unwrap(), focus("run"));

            let mut asking = Subscriber::connect_with_outlooks_and_saccades(&endpoint).await.unwrap();
            for topic in ["outlook", "saccade", "focus"] {
                assert_eq!(asking.recv().await.unwrap().topic(), topic);
            }
        })
        .await;
    }

    #[tokio::test]
    async fn an_address_with_no_transport_is_refused() {
        assert!(matches!(Subscriber::connect("127.0.0.1:1").await, Err(SubscribeError::Endpoint(_))));
    }
}
