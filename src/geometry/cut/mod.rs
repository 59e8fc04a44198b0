//! How bodies cut the cells of the grid.
