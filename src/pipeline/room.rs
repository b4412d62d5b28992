//! How many messages a poller has in progress. The number grows while they are quick, and shrinks while they are slow.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const QUICK: Duration = Duration::from_secs(1);

pub type Slots = OwnedSemaphorePermit;

pub struct Room {
    free: Arc<Semaphore>,
    size: Mutex<usize>,
    sizes: RangeInclusive<usize>,
}

impl Room {
    pub fn new(sizes: RangeInclusive<usize>) -> Self {
        Self { free: Arc::new(Semaphore::new(*sizes.start())), size: Mutex::new(*sizes.start()), sizes }
    }

    /// Waits for at least one slot. Waiting a moment for `wanted` keeps calls full, but never for slots that long work holds.
    pub async fn take(&self, wanted: usize) -> Option<Slots> {
        let several = self.free.clone().acquire_many_owned(wanted.min(*self.sizes.start()) as u32);
        match tokio::time::timeout(Duration::from_millis(10), several).await {
            Ok(slots) => slots.ok(),
            Err(_) => self.free.clone().acquire_owned().await.ok(),
        }
    }

    /// Makes them as near to `wanted` as it can without waiting.
    pub fn adjust(&self, slots: &mut Slots, wanted: usize) {
        drop(slots.split(slots.num_permits().saturating_sub(wanted)));
        let missing = self.free.available_permits().min(wanted - slots.num_permits());
        self.free.clone().try_acquire_many_owned(missing as u32).into_iter().for_each(|more| slots.merge(more));
    }

    /// `time` is how long the slot's message took.
    pub fn give_back(&self, slot: Slots, time: Duration) {
        let mut size = self.size.lock();
        if time < QUICK && *size < *self.sizes.end() {
            *size += 1;
            self.free.add_permits(1);
        } else if time > 2 * QUICK && *size > *self.sizes.start() {
            *size -= 1;
            slot.forget();
        }
    }

    pub fn taken(&self) -> usize {
        let size = self.size.lock();
        size.saturating_sub(self.free.available_permits())
    }

    /// Waits for at most `time`.
    pub async fn emptied(&self, time: Duration) {
        let size = *self.size.lock() as u32;
        let _ = tokio::time::timeout(time, self.free.acquire_many(size)).await;
    }
}

#[tokio::test]
async fn the_room_follows_the_pace_of_its_messages_within_its_bounds() {
    let room = Room::new(2..=4);
    for (seconds, expected) in [(0, 4), (9, 2)] {
        for _ in 0..5 {
            room.give_back(room.take(1).await.unwrap(), Duration::from_secs(seconds));
        }
        let mut all = room.take(1).await.unwrap();
        room.adjust(&mut all, 10);
        assert_eq!((all.num_permits(), room.taken()), (expected, expected));
    }
}
