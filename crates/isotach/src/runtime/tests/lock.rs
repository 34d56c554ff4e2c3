//! The device's lock in unit tests: loom's inside a model, and the usual one elsewhere.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};

use crate::runtime::mutex;

thread_local! {
    /// Loom runs all of a model's threads on the thread that started it.
    pub static IN_MODEL: Cell<bool> = const { Cell::new(false) };
}

pub enum Mutex<T> {
    Real(mutex::Mutex<T>),
    Model(loom::sync::Mutex<T>),
}

pub enum MutexGuard<'a, T> {
    Real(mutex::MutexGuard<'a, T>),
    Model(loom::sync::MutexGuard<'a, T>),
}

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        match IN_MODEL.get() {
            false => Self::Real(mutex::Mutex::new(value)),
            true => Self::Model(loom::sync::Mutex::new(value)),
        }
    }

    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        match self {
            Self::Real(mutex) => match mutex.lock() {
                Ok(guard) => Ok(MutexGuard::Real(guard)),
                Err(poisoned) => Err(PoisonError::new(MutexGuard::Real(poisoned.into_inner()))),
            },
            Self::Model(mutex) => Ok(MutexGuard::Model(mutex.lock().unwrap())),
        }
    }

    /// In a model it waits, since loom itself tries every order of the threads.
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let Self::Real(mutex) = self else {
            return Ok(self.lock()?);
        };
        match mutex.try_lock() {
            Ok(guard) => Ok(MutexGuard::Real(guard)),
            Err(TryLockError::WouldBlock) => Err(TryLockError::WouldBlock),
            Err(TryLockError::Poisoned(poisoned)) => {
                Err(PoisonError::new(MutexGuard::Real(poisoned.into_inner())).into())
            }
        }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Real(guard) => guard,
            Self::Model(guard) => guard,
        }
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        match self {
            Self::Real(guard) => guard,
            Self::Model(guard) => guard,
        }
    }
}
