//! The flux wall against exact solutions and published figures.
