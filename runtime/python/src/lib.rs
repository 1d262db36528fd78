//! The engine as a Python extension module.
