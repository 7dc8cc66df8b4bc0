//! `up`: a stack that keeps running, and the page that shows it.

mod api;
mod guard;
mod history;
mod lab;
mod live;
mod matrices;
mod rollout;
mod running;
mod sender;
mod words;
mod workbench;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, Path};
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Response};
use axum::{Router, middleware, routing::get};
use cli::{Connection, signals};
use include_dir::{Dir, include_dir};
use tokio::net::TcpListener;

use crate::clients::{ClientFlags, Program};
use crate::{exercise, stack::Stack};

static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/page");
const REQUEST_BYTES: usize = 1 << 20;
/// As much as the main thread has, which a deeply nested value needs.
const STACK_BYTES: usize = 8 << 20;

const EXAMPLES: &str = "\
Examples:
  schema-lab up
  schema-lab up --web-host 192.168.1.20 --exercises my-exercises
  schema-lab up --client all
  schema-lab up --bootstrap-server localhost:9092
  schema-lab up --kafka-port 19092 --registry-port 18081 --web-port 18080";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The sandbox broker's port
    #[arg(long, value_name = "N", default_value_t = 9092)]
    kafka_port: u16,

    /// The sandbox registry's port
    #[arg(long, value_name = "N", default_value_t = 8081)]
    registry_port: u16,

    /// The address that the page listens on. Whoever reaches it can send records
    #[arg(long, value_name = "H", default_value = "127.0.0.1")]
    web_host: String,

    /// The page's port
    #[arg(long, value_name = "N", default_value_t = 8080)]
    web_port: u16,

    /// The topic of the live view
    #[arg(long, default_value = "users")]
    topic: String,

    /// How many partitions that topic gets, if it is new
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(i32).range(1..=i64::from(sandbox::MOST_PARTITIONS)))]
    partitions: i32,

    /// Also offer this exercise file, or those in this folder
    #[arg(long, value_name = "PATH")]
    exercises: Vec<PathBuf>,

    #[command(flatten)]
    clients: ClientFlags,

    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> Result<bool> {
    let clients = Program::named(&args.clients.clients())?;
    let exercises = exercise::file::with_own(&args.exercises)?;
    signals::listen()?;
    let stack = Stack::open(&args.connection, args.kafka_port, args.registry_port)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
    let bound = runtime.block_on(TcpListener::bind((args.web_host.as_str(), args.web_port)));
    let listener = bound.with_context(|| {
        format!("cannot serve the page on {}:{}; choose another --web-port", args.web_host, args.web_port)
    })?;
    let address = listener.local_addr()?;
    let lab = lab::Lab::start(stack, args.topic, args.partitions, clients, exercises)?;

    let router = Router::new()
        .route("/", get(Html(asset("index.html"))))
        .route("/{name}", get(serve_asset))
        .nest("/api", api::router(lab.clone()))
        .layer(DefaultBodyLimit::max(REQUEST_BYTES))
        .layer(middleware::from_fn_with_state(args.web_host, guard::guard));
    let host = if address.ip().is_loopback() || address.ip().is_unspecified() {
        format!("localhost:{}", address.port())
    } else {
        address.to_string()
    };
    cli::print(&format!("Running on {}\nThe page is at http://{host}\nCtrl-C stops it.\n", lab.stack.describe()))?;
    let stopped = async {
        while !signals::stop_requested() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let server = axum::serve(listener, router.into_make_service_with_connect_info::<guard::Reached>());
    let served = runtime.block_on(async {
        tokio::select! {
            failed = server.into_future() => failed,
            () = stopped => Ok(()),
        }
    });
    lab.stop();
    runtime.shutdown_background();
    Ok(served.map(|()| true)?)
}

/// A request that has failed leaves the others' state as good as it was.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn asset(name: &str) -> &'static str {
    ASSETS.get_file(name).and_then(|file| file.contents_utf8()).unwrap_or_default()
}

async fn serve_asset(Path(name): Path<String>) -> Response {
    let media_type = match name.rsplit_once('.').filter(|_| ASSETS.contains(&name)) {
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "js")) => "text/javascript; charset=utf-8",
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    ([(CONTENT_TYPE, media_type)], asset(&name)).into_response()
}
