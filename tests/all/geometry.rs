//! Shapes, surface models, voxel images and connectivity.
