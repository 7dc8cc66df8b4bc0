//! A fixed port in front of the built-in broker, which also keeps it from overflowing and mends what it and other clients
//! cannot understand of each other.
//!
//! The broker silently discards a partition's oldest messages past 5 MiB. So all produce requests
//! share a budget of that size, and those past it are refused instead.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::broker::{Broker, PRODUCE};
use crate::requests;

/// The `client.id` of a writer that has a new topic to itself, and so gets a budget of its own.
pub const SOLE_WRITER: &str = "schema-lab-sole-writer";
const BUDGET: usize = 5 << 20;
const LARGEST_FRAME: usize = 100 << 20;
/// "I know only versions 0 to 2 of ApiVersions", as the broker says it and as the protocol does. The broker counts the
/// list in one byte, as later versions do. Java takes what follows for a throttle of 20 minutes, and franz-go gives up.
const MALFORMED_REFUSAL: &[u8] = &[0, 35, 1, 0, 18, 0, 0, 0, 2, 0, 0, 0, 0];
const REFUSAL: &[u8] = &[0, 35, 0, 0, 0, 1, 0, 18, 0, 0, 0, 2];

pub async fn serve(listener: TcpListener, broker: Broker) {
    let produced = Arc::new(AtomicUsize::new(0));
    loop {
        if let Ok((client, _)) = listener.accept().await {
            tokio::spawn(forward(client, broker.clone(), produced.clone()));
        }
    }
}

async fn forward(mut client: TcpStream, broker: Broker, produced: Arc<AtomicUsize>) -> io::Result<()> {
    let mut server = TcpStream::connect(&broker.address).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let requests = async {
        let produced_here = AtomicUsize::new(0);
        loop {
            let mut request = read_frame(&mut from_client).await?;
            requests::mend_subscription(&mut request[4..]);
            let is_alone = requests::client_name(&request[4..]) == Some(SOLE_WRITER.as_bytes());
            let spent = if is_alone { &produced_here } else { &produced };
            if request[4..].starts_with(&PRODUCE.to_be_bytes())
                && spent.fetch_add(request.len(), SeqCst) + request.len() > BUDGET
            {
                broker.refuse_next_produce();
            }
            // The broker would give them four partitions, and records would come back out of order.
            for topic in requests::topics_to_create(&request[4..]).unwrap_or_default() {
                broker.create_topic(topic).ok(); // Mostly it exists already.
            }
            to_server.write_all(&request).await?;
        }
    };
    let responses = async {
        loop {
            let mut response = read_frame(&mut from_server).await?;
            // After the length comes the number of the request.
            if let Some((head, MALFORMED_REFUSAL)) = response.split_at_checked(8) {
                response = [&(4 + REFUSAL.len() as u32).to_be_bytes(), &head[4..], REFUSAL].concat();
            }
            to_client.write_all(&response).await?;
        }
    };
    tokio::select! {
        ended = requests => ended,
        ended = responses => ended,
    }
}

/// One request or response, with the four bytes of its length.
async fn read_frame(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let length = stream.read_u32().await?;
    if length as usize > LARGEST_FRAME {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut frame = length.to_be_bytes().to_vec();
    match stream.take(length.into()).read_to_end(&mut frame).await? {
        read if read == length as usize => Ok(frame),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}
