//! leader-syntax
