//! The queue in JetStream: one work-queue stream, a subject for each part, and a consumer for each lane.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_nats::Client;
use async_nats::connection::State;
use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream::{self, DiscardPolicy, RetentionPolicy, Stream};
use async_nats::jetstream::{self, AckKind, Context, Message};
use futures_util::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{Nats, PATIENCE};
use crate::detached::queue::{Delivery, JobQueue, Lane, Part};
use crate::detached::record::JobRun;
use crate::store::Cause;
use crate::tenant::Tenant;

pub(crate) struct NatsQueue {
    shared: Arc<Shared>,
    deliveries: tokio::sync::Mutex<mpsc::Receiver<NatsDelivery>>,
}

impl NatsQueue {
    pub(crate) async fn open(
        nats: &Nats,
        client: Client,
        workers: usize,
        draining: CancellationToken,
    ) -> Result<Self, Cause> {
        let stream = stream::Config {
            name: nats.name.clone(),
            subjects: vec![format!("{}.work.>", nats.name)],
            retention: RetentionPolicy::WorkQueue,
            discard: DiscardPolicy::New,
            num_replicas: nats.replicas,
            ..stream::Config::default()
        };
        let (sender, receiver) = mpsc::channel(1);
        let context = jetstream::new(client);
        let shared = Shared { context, stream, workers, draining, deliveries: sender, attended: Mutex::default() };
        shared.stream().await.map_err(|cause| format!("cannot make its JetStream stream: {cause}"))?;
        Ok(Self { shared: Arc::new(shared), deliveries: receiver.into() })
    }
}

#[tonic::async_trait]
impl JobQueue for NatsQueue {
    async fn push(&self, parts: Vec<Part>) -> Result<(), Cause> {
        let shared = &self.shared;
        shared.check_connected()?;
        let publish = |part: Part| async move {
            let subject = shared.subject(&part.run, part.lane, part.index);
            // Unlike a message id, this is checked for as long as the message is there, and no longer.
            let message = PublishMessage::build().payload(part.to_bytes().into()).expected_last_subject_sequence(0);
            match shared.context.send_publish(subject, message).await?.await {
                Err(error) if error.kind() != PublishErrorKind::WrongLastSequence => Err(error),
                _ => Ok(()),
            }
        };
        Ok(futures_util::stream::iter(parts).map(publish).buffered(PUSHES_AT_ONCE).try_collect().await?)
    }

    async fn holds(&self, run: &JobRun, lane: Lane) -> Result<bool, Cause> {
        let stream = self.shared.stream().await?;
        let mut subjects = stream.info_with_subjects(self.shared.subject(run, lane, "*")).await?;
        Ok(subjects.try_next().await?.is_some())
    }

    async fn next(&self) -> Box<dyn Delivery> {
        Box::new(self.deliveries.lock().await.recv().await.expect("the queue has a sender itself"))
    }

    fn attend(&self, tenant: &Tenant, lane: Lane) {
        if self.shared.attended.lock().insert((tenant.clone(), lane), Instant::now()).is_none() {
            let pulling = Arc::clone(&self.shared).pull(tenant.clone(), lane);
            tokio::spawn(self.shared.draining.clone().run_until_cancelled_owned(pulling));
        }
    }
}

struct Shared {
    context: Context,
    stream: stream::Config,
    workers: usize,
    draining: CancellationToken,
    deliveries: mpsc::Sender<NatsDelivery>,
    /// The lanes that are pulled from, and when each was last known to have a job.
    attended: Mutex<HashMap<(Tenant, Lane), Instant>>,
}

impl Shared {
    /// Asks for a part only when there is room to run it, so that none waits here while a replica is idle.
    async fn pull(self: Arc<Self>, tenant: Tenant, lane: Lane) {
        let (room, mut consumer) = (Arc::new(Semaphore::new(lane.at_once(self.workers))), None);
        while let Ok(place) = Arc::clone(&room).acquire_owned().await {
            match self.pull_one(&tenant, lane, &mut consumer).await {
                Ok(Some(message)) => match Part::from_bytes(&message.payload) {
                    Some(part) => drop(self.deliveries.send(NatsDelivery::new(part, message, place)).await),
                    // If it stands for a job, that is queued again from the store.
                    None => drop(timeout(PATIENCE, message.ack()).await),
                },
                Ok(None) => {
                    let (mut attended, key) = (self.attended.lock(), (tenant.clone(), lane));
                    if attended.get(&key).is_none_or(|time| time.elapsed() > IDLE_LANE) {
                        attended.remove(&key);
                        return;
                    }
                }
                Err(cause) => {
                    tracing::debug!(%cause, %tenant, lane = lane.name(), "cannot pull from the queue");
                    sleep(RETRY_PAUSE).await;
                }
            }
        }
    }

