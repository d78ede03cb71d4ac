//! Getting a large key to the core in time.

use std::{
    marker::PhantomData,
    ops::{Deref, DerefMut},
};

use bytemuck::Pod;
use memmap2::MmapMut;

/// A zeroed, page-aligned slice that goes back to the system when it is dropped.
pub(super) struct Pages<T>(MmapMut, PhantomData<T>);

impl<T: Pod> Pages<T> {
    pub fn new(len: usize) -> Self {
        let map = MmapMut::map_anon(len * size_of::<T>()).expect("out of memory for a key");
        // Only a hint: small pages are slower, not wrong.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Self(map, PhantomData)
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// Pulls the next key element into the second-level cache a few lines at a time, so that memory
/// works while the core computes.
pub(super) struct Prefetch {
    next: *const u8,
    lines_per_tick: usize,
}

impl Prefetch {
    /// Covers `data` in `ticks` ticks, or a little more than `data`.
    #[inline(always)]
    pub fn new<T>(data: &[T], ticks: usize) -> Self {
        Self { next: data.as_ptr().cast(), lines_per_tick: size_of_val(data).div_ceil(LINE * ticks) }
    }

    #[inline(always)]
    pub fn none() -> Self {
        Self { next: std::ptr::null(), lines_per_tick: 0 }
    }

    #[inline(always)]
    pub fn advance(&mut self, ticks: usize) {
        for _ in 0..ticks * self.lines_per_tick {
            #[cfg(target_arch = "x86_64")]
            #[allow(unsafe_code)]
            // SAFETY: every x86-64 CPU has SSE, and a prefetch cannot fault, whatever the address.
            unsafe {
                use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
                _mm_prefetch::<_MM_HINT_T1>(self.next.cast());
            }
            self.next = self.next.wrapping_add(LINE);
        }
    }
}

const LINE: usize = 64;
