//! How polynomials are cut into digits, and key bits into steps.

/// How the small key's bits are grouped into the steps of a rotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Grouping {
    /// Two uniform bits. The patterns are 10, 01 and 11.
    Pairs,
    /// This many bits, at most one of them set. Pattern `j` has bit `j`.
    Blocks(usize),
}

impl Grouping {
    /// A block of one is a uniform bit.
    pub fn is_uniform(self) -> bool {
        matches!(self, Self::Pairs | Self::Blocks(1))
    }

    pub fn bits(self) -> usize {
        match self {
            Self::Pairs => 2,
            Self::Blocks(bits) => bits,
        }
    }

    /// The ways in which a group can be non-zero.
    pub fn patterns(self) -> usize {
        match self {
            Self::Pairs => 3,
            Self::Blocks(bits) => bits,
        }
    }

    pub fn pattern_has_bit(self, pattern: usize, bit: usize) -> bool {
        pattern == bit || pattern == self.bits()
    }
}

/// Which of a set's two rotation keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Precision {
    Fast,
    /// For outputs that are scaled, or that pile up down a network.
    Fine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Gadget {
    pub bits: u32,
    pub levels: usize,
}

impl Gadget {
    /// A level's digit counts in units of 2^−this. Level 0 is the highest.
    pub fn unit_log(self, level: usize) -> u32 {
        self.bits * (level as u32 + 1)
    }
}

/// Digits alternate between mask and body, the highest first. The body's rounding error is not
/// multiplied by the key, so shorter or fewer digits do for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RotationGadget {
    pub mask_bits: u32,
    pub body_bits: u32,
    pub digits: usize,
}

impl RotationGadget {
    /// The gadgets of mask and body.
    pub fn parts(self) -> [Gadget; 2] {
        [
            Gadget { bits: self.mask_bits, levels: self.digits.div_ceil(2) },
            Gadget { bits: self.body_bits, levels: self.digits / 2 },
        ]
    }

    pub fn unit_log(self, digit: usize) -> u32 {
        self.parts()[digit % 2].unit_log(digit / 2)
    }
}

/// The shape of a sorted bootstrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slicing {
    /// The width of the one digit.
    pub digit_bits: u32,
    /// Ring ciphertexts to a table.
    pub slices: usize,
    /// The most odd powers that the modulus switch makes even.
    pub companions: usize,
}
