//! Complex vectors over `pulp`, and the two operations that it lacks.
//!
//! Memory always holds [`Row`]s of eight complex numbers. A back end with narrower registers
//! visits a row column by column, so one expanded key serves every back end.

use bytemuck::{Pod, Zeroable};
use pulp::Simd;

/// Eight complex numbers, on two cache lines.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Row {
    pub re: [f64; 8],
    pub im: [f64; 8],
}

#[derive(Clone, Copy, Zeroable)]
pub(super) struct Complex<T> {
    pub re: T,
    pub im: T,
}

/// A register's worth of complex numbers.
pub(super) type Vector<S> = Complex<<S as Simd>::f64s>;

/// Adding and subtracting this rounds a double below 2^51 to an integer.
pub(super) const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

pub(super) trait Lanes: Simd {
    /// Registers to a row.
    const COLUMNS: usize = 8 / Self::F64_LANES;

    /// `x − round(x)`, exactly.
    #[inline(always)]
    fn fraction(self, x: Self::f64s) -> Self::f64s {
        self.sub_f64s(x, self.round_with(x, self.splat_f64s(ROUNDER)))
    }

    /// Transposes each square of `F64_LANES` consecutive registers.
    #[inline(always)]
    fn transpose(self, registers: [Self::f64s; 8]) -> [Self::f64s; 8] {
        let (mut out, width) = (registers, Self::F64_LANES);
        let from: &[f64] = bytemuck::cast_slice(&registers);
        let to: &mut [f64] = bytemuck::cast_slice_mut(&mut out);
        for register in 0..8 {
            for lane in 0..width {
                let (square, row) = (register / width, register % width);
                to[register * width + lane] = from[(square * width + lane) * width + row];
            }
        }
        out
    }

    /// Rounds to a multiple of `rounder / ROUNDER`.
    #[inline(always)]
    fn round_with(self, x: Self::f64s, rounder: Self::f64s) -> Self::f64s {
        self.sub_f64s(self.add_f64s(x, rounder), rounder)
    }

    #[inline(always)]
    fn read(self, values: &[f64; 8], column: usize) -> Self::f64s {
        let lanes = &values[column * Self::F64_LANES..][..Self::F64_LANES];
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(lanes))
    }

    #[inline(always)]
    fn write(self, values: &mut [f64; 8], column: usize, x: Self::f64s) {
        values[column * Self::F64_LANES..][..Self::F64_LANES].copy_from_slice(bytemuck::cast_slice(&[x]));
    }

    #[inline(always)]
    fn load(self, row: &Row, column: usize) -> Vector<Self> {
        Complex { re: self.read(&row.re, column), im: self.read(&row.im, column) }
    }

    #[inline(always)]
    fn store(self, row: &mut Row, column: usize, x: Vector<Self>) {
        self.write(&mut row.re, column, x.re);
        self.write(&mut row.im, column, x.im);
    }

    #[inline(always)]
    fn splat(self, x: Complex<f64>) -> Vector<Self> {
        Complex { re: self.splat_f64s(x.re), im: self.splat_f64s(x.im) }
    }

    #[inline(always)]
    fn zero(self) -> Vector<Self> {
        self.splat(Complex { re: 0.0, im: 0.0 })
    }

    #[inline(always)]
    fn add(self, a: Vector<Self>, b: Vector<Self>) -> Vector<Self> {
        Complex { re: self.add_f64s(a.re, b.re), im: self.add_f64s(a.im, b.im) }
    }

    #[inline(always)]
    fn sub(self, a: Vector<Self>, b: Vector<Self>) -> Vector<Self> {
        Complex { re: self.sub_f64s(a.re, b.re), im: self.sub_f64s(a.im, b.im) }
    }

    /// `a + i·b`
    #[inline(always)]
    fn add_turned(self, a: Vector<Self>, b: Vector<Self>) -> Vector<Self> {
        Complex { re: self.sub_f64s(a.re, b.im), im: self.add_f64s(a.im, b.re) }
    }

    /// `a − i·b`
    #[inline(always)]
    fn sub_turned(self, a: Vector<Self>, b: Vector<Self>) -> Vector<Self> {
        Complex { re: self.add_f64s(a.re, b.im), im: self.sub_f64s(a.im, b.re) }
    }

    #[inline(always)]
    fn mul(self, a: Vector<Self>, b: Vector<Self>) -> Vector<Self> {
        Complex {
            re: self.negate_mul_add_e_f64s(a.im, b.im, self.mul_f64s(a.re, b.re)),
            im: self.mul_add_e_f64s(a.im, b.re, self.mul_f64s(a.re, b.im)),
        }
    }

    /// `a · conj(b)`
    #[inline(always)]
    fn mul_conj(self, a: Vector<Self>, b: Vector<Self>) -> Vector<Self> {
        Complex {
            re: self.mul_add_e_f64s(a.im, b.im, self.mul_f64s(a.re, b.re)),
            im: self.negate_mul_add_e_f64s(a.re, b.im, self.mul_f64s(a.im, b.re)),
        }
    }

    /// `a·b + c`
    #[inline(always)]
    fn mul_add(self, a: Vector<Self>, b: Vector<Self>, c: Vector<Self>) -> Vector<Self> {
        Complex {
            re: self.negate_mul_add_e_f64s(a.im, b.im, self.mul_add_e_f64s(a.re, b.re, c.re)),
            im: self.mul_add_e_f64s(a.im, b.re, self.mul_add_e_f64s(a.re, b.im, c.im)),
        }
    }

    /// `a·b + c` for real `a`
    #[inline(always)]
    fn scale_add(self, a: f64, b: Vector<Self>, c: Vector<Self>) -> Vector<Self> {
        let a = self.splat_f64s(a);
        Complex { re: self.mul_add_e_f64s(a, b.re, c.re), im: self.mul_add_e_f64s(a, b.im, c.im) }
    }
}

