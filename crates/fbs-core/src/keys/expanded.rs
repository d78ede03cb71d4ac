use std::fmt;

use super::{EvaluationKey, KeyId, evaluation::Section};
use crate::{
    Params,
    kernel::{PackingKey, RotationKey, SwitchingKey},
    params::Precision,
};

/// An evaluation key in the kernel's layout.
pub struct ExpandedKey {
    params: &'static Params,
    id: KeyId,
    pub(crate) switching: SwitchingKey,
    fast: RotationKey,
    fine: RotationKey,
    pub(crate) packing: PackingKey,
}

impl ExpandedKey {
    pub(super) fn new(key: &EvaluationKey) -> Self {
        let params = key.params();
        let rotation = |precision| {
            RotationKey::new(params, params.gadget(precision), |step| key.rings(Section::Rotation(precision), step))
        };
        Self {
            params,
            id: key.id(),
            switching: SwitchingKey::new(params, |element| key.small_ciphertexts(element)),
            fast: rotation(Precision::Fast),
            fine: rotation(Precision::Fine),
            packing: PackingKey::new(|level| key.rings(Section::Packing, level)),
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
        let rotations = RotationKey::bytes(params, params.fast) + RotationKey::bytes(params, params.fine);
        SwitchingKey::bytes(params) + rotations + PackingKey::BYTES
    }

    pub(crate) fn rotation(&self, precision: Precision) -> &RotationKey {
        match precision {
            Precision::Fast => &self.fast,
            Precision::Fine => &self.fine,
        }
    }
}

impl fmt::Debug for ExpandedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ExpandedKey({}, {})", self.id, self.params.name())
    }
}
