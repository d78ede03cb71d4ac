//! The choice of instruction set, made at run time.

use std::{fmt, str::FromStr};

use super::lanes::Lanes;
use crate::{Error, ValueError};

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub struct Backend(Token);

impl Backend {
    /// The fastest back end of this CPU.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// Every back end that this CPU can run, fastest first.
    pub fn available() -> Vec<Self> {
        let tokens = [
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Token::Avx512),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Token::Avx2),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(Token::Neon),
            Some(Token::Portable),
        ];
        tokens.into_iter().flatten().map(Self).collect()
    }

    pub(super) fn dispatch<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(simd) => enter(simd, kernel),
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(simd) => enter(simd, kernel),
            #[cfg(target_arch = "aarch64")]
            Token::Neon(simd) => enter(simd, kernel),
            Token::Portable => enter(pulp::Scalar::new(), kernel),
        }
    }

    fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Token::Neon(_) => "neon",
            Token::Portable => "portable",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        ValueError::find("SIMD back end for this CPU", name, Self::available(), |backend| backend.name())
    }
}

/// Code written once over [`Lanes`]. `run` and all that it calls must be `#[inline(always)]`,
/// or they are compiled without the instruction set.
pub(super) trait Kernel {
    type Output;

    fn run<S: Lanes>(self, simd: S) -> Self::Output;
}

#[derive(Clone, Copy, Debug)]
enum Token {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    Portable,
}

fn enter<S: Lanes, K: Kernel>(simd: S, kernel: K) -> K::Output {
    struct Call<S, K>(S, K);

    impl<S: Lanes, K: Kernel> pulp::WithSimd for Call<S, K> {
        type Output = K::Output;

        #[inline(always)]
        fn with_simd<T: pulp::Simd>(self, _: T) -> K::Output {
            self.1.run(self.0)
        }
    }

    simd.vectorize(Call(simd, kernel))
}