    /// Leaves `known` empty after anything odd, as NATS may have lost the consumer.
    async fn pull_one(
        &self,
        tenant: &Tenant,
        lane: Lane,
        known: &mut Option<PullConsumer>,
    ) -> Result<Option<Message>, Cause> {
        self.check_connected()?;
        let consumer = match known.take() {
            Some(consumer) => consumer,
            None => self.consumer(tenant, lane).await?,
        };
        let mut batch = consumer.batch().max_messages(1).expires(PULL_TIME).messages().await?;
        let message = timeout(PULL_TIME + PATIENCE, batch.try_next()).await??;
        *known = Some(consumer);
        Ok(message)
    }

    async fn consumer(&self, tenant: &Tenant, lane: Lane) -> Result<PullConsumer, Cause> {
        let name = format!("{tenant}-{}", lane.name());
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: format!("{}.work.{tenant}.{}.>", self.stream.name, lane.name()),
            ack_policy: AckPolicy::Explicit,
            ack_wait: ACK_WAIT,
            // The store counts attempts, as a part that a drain hands back is not one.
            max_deliver: -1,
            max_ack_pending: -1,
            max_waiting: MAX_REPLICAS,
            inactive_threshold: IDLE_CONSUMER,
            ..pull::Config::default()
        };
        Ok(self.stream().await?.get_or_create_consumer(&name, config).await?)
    }

    /// Makes it again if NATS has lost it.
    async fn stream(&self) -> Result<Stream, Cause> {
        self.check_connected()?;
        Ok(self.context.get_or_create_stream(self.stream.clone()).await?)
    }

    fn subject(&self, run: &JobRun, lane: Lane, index: impl std::fmt::Display) -> String {
        let (tenant, id) = (&run.name.tenant, run.name.id);
        format!("{}.work.{tenant}.{}.{id}-{:016x}.{index}", self.stream.name, lane.name(), run.nonce)
    }

    fn check_connected(&self) -> Result<(), Cause> {
        let is_connected = self.context.client().connection_state() == State::Connected;
        is_connected.then_some(()).ok_or_else(|| "not connected to NATS".into())
    }
}

struct NatsDelivery {
    part: Part,
    message: Arc<Message>,
    heartbeat: AbortOnDropHandle<()>,
    _place: OwnedSemaphorePermit,
}

impl NatsDelivery {
    fn new(part: Part, message: Message, place: OwnedSemaphorePermit) -> Self {
        let message = Arc::new(message);
        let alive = Arc::clone(&message);
        let heartbeat = tokio::spawn(async move {
            loop {
                sleep(HEARTBEAT).await;
                let _ = alive.ack_with(AckKind::Progress).await;
            }
        });
        Self { part, message, heartbeat: AbortOnDropHandle::new(heartbeat), _place: place }
    }

    /// If the answer is lost, the part only comes again after [`ACK_WAIT`].
    async fn answer(&self, kind: AckKind) {
        self.heartbeat.abort();
        let _ = timeout(PATIENCE, self.message.double_ack_with(kind)).await;
    }
}

#[tonic::async_trait]
impl Delivery for NatsDelivery {
    fn part(&self) -> &Part {
        &self.part
    }

    async fn acknowledge(self: Box<Self>) {
        self.answer(AckKind::Ack).await;
    }

    async fn hand_back(self: Box<Self>) {
        self.answer(AckKind::Nak(None)).await;
    }

    /// NATS takes the heartbeats and the answer of any delivery of a message.
    fn leave(self: Box<Self>) {}
}

/// After this long with no heartbeat, a replica's parts go to others.
const ACK_WAIT: Duration = Duration::from_secs(15);
const HEARTBEAT: Duration = Duration::from_secs(3);
const PULL_TIME: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const IDLE_LANE: Duration = Duration::from_secs(300);
const IDLE_CONSUMER: Duration = Duration::from_secs(24 * 3600);
const MAX_REPLICAS: i64 = 1 << 16;
const PUSHES_AT_ONCE: usize = 64;
