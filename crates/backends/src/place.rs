//! Puts a state's name on whatever goes wrong with it.

use std::path::PathBuf;

use wardian_state::{Error, LockInfo};

/// What a backend has to say, before it is told which state it is about.
pub enum Trouble {
    Cloud(wardian_cloud::Error),
    /// Whole sentences.
    Other(String),
    Locked(Option<Box<LockInfo>>),
    /// A lock that ends with its holder's connection.
    Busy(Option<Box<LockInfo>>),
    LockLost,
    NoSuchLock(String),
    Conflict,
    Empty,
}

impl From<wardian_cloud::Error> for Trouble {
    fn from(error: wardian_cloud::Error) -> Self {
        Self::Cloud(error)
    }
}

#[derive(Clone)]
pub struct Place {
    pub location: String,
    pub journal: PathBuf,
}

impl Place {
    pub fn error(&self, action: &'static str, trouble: Trouble) -> Error {
        let place = self.location.clone();
        let locked = |holder, ends_with_process| Error::Locked {
            place: self.location.clone(),
            holder,
            ends_with_process,
        };
        match trouble {
            Trouble::Cloud(error) => {
                Error::remote(action, place, format!("{error}.{}", advice(&error)))
            }
            Trouble::Other(reason) => Error::remote(action, place, reason),
            Trouble::Locked(holder) => locked(holder, false),
            Trouble::Busy(holder) => locked(holder, true),
            Trouble::LockLost => Error::LockLost(place),
            Trouble::NoSuchLock(id) => Error::NoSuchLock(id),
            Trouble::Conflict => Error::Conflict(place),
            Trouble::Empty => {
                let reason = "it is empty, which no client leaves it. Restore an earlier version, \
                              or delete it to start from nothing.";
                Error::remote(action, place, reason)
            }
        }
    }
}

fn advice(error: &wardian_cloud::Error) -> &'static str {
    match (error, error.status()) {
        (_, Some(401 | 403)) => {
            " Check the backend's credentials, and what they are allowed to do."
        }
        (_, Some(300..=404)) => " Check the backend's settings.",
        (wardian_cloud::Error::Net(_), _) | (_, Some(500..)) => {
            " Check that the server is up, and try again."
        }
        _ => "",
    }
}
