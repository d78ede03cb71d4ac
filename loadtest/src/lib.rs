//! The load generator of fbs, and its report.
