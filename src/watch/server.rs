//! Serves the page and its data, to this machine alone.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde::Deserialize;

use super::{Live, Recording};

const JAVASCRIPT: &str = "text/javascript; charset=utf-8";
/// Each file's path, content type and text.
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("/main.js", JAVASCRIPT, include_str!("page/main.js")),
    ("/health.js", JAVASCRIPT, include_str!("page/health.js")),
    ("/warnings.js", JAVASCRIPT, include_str!("page/warnings.js")),
    ("/raw.js", JAVASCRIPT, include_str!("page/raw.js")),
    ("/maze.js", JAVASCRIPT, include_str!("page/maze.js")),
    ("/mixture.js", JAVASCRIPT, include_str!("page/mixture.js")),
    ("/outlook.js", JAVASCRIPT, include_str!("page/outlook.js")),
    ("/pen.js", JAVASCRIPT, include_str!("page/pen.js")),
    ("/saccades.js", JAVASCRIPT, include_str!("page/saccades.js")),
    ("/screen.js", JAVASCRIPT, include_str!("page/screen.js")),
    ("/text.js", JAVASCRIPT, include_str!("page/text.js")),
    ("/panels.js", JAVASCRIPT, include_str!("page/panels.js")),
    ("/turns.js", JAVASCRIPT, include_str!("page/turns.js")),
    ("/transport.js", JAVASCRIPT, include_str!("page/transport.js")),
    ("/address.js", JAVASCRIPT, include_str!("page/address.js")),
    ("/review.js", JAVASCRIPT, include_str!("page/review.js")),
    ("/timeline.js", JAVASCRIPT, include_str!("page/timeline.js")),
    ("/list.js", JAVASCRIPT, include_str!("page/list.js")),
    ("/columns.js", JAVASCRIPT, include_str!("page/columns.js")),
    ("/detail.js", JAVASCRIPT, include_str!("page/detail.js")),
    ("/review.css", "text/css; charset=utf-8", include_str!("page/review.css")),
];
/// The page loads nothing from elsewhere, and runs no script but those above.
const POLICY: &str = "default-src 'self'; img-src data:; frame-ancestors 'none'";
const LOCAL_HOSTS: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];
/// How often the server looks whether it should stop.
const STOP_POLL: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub enum Source {
    Live(Arc<Live>),
    Recording(Arc<Recording>),
}

impl Source {
    fn recording(&self) -> Option<&Recording> {
        match self {
            Self::Live(_) => None,
            Self::Recording(recording) => Some(recording),
        }
    }
}

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    source: Source,
}

impl Server {
    /// Port 0 takes any that is free.
    pub fn bind(port: u16, source: Source) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot serve the page on port {port}; choose another with --port"))?;
        listener.set_nonblocking(true)?;
        Ok(Self { address: listener.local_addr()?, listener, source })
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// Serves on the calling thread until `stop` is set.
    pub fn serve(self, stop: &AtomicBool) -> Result<()> {
        let routes = routes(self.source.clone());
        let follow = async {
            match self.source {
                Source::Live(live) => live.follow().await,
                Source::Recording(_) => std::future::pending().await,
            }
        };
        let stopped = async {
            while !stop.load(Relaxed) {
                tokio::time::sleep(STOP_POLL).await;
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let result = runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            tokio::select! {
                served = axum::serve(listener, routes) => Ok(served?),
                followed = follow => followed,
                () = stopped => Ok(()),
            }
        });
        // A question to a daemon that has gone is not worth waiting for.
        runtime.shutdown_background();
        result
    }
}

fn routes(source: Source) -> Router {
    let mut routes = Router::new().route("/view", get(view)).route("/day", get(day)).route("/sequel", get(sequel));
    for &(path, content_type, text) in FILES {
        let file = async move || ([(header::CONTENT_TYPE, content_type)], text);
        routes = routes.route(path, get(file));
    }
    routes.layer(from_fn(guard)).with_state(source)
}

fn names_local_host(request: &Request) -> bool {
    let Some(host) = request.headers().get(header::HOST) else { return false };
    let Ok(authority) = Authority::try_from(host.as_bytes()) else { return false };
    LOCAL_HOSTS.contains(&authority.host())
}

/// Refuses other host names, so that no web site can read the page by pointing its own name here.
async fn guard(request: Request, next: Next) -> Response {
    if !names_local_host(&request) {
        return (StatusCode::FORBIDDEN, "open this page as 127.0.0.1 or localhost\n").into_response();
    }
    let mut response = next.run(request).await;
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in headers {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

#[derive(Deserialize)]
struct Wanted {
    /// Seconds into a recording.
    #[serde(default)]
    t: f64,
    /// The prediction that the page already has.
    held: Option<String>,
}

async fn view(State(source): State<Source>, Query(Wanted { t, held }): Query<Wanted>) -> impl IntoResponse {
    let page = match source {
        Source::Live(live) => live.describe(held.as_deref()),
        Source::Recording(recording) => recording.describe(t, held.as_deref()),
    };
    as_json(Some(page.to_string()))
}

/// Only a recording has a day to list, and a future to look into.
async fn day(State(source): State<Source>) -> Response {
    as_json(source.recording().and_then(Recording::day))
}

async fn sequel(State(source): State<Source>, Query(Wanted { t, .. }): Query<Wanted>) -> Response {
    as_json(source.recording().map(|recording| recording.sequel(t).to_string()))
}

fn as_json(text: Option<String>) -> Response {
    match text {
        Some(text) => ([(header::CONTENT_TYPE, "application/json")], text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
