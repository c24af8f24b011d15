//! The kustomize crate from the outside, on folders that are held in memory.

mod cases;
mod folder;
mod fuzz;
mod limits;
