//! The real tfhe-rs on one side, and a real `fbs serve` on the other. Build that first, with
//! `cargo build --release` at the top of the repository, or name it in `FBS_BINARY`.

mod conversions;
mod jobs;
mod server;

use std::sync::LazyLock;

use fbs_tfhe::Bridge;
use tfhe::{
    ClientKey, ConfigBuilder, ServerKey,
    prelude::*,
    shortint::{self, parameters::COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128},
};

struct Keys {
    client: ClientKey,
    server: ServerKey,
    bridge: Bridge,
}

impl Keys {
    fn new(config: ConfigBuilder) -> Self {
        let mut client = ClientKey::generate(config);
        client.tag_mut().set_u64(7);
        Self { server: client.generate_server_key(), bridge: Bridge::new(&client).unwrap(), client }
    }

    /// The default keys, set for this thread.
    fn shared() -> &'static Self {
        static KEYS: LazyLock<Keys> = LazyLock::new(|| {
            Keys::new(ConfigBuilder::default().enable_compression(COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128))
        });
        tfhe::set_server_key(KEYS.server.clone());
        &KEYS
    }

    /// The measured variance of the values' noise, with the torus as unit.
    fn variance(&self, values: &[tfhe::FheUint64]) -> f64 {
        let key: &tfhe::integer::ClientKey = self.client.as_ref();
        let key: &shortint::ClientKey = key.as_ref();
        let blocks = values
            .iter()
            .flat_map(|value| tfhe::integer::IntegerRadixCiphertext::into_blocks(value.clone().into_raw_parts().0));
        // The top five bits are the digit.
        let errors = blocks.map(|block| ((key.decrypt_no_decode(&block).0 << 5) as i64 >> 5) as f64 / 2f64.powi(64));
        errors.map(|error| error * error).sum::<f64>() / (32 * values.len()) as f64
    }
}
