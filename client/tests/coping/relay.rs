//! A TCP relay before a server, which can lose a reply and outlive the server.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone)]
pub struct Relay {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    server: Option<SocketAddr>,
    cut_at: Option<Vec<u8>>,
}

impl Relay {
    pub async fn to(server: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relay = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        relay.point_at(Some(server));
        let shared = relay.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(shared.clone().pass(client));
            }
        });
        relay
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// With no server, it hangs up on every new connection.
    pub fn point_at(&self, server: Option<SocketAddr>) {
        self.state.lock().unwrap().server = server;
    }

    /// Hangs up, once, in place of passing on a reply that holds these bytes.
    pub fn lose_reply_with(&self, bytes: &[u8]) {
        self.state.lock().unwrap().cut_at = Some(bytes.to_vec());
    }

    async fn pass(self, mut client: TcpStream) -> io::Result<()> {
        let Some(server) = self.state.lock().unwrap().server else { return Ok(()) };
        let mut server = TcpStream::connect(server).await?;
        let ((mut requests, mut to_client), (mut replies, mut to_server)) = (client.split(), server.split());
        let pass_replies = async {
            let mut buffer = vec![0; 1 << 16];
            loop {
                let length = replies.read(&mut buffer).await?;
                let is_marked = |mark: &mut Vec<u8>| buffer[..length].windows(mark.len()).any(|bytes| bytes == mark);
                if length == 0 || self.state.lock().unwrap().cut_at.take_if(is_marked).is_some() {
                    return Ok(());
                }
                to_client.write_all(&buffer[..length]).await?;
            }
        };
        tokio::select! {
            result = io::copy(&mut requests, &mut to_server) => result.map(drop),
            result = pass_replies => result,
        }
    }
}
