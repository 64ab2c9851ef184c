//! Shares work among the cores, but only where there is enough of it to pay for starting threads.

use rayon::prelude::*;

/// Starting threads takes about as long as looking at this many files.
const FILES_WORTH_THREADS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    One,
    All,
}

impl Threads {
    /// For work that looks at so many files.
    pub fn for_files(count: usize) -> Self {
        if count > FILES_WORTH_THREADS { Self::All } else { Self::One }
    }

    /// For so many jobs that may each be long.
    pub fn for_jobs(count: usize) -> Self {
        if count > 1 { Self::All } else { Self::One }
    }

    /// The results, in the order of the items.
    pub fn map<T: Send, U: Send>(self, items: impl IntoIterator<Item = T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
        match self {
            Self::One => items.into_iter().map(work).collect(),
            Self::All => Vec::from_iter(items).into_par_iter().map(&work).collect(),
        }
    }

    /// Gives back the memory that the threads took and that has been freed since. Until its own thread looks, the
    /// allocator cannot use it again.
    pub fn reclaim_memory(self) {
        if self == Self::All {
            rayon::broadcast(|_| mimalloc::collect(true));
            mimalloc::collect(true);
        }
    }

    pub fn join<A: Send, B: Send>(self, one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B + Send) -> (A, B) {
        match self {
            Self::One => (one(), other()),
            Self::All => rayon::join(one, other),
        }
    }
}
