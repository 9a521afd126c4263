//! leader-macros
