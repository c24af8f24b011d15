//! Input past each limit of docs/limits.md, at its real size. Only the waits are shortened.

mod charts;
mod folders;
mod git;
mod time;
