//! The sets that share the default secret key: sorted and circuit bootstrapping.

use fbs_client::{Ciphertext, Client, IntType, Method, Operation, Params, Program, Reason, SecretKey, Table};

use crate::fixture::{KEYS, auto, shared_client};
use crate::tables::scrambled;

async fn uploaded(set: &str) -> (Client, SecretKey) {
    let secret = SecretKey::from_bytes(&KEYS.secret.to_bytes()).unwrap();
    let secret = secret.with_params(Params::by_name(set).unwrap()).unwrap();
    let key = secret.evaluation_key(|_, _| {});
    let client = shared_client().await;
    client.upload_key(&key).await.unwrap();
    (client, secret)
}

/// Looks the inputs up in a scrambled table, checks the answers, and gives them encrypted.
async fn look_up(client: &Client, secret: &SecretKey, method: Method, out: &str, inputs: &[Ciphertext]) -> Ciphertext {
    let (bits, out) = (inputs[0].shape().ty().bits(), out.parse::<IntType>().unwrap());
    let entries = (0..1 << (bits * inputs.len() as u32)).map(|index| scrambled(index, out)).collect();
    let program = Program::step(Operation::Lut(Table::new(out, entries).unwrap()), method);
    let mut evaluation = client.evaluate(&program, inputs).params(secret.params()).await.unwrap();

    let operands: Vec<_> = inputs.iter().map(|input| secret.decrypt(input).unwrap()).collect();
    let index =
        |at: usize| operands.iter().rev().fold(0, |index, operand| index << bits | operand[at].rem_euclid(1 << bits));
    let expected: Vec<_> = (0..operands[0].len()).map(|at| scrambled(index(at), out)).collect();
    assert_eq!(secret.decrypt(&evaluation.outputs[0]).unwrap(), expected, "{bits} bits to {out} by {method}");
    evaluation.outputs.remove(0)
}

#[tokio::test]
async fn sorted_bootstraps_at_every_width() {
    for bits in 5..=9 {
        let (client, secret) = uploaded(&format!("sorted{bits}")).await;
        let encrypt = |ty: &str, values: &[i128]| secret.encrypt(ty.parse().unwrap(), values).unwrap();
        let (unsigned, signed) = (format!("u{bits}"), format!("i{bits}"));
        let ends = encrypt(&unsigned, &[0, 1, 17, (1 << bits) - 2, (1 << bits) - 1]);
        let first = look_up(&client, &secret, Method::Sorted, &signed, &[ends]).await;
        look_up(&client, &secret, Method::Auto, "u1", &[first]).await;
        // With one value, idle workers share its slices.
        look_up(&client, &secret, Method::Sorted, &unsigned, &[encrypt(&signed, &[-1])]).await;
        if bits % 2 == 0 {
            let (base, top) = (format!("u{}", bits / 2), (1 << (bits / 2)) - 1);
            let operands = [encrypt(&base, &[0, 1, top]), encrypt(&base, &[0, 6, top])];
            let gate = look_up(&client, &secret, Method::Chaining, &base, &operands).await;
            look_up(&client, &secret, Method::Chaining, &base, &[gate.clone(), gate]).await;
        }
        let (relu, foreign) = (auto(Operation::Relu), [encrypt("i5", &[1])]);
        let error = client.evaluate(&relu, &foreign).params(Params::DEFAULT).await.unwrap_err();
        assert_eq!(error.reason(), Some(Reason::KeyMismatch), "{error}");
        client.delete_key(secret.id(), secret.params()).await.unwrap();
    }
}

#[tokio::test]
async fn circuit_bootstrapping_shares_ciphertexts_with_the_default_set() {
    let (client, secret) = uploaded("circuit").await;
    let wide = look_up(&client, &secret, Method::Auto, "i16", &[KEYS.encrypt("u16", &[0, 40_503, 65_535])]).await;
    look_up(&client, &secret, Method::Circuit, "u64", std::slice::from_ref(&wide)).await;
    look_up(&client, &secret, Method::Circuit, "u3", &[KEYS.encrypt("u1", &[0, 1])]).await;
    let pair = [KEYS.encrypt("i5", &[0, -16, -1]), KEYS.encrypt("i5", &[0, 7, -1])];
    look_up(&client, &secret, Method::Circuit, "i11", &pair).await;
    look_up(&client, &secret, Method::TreeMv, "u8", &[KEYS.encrypt("u8", &[0, 255])]).await;

    let mut expected = secret.decrypt(&wide).unwrap();
    expected.sort_unstable();
    let sorted = client.evaluate(&auto(Operation::Sort), &[wide]).params(Params::DEFAULT).await.unwrap();
    assert_eq!(KEYS.secret.decrypt(&sorted.outputs[0]).unwrap(), expected);
}