impl Lanes for pulp::Scalar {}

#[cfg(target_arch = "aarch64")]
impl Lanes for pulp::aarch64::Neon {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256d, __m512d, _MM_FROUND_NO_EXC};

    use bytemuck::cast;
    use pulp::{Simd, f64x4, f64x8, x86};

    use super::Lanes;

    impl Lanes for x86::V3 {
        #[inline(always)]
        fn fraction(self, x: f64x4) -> f64x4 {
            self.sub_f64s(x, cast(self.avx._mm256_round_pd::<_MM_FROUND_NO_EXC>(cast(x))))
        }

        #[inline(always)]
        fn transpose(self, registers: [f64x4; 8]) -> [f64x4; 8] {
            let (avx, mut r): (_, [__m256d; 8]) = (self.avx, cast(registers));
            for i in [0, 2, 4, 6] {
                let (a, b) = (r[i], r[i + 1]);
                (r[i], r[i + 1]) = (avx._mm256_unpacklo_pd(a, b), avx._mm256_unpackhi_pd(a, b));
            }
            for i in [0, 1, 4, 5] {
                let (a, b) = (r[i], r[i + 2]);
                r[i] = avx._mm256_permute2f128_pd::<0x20>(a, b);
                r[i + 2] = avx._mm256_permute2f128_pd::<0x31>(a, b);
            }
            cast(r)
        }
    }

    impl Lanes for x86::V4 {
        #[inline(always)]
        fn fraction(self, x: f64x8) -> f64x8 {
            cast(self.avx512dq._mm512_reduce_pd::<_MM_FROUND_NO_EXC>(cast(x)))
        }

        #[inline(always)]
        fn transpose(self, registers: [f64x8; 8]) -> [f64x8; 8] {
            let (avx, mut r): (_, [__m512d; 8]) = (self.avx512f, cast(registers));
            for i in [0, 2, 4, 6] {
                let (a, b) = (r[i], r[i + 1]);
                (r[i], r[i + 1]) = (avx._mm512_unpacklo_pd(a, b), avx._mm512_unpackhi_pd(a, b));
            }
            for (distance, firsts) in [(2, [0, 1, 4, 5]), (4, [0, 1, 2, 3])] {
                for i in firsts {
                    let (a, b) = (r[i], r[i + distance]);
                    r[i] = avx._mm512_shuffle_f64x2::<0x88>(a, b);
                    r[i + distance] = avx._mm512_shuffle_f64x2::<0xdd>(a, b);
                }
            }
            cast(r)
        }
    }
}
