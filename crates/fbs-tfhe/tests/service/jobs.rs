//! Values of tfhe-rs through a server, and back into its operators.

use fbs_client::{Ciphertext, Client, Program};
use fbs_tfhe::{Bridge, Error, nominal_variance, secret_key};
use tempfile::TempDir;
use tfhe::{
    ConfigBuilder, FheBool, FheInt16, FheUint2, FheUint8, FheUint16, FheUint64, prelude::*,
    shortint::parameters::PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128,
};

use crate::{Keys, server::Server};

struct Service {
    client: Client,
    _server: Server,
    _store: TempDir,
}

impl Service {
    async fn with_key_of(keys: &Keys) -> Self {
        let built = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/release/fbs");
        let store = TempDir::new().unwrap();
        let server = Server::start(&std::env::var("FBS_BINARY").unwrap_or(built.into()), store.path(), 2).unwrap();
        let client = Client::connect(&server.url).await.unwrap();
        client.upload_key(&secret_key(&keys.client).unwrap().evaluation_key(|_, _| ())).await.unwrap();
        Self { client, _server: server, _store: store }
    }

    async fn run(&self, program: Program, a: &Ciphertext) -> Vec<Ciphertext> {
        self.client.evaluate(&program, std::slice::from_ref(a)).await.unwrap().outputs
    }
}

fn program(text: &str, a: &Ciphertext) -> Program {
    Program::parse(text, &[("a", a.shape().ty(), a.shape().len())], &[]).unwrap()
}

#[tokio::test]
async fn tfhe_rs_computes_before_and_after_a_job() {
    let keys @ Keys { client, bridge, .. } = Keys::shared();
    let service = Service::with_key_of(keys).await;
    let encrypt = |value: u8| FheUint8::encrypt(value, client);
    let bids = [encrypt(90), encrypt(130) + encrypt(120), FheUint8::encrypt_trivial(17u8), encrypt(7) * 30u8];
    let bids = bridge.import(&bids).unwrap();

    let text = "return argmax(a), top_k(a, 2)[1], sum(a), a > 100, a";
    let outputs = service.run(program(text, &bids).refreshed(), &bids).await;
    let winner = bridge.export::<FheUint2>(&outputs[0]).unwrap().remove(0);
    let price = bridge.export::<FheUint8>(&outputs[1]).unwrap().remove(0);
    let total = bridge.export::<FheUint16>(&outputs[2]).unwrap().remove(0);
    let is_high: Vec<FheBool> = bridge.export(&outputs[3]).unwrap();
    let same: Vec<FheUint8> = bridge.export(&outputs[4]).unwrap();
    assert!(price.is_conformant(&client.computation_parameters().into()));
    assert!(is_high[0].is_conformant(&client.computation_parameters().into()));

    let computed: (u8, u8, u16, u8) = (
        (winner + 2u8).decrypt(client),
        (&price * &same[2]).decrypt(client),
        (&total * 100u16).decrypt(client),
        (&is_high[3] & !&is_high[0]).select(&price, &same[0]).decrypt(client),
    );
    assert_eq!(computed, (3, 210u8.wrapping_mul(17), 56_700, 210));

    // What tfhe-rs makes of a result is an input again.
    let again = bridge.import([&(price - &same[0])]).unwrap();
    let outputs = service.run(program("a + a", &again), &again).await;
    assert_eq!(secret_key(client).unwrap().decrypt(&outputs[0]).unwrap(), [240]);
}

#[tokio::test]
async fn a_result_is_exported_only_if_it_is_as_clean_as_tfhe_rs_assumes() {
    let keys @ Keys { client, bridge, .. } = Keys::shared();
    let service = Service::with_key_of(keys).await;
    // Their bytes are far past the limit of one message.
    let clear: [u64; 8] = rand::random();
    let values = bridge.import(&clear.map(|value| FheUint64::encrypt(value, client))).unwrap();

    let outputs = service.run(program("a + a[0]", &values), &values).await;
    let refusal = bridge.export::<FheUint64>(&outputs[0]).err().unwrap();
    assert!(matches!(refusal, Error::NoisyResult { .. }) && refusal.to_string().contains("refreshed"), "{refusal}");

    let outputs = service.run(program("a + a[0]", &values).refreshed(), &values).await;
    let sums: Vec<FheUint64> = bridge.export(&outputs[0]).unwrap();
    let decrypted: Vec<u64> = sums.iter().map(|sum| sum.decrypt(client)).collect();
    assert_eq!(decrypted, clear.map(|value| value.wrapping_add(clear[0])));
    assert!(keys.variance(&sums) < nominal_variance());
}

#[tokio::test]
async fn signed_values_of_the_ks32_set_cross_a_bridge_without_the_client_key() {
    let parameters = PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128;
    let keys = Keys::new(ConfigBuilder::with_custom_parameters(parameters));
    tfhe::set_server_key(keys.server.clone());
    let service = Service::with_key_of(&keys).await;
    let bridge = Bridge::from_parts(keys.bridge.key_id(), parameters, keys.server.tag().clone()).unwrap();

    let values = bridge.import(&[300, i16::MIN, -5].map(|value| FheInt16::encrypt(value, &keys.client))).unwrap();
    let outputs = service.run(program("sort(a)", &values).refreshed(), &values).await;
    let sorted: Vec<FheInt16> = bridge.export(&outputs[0]).unwrap();
    let computed: [i16; 2] = [&sorted[0] >> 4u8, &sorted[1] * &sorted[2]].map(|value| value.decrypt(&keys.client));
    assert_eq!(computed, [-2048, -1500]);
}
