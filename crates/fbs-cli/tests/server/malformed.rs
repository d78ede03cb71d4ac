//! Oversized, cut and malformed requests on every call.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tonic::Code;

use crate::fixture::*;
use crate::raw::{self, framed};

#[tokio::test]
async fn every_call_refuses_them_with_a_reason_and_little_memory() {
    let site = Site::new();
    site.serve("").client_with_key().await;
    // A new process, whose peak has no upload in it.
    let server = site.serve("");
    let (mut channel, before, mut sent) = (raw::connect(&server).await, server.peak_bytes(), 0);
    for (call, sound) in raw::calls(&"0".repeat(32)) {
        let oversized = [framed(u32::MAX, b"x"), framed(2 << 20, &[0; 1000]), framed(8 << 20, &vec![0; 8 << 20])];
        let malformed = [framed(9, &[0xff; 9]), framed(3, &[0x0a, 0x7f, 0]), [&[7], &sound[1..]].concat()];
        let compressed = [&[1], &sound[1..]].concat();
        let cut = (0..sound.len()).map(|end| sound[..end].to_vec());
        let cases = oversized.into_iter().map(|body| (body, Code::OutOfRange));
        let cases =
            cases.chain(malformed.into_iter().chain([compressed]).chain(cut).map(|body| (body, Code::InvalidArgument)));
        for (body, code) in cases {
            let (reply, status) = raw::send(&mut channel, call, &[], &body).await;
            let is_clear = status.code() == code && !raw::reason(&status).is_empty() && !status.message().is_empty();
            assert!(
                is_clear && reply.is_empty(),
                "{call} with {} bytes from {:?}: {status}",
                body.len(),
                body.get(..5)
            );
            sent += 1;
        }
    }
    let growth = server.peak_bytes() - before;
    eprintln!("{sent} bad requests raised the peak of resident memory by {:.1} MB", growth as f64 / 1e6);
    assert!(growth < 50 << 20);
    assert!(site.files("store/jobs").is_empty() && !site.log().contains("panicked"));
    KEYS.add(1).run(&server.client().await).await.unwrap();
}

#[tokio::test]
async fn no_changed_byte_is_a_fault_of_the_server() {
    let site = Site::new();
    let (server, mut random) = (site.serve(""), StdRng::seed_from_u64(6));
    let (client, mut channel) = (server.client_with_key().await, raw::connect(&server).await);
    for (call, sound) in raw::calls(&"0".repeat(32)).into_iter().filter(|(call, _)| *call != "DeleteKey") {
        for at in 0..sound.len().min(150) {
            let mut body = sound.clone();
            body[at] ^= random.random_range(1..=255);
            let status = raw::send(&mut channel, call, &[], &body).await.1;
            let codes = [Code::Ok, Code::InvalidArgument, Code::OutOfRange, Code::NotFound];
            assert!(codes.contains(&status.code()), "{call}, byte {at}: {status}");
        }
    }
    assert!(!site.log().contains("panicked"));
    KEYS.add(1).run(&client).await.unwrap();
}
