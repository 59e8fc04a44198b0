//! Integration tests, through the library and the binary. They run from the repository's root.

mod accuracy;
mod audit;
mod cases;
mod chemistry;
mod cli;
mod clouds;
mod derived;
mod devices;
mod diffusion;
mod first_day;
mod fuzz;
mod geometry;
mod harness;
mod hip;
mod input;
mod motion;
#[cfg(feature = "mpi")]
mod mpi;
mod outside;
mod ranks;
mod restart;
mod support;
mod surfaces;
mod wall_validation;
mod walls;
