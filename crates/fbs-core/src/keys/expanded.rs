use std::fmt;

use super::{EvaluationKey, KeyId, evaluation::Section};
use crate::{
    Backend, Params,
    kernel::{GadgetKey, PackingKey, RotationKey, SwitchingKey},
    params::{Family, LOG_N, Precision},
};

/// An evaluation key in the kernel's layout.
pub struct ExpandedKey {
    params: &'static Params,
    id: KeyId,
    pub(crate) switching: SwitchingKey,
    /// The fast key, then any fine one.
    rotations: Vec<RotationKey>,
    pub(crate) packing: PackingKey,
    /// Of the ring key's square, for the scheme switch.
    pub(crate) square: Option<GadgetKey>,
}

impl ExpandedKey {
    pub(super) fn new(key: &EvaluationKey) -> Self {
        let params = key.params();
        let square = || GadgetKey::new(Backend::best(), params.packing, &key.rings(Section::Square, 0));
        let rotation = |&precision: &Precision| {
            RotationKey::new(params, params.gadget(precision), |step| key.rings(Section::Rotation(precision), step))
        };
        Self {
            params,
            id: key.id(),
            switching: SwitchingKey::new(params, |element| key.small_ciphertexts(element)),
            rotations: params.precisions().iter().map(rotation).collect(),
            square: (params.family == Family::Circuit).then(square),
            packing: PackingKey::new(params.packing, |level| key.rings(Section::Packing, level)),
        }
    }

    /// The id of the secret key that made it.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// Its parameter set.
    pub fn params(&self) -> &'static Params {
        self.params
    }

    pub(crate) fn bytes(params: &Params) -> usize {
        let rotations =
            params.precisions().iter().map(|&precision| RotationKey::bytes(params, params.gadget(precision)));
        let small_keys = LOG_N + usize::from(params.family == Family::Circuit);
        SwitchingKey::bytes(params) + rotations.sum::<usize>() + small_keys * GadgetKey::bytes(params.packing)
    }

    pub(crate) fn rotation(&self, precision: Precision) -> &RotationKey {
        &self.rotations[precision as usize]
    }
}

impl fmt::Debug for ExpandedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ExpandedKey({}, {})", self.id, self.params.name())
    }
}
