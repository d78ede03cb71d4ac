//! Tells all replicas when a job is stored, ends or goes. News that is lost is made up for from the store.

use async_nats::connection::State;
use async_nats::{Client, Message, Subscriber};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::{Nats, PATIENCE};
use crate::detached::index::Notice;
use crate::detached::record;
use crate::store::Cause;

pub(crate) struct Peers {
    client: Client,
    subject: String,
    /// This replica's own, for [`Self::catch_up`].
    echo_subject: String,
    /// Starts each of this replica's notices, so that it can pass over them.
    sender: [u8; 8],
    subscribers: Mutex<[Subscriber; 2]>,
}

impl Peers {
    pub(crate) async fn join(nats: &Nats, client: Client) -> Result<Self, Cause> {
        let number = record::nonce();
        let (subject, echo_subject) = (format!("{}.news", nats.name), format!("{}.echo.{number:016x}", nats.name));
        let subscribers = [client.subscribe(subject.clone()).await?, client.subscribe(echo_subject.clone()).await?];
        Ok(Self { client, subject, echo_subject, sender: number.to_le_bytes(), subscribers: Mutex::new(subscribers) })
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    pub(crate) async fn tell(&self, notice: &Notice) {
        // The client would keep it for later, when it may be untrue.
        if self.is_connected() {
            let payload = [&self.sender[..], &notice.to_bytes()].concat();
            let _ = timeout(PATIENCE, self.client.publish(self.subject.clone(), payload.into())).await;
        }
    }

    /// Waits until all that NATS passed on before this replica's last notice has been heard. So of two
    /// replicas that tell something and then catch up, at least one knows of the other.
    pub(crate) async fn catch_up(&self) {
        if self.is_connected() {
            let _ = timeout(PATIENCE, self.client.request(self.echo_subject.clone(), "".into())).await;
        }
    }

    pub(crate) async fn listen(&self, hear: impl Fn(Notice)) {
        let hear = |message: Message| {
            let theirs = message.payload.split_first_chunk().filter(|(sender, _)| **sender != self.sender);
            if let Some(notice) = theirs.and_then(|(_, bytes)| Notice::from_bytes(bytes)) {
                hear(notice);
            }
        };
        let [news, echoes] = &mut *self.subscribers.lock().await;
        loop {
            tokio::select! {
                Some(message) = news.next() => hear(message),
                Some(echo) = echoes.next() => {
                    while let Some(Some(message)) = tokio::task::unconstrained(news.next()).now_or_never() {
                        hear(message);
                    }
                    if let Some(reply) = echo.reply {
                        let _ = self.client.publish(reply, "".into()).await;
                    }
                }
                else => return,
            }
        }
    }
}
