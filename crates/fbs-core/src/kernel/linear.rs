//! Linear combinations of digits and of a ring ciphertext's coefficients.

use tfhe::core_crypto::prelude::{
    CiphertextModulus, GlweCiphertextOwned, GlweSize, LweCiphertextOwned, LweSize, PolynomialSize,
};

use super::{Backend, backend::Kernel, lanes::Lanes};
use crate::params::N;

/// One digit under the ring key.
pub(crate) type Lwe = LweCiphertextOwned<u64>;
/// A mask polynomial, then a body polynomial.
pub(crate) type Ring = GlweCiphertextOwned<u64>;

pub(crate) fn zero_lwe() -> Lwe {
    Lwe::new(0, LweSize(N + 1), CiphertextModulus::new_native())
}

pub(crate) fn zero_ring() -> Ring {
    Ring::new(0, GlweSize(2), PolynomialSize(N), CiphertextModulus::new_native())
}

/// `sum += weight · digit`
pub(crate) fn add_multiple(backend: Backend, sum: &mut Lwe, weight: i64, digit: &Lwe) {
    backend.dispatch(AddScaled::<false> { sum: sum.as_mut(), weight, values: digit.as_ref() });
}

/// `sum += weight ·` the sample extracted at `coefficient`.
pub(crate) fn add_extract(backend: Backend, sum: &mut Lwe, weight: i64, ring: &Ring, coefficient: usize) {
    let (mask, body) = ring.as_ref().split_at(N);
    let (head, tail) = mask.split_at(coefficient + 1);
    let (sum_head, rest) = sum.as_mut().split_at_mut(head.len());
    let (sum_tail, sum_body) = rest.split_at_mut(tail.len());
    backend.dispatch(AddScaled::<true> { sum: sum_head, weight, values: head });
    backend.dispatch(AddScaled::<true> { sum: sum_tail, weight: -weight, values: tail });
    sum_body[0] = sum_body[0].wrapping_add(body[coefficient].wrapping_mul(weight as u64));
}

/// The compiler vectorises these loops for the back end's instruction set.
struct AddScaled<'a, const REVERSED: bool> {
    sum: &'a mut [u64],
    weight: i64,
    values: &'a [u64],
}

impl<const REVERSED: bool> Kernel for AddScaled<'_, REVERSED> {
    type Output = ();

    #[inline(always)]
    fn run<S: Lanes>(self, _: S) {
        let values = &self.values[..self.sum.len()];
        for (at, sum) in self.sum.iter_mut().enumerate() {
            let value = values[if REVERSED { values.len() - 1 - at } else { at }];
            *sum = sum.wrapping_add(value.wrapping_mul(self.weight as u64));
        }
    }
}
