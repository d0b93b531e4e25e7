//! parking_lot's mutex for the C++ workloads. It is one byte, and unlocked when that is zero.

use parking_lot::lock_api::RawMutex as _;
use parking_lot::RawMutex;

const _: () = assert!(std::mem::size_of::<RawMutex>() == 1);

#[no_mangle]
pub extern "C" fn parking_lot_lock(mutex: &RawMutex) {
    mutex.lock();
}

/// # Safety
/// The caller holds the mutex.
#[no_mangle]
pub unsafe extern "C" fn parking_lot_unlock(mutex: &RawMutex) {
    mutex.unlock();
}
