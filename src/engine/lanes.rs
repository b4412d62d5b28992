//! Work on several threads whose results come out in order.
//!
//! Each thread reads an item, works on it, and writes what is next in line. So a chunk stays in one
//! core's cache from start to end, and reading, working and writing overlap without further threads.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::Semaphore;

use crate::base::fault::{Cause, Fault};

/// Room for the deepest JSON that is allowed.
pub const STACK_BYTES: usize = 8 << 20;

/// The threads that inputs may call on, beside the one that each already has.
pub struct Threads {
    spare: Semaphore,
    count: usize,
}

impl Threads {
    /// The default follows the cores, and a container's limit on them.
    pub fn new(count: Option<NonZeroUsize>) -> Self {
        let count = count.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get).min(1024);
        Self { spare: Semaphore::new(count - 1), count }
    }

    pub fn count(&self) -> usize {
        self.count
    }
}

/// Work that comes in items.
pub trait Items: Sync {
    type Source: Send;
    type Sink: Send;
    /// What one thread keeps from item to item.
    type State;
    type Item;
    type Done: Send;

    fn state(&self) -> Self::State;

    fn next(&self, source: &mut Self::Source, state: &mut Self::State) -> Result<Option<Self::Item>, Fault>;

    fn work(&self, item: Self::Item, state: &mut Self::State) -> Result<Self::Done, Fault>;

    /// Gets every result in order, up to the first fault.
    fn write(&self, sink: &mut Self::Sink, done: Result<Self::Done, Fault>) -> Result<(), Fault>;

    fn retire(&self, _state: Self::State) {}
}

struct Line<I: Items> {
    waiting: BTreeMap<u64, Result<I::Done, Fault>>,
    written: u64,
    /// It is gone while some thread writes to it.
    sink: Option<I::Sink>,
    fault: Option<Fault>,
}

struct Run<'a, I: Items> {
    items: &'a I,
    /// With the number of items taken; it is gone once there are no more.
    source: Mutex<Option<(I::Source, u64)>>,
    line: Mutex<Line<I>>,
    moved: Condvar,
    /// How far reading may run ahead of writing. It is what keeps memory flat.
    window: u64,
}

/// A panic fails this input alone, and must not leave the other threads waiting.
pub fn guarded<T>(step: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(Cause::Panic.into()))
}

/// `threads` is nothing for an input that is too small to share. `window` is per thread.
pub fn run<I: Items>(
    items: &I,
    source: I::Source,
    sink: I::Sink,
    threads: Option<&Threads>,
    window: usize,
) -> Result<I::Sink, Fault> {
    let line = Line { waiting: BTreeMap::new(), written: 0, sink: Some(sink), fault: None };
    let window = (window * threads.map_or(1, Threads::count)) as u64;
    let run =
        Run { items, source: Mutex::new(Some((source, 0))), line: Mutex::new(line), moved: Condvar::new(), window };
    thread::scope(|scope| {
        // Threads come free as other inputs end, so this is tried again for every item.
        run.lane(|| {
            while let Some(permit) = threads.and_then(|threads| threads.spare.try_acquire().ok()) {
                let helper = || {
                    run.lane(|| ());
                    drop(permit);
                };
                if thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, helper).is_err() {
                    break;
                }
            }
        });
    });
    let line = run.line.into_inner();
    line.fault.map_or(line.sink.ok_or_else(|| Cause::Panic.into()), Err)
}

impl<I: Items> Run<'_, I> {
    fn lane(&self, recruit: impl Fn()) {
        let mut state = self.items.state();
        while let Some((number, item)) = self.take(&mut state) {
            if self.source.try_lock().is_none_or(|source| source.is_some()) {
                recruit();
            }
            self.hand_in(number, item.and_then(|item| guarded(|| self.items.work(item, &mut state))));
        }
        self.items.retire(state);
    }

    fn take(&self, state: &mut I::State) -> Option<(u64, Result<I::Item, Fault>)> {
        let mut slot = self.source.lock();
        let (source, taken) = slot.as_mut()?;
        let mut line = self.line.lock();
        self.moved.wait_while(&mut line, |line| line.fault.is_none() && *taken >= line.written + self.window);
        let has_failed = line.fault.is_some();
        drop(line);
        let number = std::mem::replace(taken, *taken + 1);
        let item = if has_failed { None } else { guarded(|| self.items.next(source, state)).transpose() };
        if !matches!(item, Some(Ok(_))) {
            *slot = None;
        }
        Some((number, item?))
    }

    fn hand_in(&self, number: u64, done: Result<I::Done, Fault>) {
        let mut line = self.line.lock();
        line.waiting.insert(number, done);
        let Some(mut sink) = line.sink.take() else { return };
        while let (None, next) = (&line.fault, line.written)
            && let Some(done) = line.waiting.remove(&next)
        {
            line.fault = MutexGuard::unlocked(&mut line, || guarded(|| self.items.write(&mut sink, done))).err();
            line.written += 1;
            self.moved.notify_all();
        }
        line.sink = Some(sink);
    }
}

/// The same for work that needs no state.
pub fn map_in_order<T, D: Send>(
    threads: Option<&Threads>,
    window: usize,
    next: impl FnMut() -> Result<Option<T>, Fault> + Send,
    work: impl Fn(T) -> Result<D, Fault> + Sync,
    write: impl FnMut(D) -> Result<(), Fault> + Send,
) -> Result<(), Fault> {
    struct Plain<F, N, W, T, D>(F, std::marker::PhantomData<fn(N, W, T, D)>);

    impl<F, N, W, T, D: Send> Items for Plain<F, N, W, T, D>
    where
        F: Fn(T) -> Result<D, Fault> + Sync,
        N: FnMut() -> Result<Option<T>, Fault> + Send,
        W: FnMut(D) -> Result<(), Fault> + Send,
    {
        type Source = N;
        type Sink = W;
        type State = ();
        type Item = T;
        type Done = D;

        fn state(&self) {}

        fn next(&self, next: &mut N, (): &mut ()) -> Result<Option<T>, Fault> {
            next()
        }

        fn work(&self, item: T, (): &mut ()) -> Result<D, Fault> {
            self.0(item)
        }

        fn write(&self, write: &mut W, done: Result<D, Fault>) -> Result<(), Fault> {
            write(done?)
        }
    }

    run(&Plain(work, std::marker::PhantomData), next, write, threads, window).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn squares(work: impl Fn(u32) -> Result<u32, Fault> + Sync) -> (Vec<u32>, Result<(), Fault>) {
        let (mut numbers, mut written) = (0..500, Vec::new());
        let write = |square| {
            written.push(square);
            Ok(())
        };
        let result = map_in_order(Some(&Threads::new(NonZeroUsize::new(5))), 2, || Ok(numbers.next()), work, write);
        (written, result)
    }

    #[test]
    fn results_come_in_order() {
        let (written, result) = squares(|number| {
            thread::sleep(std::time::Duration::from_micros(u64::from(number % 7) * 30));
            Ok(number * number)
        });
        assert!(result.is_ok());
        assert_eq!(written, (0..500).map(|number| number * number).collect::<Vec<_>>());
    }

    #[test]
    fn a_panic_is_a_fault_and_nothing_after_it_is_written() {
        let (written, result) = squares(|number| if number == 100 { panic!("on purpose") } else { Ok(number) });
        assert!(matches!(result.unwrap_err().cause(), Cause::Panic));
        assert_eq!(written.len(), 100);
    }
}
