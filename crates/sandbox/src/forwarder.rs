//! A fixed port in front of the built-in broker, which also keeps it from overflowing, answers the requests that it
//! lacks, and mends what it and other clients cannot understand of each other.

use std::collections::HashMap;
use std::io;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;

use crate::{admin, broker::Broker, requests};

const LARGEST_FRAME: usize = 100 << 20;
const API_VERSIONS: &[u8] = &[0, 18];
/// "I know only versions 0 to 2 of ApiVersions", as the broker says it and as the protocol does. The broker counts the
/// list in one byte, as later versions do. Java takes what follows for a throttle of 20 minutes, and franz-go gives up.
const MALFORMED_REFUSAL: &[u8] = &[0, 35, 1, 0, 18, 0, 0, 0, 2, 0, 0, 0, 0];
const REFUSAL: &[u8] = &[0, 35, 0, 0, 0, 1, 0, 18, 0, 0, 0, 2];

/// What becomes of the broker's reply to a request.
enum Reply {
    /// It lists the requests that the broker takes, so ours are added.
    Extended,
    Replaced(Vec<u8>),
}

pub async fn serve(listener: TcpListener, broker: Broker) {
    loop {
        if let Ok((client, _)) = listener.accept().await {
            tokio::spawn(forward(client, broker.clone()));
        }
    }
}

async fn forward(mut client: TcpStream, broker: Broker) -> io::Result<()> {
    let mut server = TcpStream::connect(&broker.address).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    // By the number of the request, which its reply starts with.
    let replies = Mutex::new(HashMap::new());
    let requests = async {
        loop {
            let mut request = read_frame(&mut from_client).await?;
            let number = request.get(4..8).ok_or(io::ErrorKind::InvalidData)?.to_vec();
            requests::mend_subscription(&mut request);
            for (topic, partition, bytes) in requests::batches(&request).unwrap_or_default() {
                broker.charge(topic, partition, bytes);
            }
            // The broker would give them four partitions, and records would come back out of order.
            for topic in requests::topics_to_create(&request).unwrap_or_default() {
                broker.create_topic(topic, 1).ok(); // Mostly it exists already.
            }
            if request.starts_with(API_VERSIONS) {
                replies.lock().await.insert(number, Reply::Extended);
            } else if let Some(answer) = admin::answer(&request, &broker) {
                // Replies must keep their order, so a harmless request with no client's name holds this one's place.
                request = [API_VERSIONS, &[0, 0], &number, &[255, 255]].concat();
                replies.lock().await.insert(number, Reply::Replaced(answer));
            }
            to_server.write_all(&framed(&[&request])).await?;
        }
    };
    let responses = async {
        loop {
            let response = read_frame(&mut from_server).await?;
            let (number, body) = response.split_at_checked(4).ok_or(io::ErrorKind::InvalidData)?;
            let mended = match replies.lock().await.remove(number) {
                Some(Reply::Replaced(answer)) => Some(answer),
                Some(Reply::Extended) if body == MALFORMED_REFUSAL => Some(REFUSAL.to_vec()),
                Some(Reply::Extended) => admin::offered(body),
                None => None,
            };
            to_client.write_all(&framed(&[number, mended.as_deref().unwrap_or(body)])).await?;
        }
    };
    tokio::select! {
        ended = requests => ended,
        ended = responses => ended,
    }
}

/// One request or response, without the four bytes of its length.
async fn read_frame(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let (length, mut frame) = (stream.read_u32().await?, Vec::new());
    if length as usize > LARGEST_FRAME {
        return Err(io::ErrorKind::InvalidData.into());
    }
    match stream.take(length.into()).read_to_end(&mut frame).await? {
        read if read == length as usize => Ok(frame),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

fn framed(parts: &[&[u8]]) -> Vec<u8> {
    let length = (parts.iter().map(|part| part.len()).sum::<usize>() as u32).to_be_bytes();
    [&[&length[..]], parts].concat().concat()
}
