//! The model against seeded measurements.

use super::*;

#[test]
fn the_model_is_not_too_hopeful_on_any_set() {
    for &params in Params::all() {
        let keys = Keys::new(params, 1);
        for row in measure_noise(&keys, Backend::best(), 48) {
            assert!(row.predicted >= row.interval[0], "{}: {row:?}", params.name());
            assert!(row.predicted <= 2.0 * row.interval[1], "{}: {row:?}", params.name());
        }
        for row in count_failures(&keys, Backend::best(), 2048) {
            assert!(row.agrees(), "{}: {row:?}", params.name());
        }
    }
}

#[test]
fn the_model_holds_on_the_narrower_backends() {
    for name in ["default", "block", "sorted5"] {
        let keys = Keys::new(Params::by_name(name).unwrap(), 2);
        for backend in Backend::available().into_iter().skip(1) {
            for row in measure_noise(&keys, backend, 16) {
                assert!(row.predicted >= row.interval[0], "{name} {backend}: {row:?}");
            }
        }
    }
}

#[test]
fn a_model_that_halves_the_noise_is_caught() {
    let keys = Keys::new(Params::DEFAULT, 3);
    // This gives a select 64 runs. With 16, its interval is about as wide as the factor of two.
    let mut rows = measure_noise(&keys, Backend::best(), 192);
    rows.iter_mut().for_each(|row| row.predicted = row.measured / 2.0);
    assert!(rows.iter().all(|row| !row.agrees()), "{rows:?}");
    let mut counts = count_failures(&keys, Backend::best(), 4096);
    counts[0].predicted /= 3.0;
    assert!(!counts[0].agrees(), "{counts:?}");
}
