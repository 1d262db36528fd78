//! Goals in English.
